{{- define "ofm.image" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "ofm.labels" -}}
app.kubernetes.io/name: ofm
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .part }}
{{- end }}

{{- define "ofm.confined" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "ofm.url" -}}
{{ if .Values.config.ssl }}https{{ else }}http{{ end }}://{{ .Release.Name }}.{{ .Release.Namespace }}.svc:{{ .Values.config.http.port }}
{{- end }}
