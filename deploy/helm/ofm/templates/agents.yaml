{{- range $part, $kind := dict "observer" "Deployment" "broker" "DaemonSet" }}
{{- $own := index $.Values $part }}
{{- $labels := include "ofm.labels" (dict "root" $ "part" $part) }}
{{- if $own.enabled }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata:
  name: {{ $.Release.Name }}-{{ $part }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml (list $.Values.config $own) | sha256sum }}
    spec:
      serviceAccountName: {{ $.Release.Name }}-{{ $part }}
      nodeSelector: {{ toJson ($own.nodeSelector | default dict) }}
      tolerations: {{ toJson ($own.tolerations | default list) }}
      containers:
        - name: {{ $part }}
          {{- include "ofm.image" $ | nindent 10 }}
          {{- if $own.privileged }}
          securityContext: {privileged: true, runAsUser: 0}
          {{- else }}
          {{- include "ofm.confined" $ | nindent 10 }}
          {{- end }}
          args: [{{ ternary "observe" "broker" (eq $part "observer") }}, -c, /config/{{ $part }}.yaml]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            {{- with $own.tokenSecret }}
            - {name: OFM_TOKEN, valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: token}}}
            {{- end }}
          readinessProbe: {httpGet: {path: /healthz, port: 8080}}
          resources: {requests: {cpu: 20m, memory: 192Mi}}
          volumeMounts:
            - {name: config, mountPath: /config}
            {{- if and $.Values.config.ssl (eq $part "observer") }}
            - {name: ca, mountPath: /secrets}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $.Release.Name | quote }}}}
        {{- if and $.Values.config.ssl (eq $part "observer") }}
        {{- $ca := base (required "config.ssl.ca_cert is needed by the observer" $.Values.config.ssl.ca_cert) }}
        - {name: ca, secret: {secretName: {{ $.Values.filesSecret | quote }}, items: [{key: {{ $ca }}, path: {{ $ca }}}]}}
        {{- end }}
{{- end }}
{{- end }}
