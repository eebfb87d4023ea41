{{- $labels := include "ofm.labels" (dict "root" . "part" "controller") }}
{{- $shared := hasPrefix "postgres" (.Values.config.state | default "") }}
{{- $claim := and .Values.config.fabric (not $shared) }}
{{- $probe := dict "port" "http" "scheme" (ternary "HTTPS" "HTTP" (not (empty .Values.config.ssl))) }}
{{- if and (gt (int .Values.replicas) 1) (not $shared) }}
{{- fail "replicas above 1 need config.state on PostgreSQL" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  # The standby is never ready, so a rolling update would wait for it forever.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml .Values.config | sha256sum }}
    spec:
      serviceAccountName: {{ .Release.Name }}-controller
      securityContext: {fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: ofm
          {{- include "ofm.image" . | nindent 10 }}
          {{- include "ofm.confined" . | nindent 10 }}
          args: [serve, -c, /site/ofm.yaml]
          ports:
            - {name: http, containerPort: {{ .Values.config.http.port }}}
          env:
            - {name: NFD_NAMESPACE, value: {{ .Values.nfdNamespace | default .Release.Namespace | quote }}}
            - {name: NODE_DATA_BROKER_NAME, value: "{{ .Release.Name }}-broker"}
            - {name: NODE_DATA_BROKER_NAMESPACE, value: {{ .Release.Namespace | quote }}}
          {{- with .Values.envSecret }}
          envFrom:
            - secretRef: {name: {{ . | quote }}}
          {{- end }}
          startupProbe: {httpGet: {{ toJson (merge (dict "path" "/healthz") $probe) }}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {{ toJson (merge (dict "path" "/healthz") $probe) }}, timeoutSeconds: 10}
          readinessProbe: {httpGet: {{ toJson (merge (dict "path" "/readyz") $probe) }}, periodSeconds: 2, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: site, mountPath: /site}
            - {name: config, mountPath: /site/ofm.yaml, subPath: ofm.yaml}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.fabricConfigMap }}
            - {name: fabric, mountPath: /fabric}
            {{- end }}
            {{- if .Values.filesSecret }}
            - {name: secrets, mountPath: /secrets}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ .Release.Name | quote }}}}
        - {name: tmp, emptyDir: {}}
        - name: site
          {{- if $claim }}
          persistentVolumeClaim: {claimName: {{ .Release.Name | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with .Values.fabricConfigMap }}
        - {name: fabric, configMap: {name: {{ . | quote }}}}
        {{- end }}
        {{- with .Values.filesSecret }}
        - {name: secrets, secret: {secretName: {{ . | quote }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.config.http.port }}, targetPort: http}
{{- if $claim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ .Values.persistence.size }}}}
  {{- with .Values.persistence.storageClassName }}
  storageClassName: {{ . }}
  {{- end }}
{{- end }}
