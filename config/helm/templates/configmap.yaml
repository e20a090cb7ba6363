# Each configuration has a ConfigMap of its own, so a pod's files never change under it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "mcp-outpost.configMap" . }}
  labels: {{- include "mcp-outpost.labels" . | nindent 4 }}
immutable: true
data:
  mcp-outpost.toml: {{ toJson .Values.config }}
  {{- range $path, $text := .Values.files }}
  {{ include "mcp-outpost.fileKey" $path }}: {{ toJson $text }}
  {{- end }}
