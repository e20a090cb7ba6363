{{- if eq .Values.store "sqlite" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "mcp-outpost.name" . }}
  labels: {{- include "mcp-outpost.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ required "SQLite needs a volume. Set volume.size, such as 10Gi" .Values.volume.size | quote }}
{{- end }}
