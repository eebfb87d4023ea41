apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  ofm.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
  observer.yaml: |
    generateTopologyUrl: {{ include "ofm.url" . }}/v1/generate
    healthzPort: 8080
    {{- with (.Values.config.ssl).ca_cert }}
    caFile: {{ . | quote }}
    {{- end }}
    trigger: {{ toJson .Values.observer.trigger }}
  broker.yaml: |
    healthzPort: 8080
    provider: {{ toJson (dict "name" .Values.config.provider "params" .Values.config.providerParams) }}
