{{- /* Two Services, so that exposing the agents' port cannot expose the internal one. */}}
{{- range $port := list (dict "name" "mcp" "suffix" "" "number" 8080) (dict "name" "internal" "suffix" "-internal" "number" 8081) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "mcp-outpost.name" $ }}{{ $port.suffix }}
  labels: {{- include "mcp-outpost.serverLabels" $ | nindent 4 }}
spec:
  selector: {{- include "mcp-outpost.serverLabels" $ | nindent 4 }}
  {{- if eq $.Values.store "sqlite" }}
  # With a full volume the only pod is not ready, yet it still serves polls and streams.
  publishNotReadyAddresses: true
  {{- end }}
  ports:
    - { name: {{ $port.name }}, port: {{ $port.number }}, targetPort: {{ $port.name }} }
{{- end }}
