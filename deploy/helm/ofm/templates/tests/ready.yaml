apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  annotations: {helm.sh/hook: test, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    - name: ready
      {{- include "ofm.image" . | nindent 6 }}
      {{- include "ofm.confined" . | nindent 6 }}
      # It sends no secret, and asks only whether a leader answers, so the certificate is not checked.
      command: [python, -c, "import httpx; httpx.get('{{ include "ofm.url" . }}/readyz', verify=False).raise_for_status()"]
