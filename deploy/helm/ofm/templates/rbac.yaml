{{- $rights := .Files.Get "files/rights.yaml" | fromYaml }}
{{- $used := concat (list .Values.config.provider .Values.config.engine) .Values.extraRights }}
{{- range .Values.config.publish }}{{ $used = append $used .engine }}{{ end }}
{{- $parts := dict "controller" ($used | compact | uniq) }}
{{- if .Values.observer.enabled }}
{{- $_ := set $parts "observer" (ternary (list "observer" "observer-pods") (list "observer") (hasKey .Values.observer.trigger "podSelector")) }}
{{- end }}
{{- if .Values.broker.enabled }}{{ $_ := set $parts "broker" (list "broker") }}{{ end }}
{{- $namespaces := dict "nfd" .Values.nfdNamespace "slinky" .Values.slurmNamespace }}
{{- range $part, $needs := $parts }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $.Release.Name }}-{{ $part }}
{{- range $need := $needs }}
{{- range $scope, $rules := (get $rights $need | default dict) }}
{{- $kind := ternary "ClusterRole" "Role" (eq $scope "cluster") }}
{{- $metadata := dict "name" (printf "%s-%s-%s" $.Release.Namespace $.Release.Name $need) }}
{{- if eq $scope "namespace" }}{{ $_ := set $metadata "namespace" (get $namespaces $need | default $.Release.Namespace) }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules: {{ toJson $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.Release.Name }}-{{ $part }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end }}
