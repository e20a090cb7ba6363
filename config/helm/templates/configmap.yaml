# Each configuration has a ConfigMap of its own, so a pod's files never change under it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "mcp-outpost.configMap" . }}
  labels: {{- include "mcp-outpost.labels" . | nindent 4 }}
  annotations:
    # The old pods serve on if an upgrade fails, and must be able to start again.
    helm.sh/resource-policy: keep
immutable: true
data:
  mcp-outpost.toml: {{ toJson .Values.config }}
  {{- range $path, $text := .Values.files }}
  {{ include "mcp-outpost.fileKey" $path }}: {{ toJson $text }}
  {{- end }}
