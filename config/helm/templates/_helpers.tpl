{{/* Short enough for the longest suffix within a Service's 63 characters. */}}
{{- define "mcp-outpost.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{/* Changes with the configuration or any of its files. */}}
{{- define "mcp-outpost.configHash" -}}
{{- list .Values.config .Values.files | toJson | sha256sum | trunc 10 -}}
{{- end -}}

{{- define "mcp-outpost.configMap" -}}
{{ include "mcp-outpost.name" . }}-{{ include "mcp-outpost.configHash" . }}
{{- end -}}

{{- define "mcp-outpost.reloadService" -}}
{{ include "mcp-outpost.name" . }}-reload-{{ include "mcp-outpost.configHash" . }}
{{- end -}}

{{/* A ConfigMap's key cannot hold a slash. */}}
{{- define "mcp-outpost.fileKey" -}}
file-{{ sha256sum . | trunc 16 }}
{{- end -}}

{{- define "mcp-outpost.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "mcp-outpost.serverLabels" -}}
{{ include "mcp-outpost.labels" . }}
app.kubernetes.io/component: server
{{- end -}}

{{/* What the server's pods and the reload's have in common. */}}
{{- define "mcp-outpost.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end -}}

{{- define "mcp-outpost.container" -}}
image: {{ .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources: {{ toJson .Values.resources }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}
