{{- $sqlite := eq .Values.store "sqlite" }}
{{- if and $sqlite (ne (int .Values.replicas) 1) }}
{{- fail "SQLite allows exactly one replica. Set replicas=1, or store=postgres" }}
{{- end }}
{{- if and (not $sqlite) .Values.volume }}
{{- fail "Replicas on Postgres have no volume. Remove volume, or set store=sqlite" }}
{{- end }}
{{- $env := dict
  "MCP_OUTPOST_CONFIG" "/etc/mcp-outpost/mcp-outpost.toml"
  "MCP_OUTPOST_SERVER__LISTEN" "0.0.0.0:8080"
  "MCP_OUTPOST_INTERNAL__LISTEN" "0.0.0.0:8081"
  "MCP_OUTPOST_INTERNAL__TOKEN_FILE" "/secrets/internal-token"
  "MCP_OUTPOST_OUTPOST__URL" .Values.outpostUrl
  "MCP_OUTPOST_OUTPOST__API_KEY_FILE" "/secrets/outpost-api-key"
}}
{{- if $sqlite }}
{{- $_ := set $env "MCP_OUTPOST_STORE__URL" "/data/mcp-outpost.db" }}
{{- else }}
{{- $_ := set $env "MCP_OUTPOST_STORE__URL_FILE" "/secrets/store-url" }}
{{- end }}
{{- range $name, $value := .Values.env }}
{{- if or (hasKey $env $name) (hasPrefix "MCP_OUTPOST_STORE__URL" $name) }}
{{- fail (printf "The chart decides %s. Remove it from env" $name) }}
{{- end }}
{{- $_ := set $env $name $value }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "mcp-outpost.name" . }}
  labels: {{- include "mcp-outpost.serverLabels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $sqlite }}
    # Only one process can open the file.
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
    {{- end }}
  selector:
    matchLabels: {{- include "mcp-outpost.serverLabels" . | nindent 6 }}
  template:
    metadata:
      annotations: {{ toJson .Values.podAnnotations }}
      labels:
        {{- include "mcp-outpost.serverLabels" . | nindent 8 }}
        mcp-outpost/config: {{ include "mcp-outpost.configHash" . | quote }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "mcp-outpost.pod" . | nindent 6 }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "mcp-outpost.serverLabels" . | nindent 14 }}
      # The sleep below, and 30 s to finish what is under way.
      terminationGracePeriodSeconds: 35
      containers:
        - name: mcp-outpost
          {{- include "mcp-outpost.container" . | nindent 10 }}
          args: [serve]
          env:
            {{- range $name, $value := $env }}
            - name: {{ $name | quote }}
              value: {{ $value | quote }}
            {{- end }}
          ports:
            - name: mcp
              containerPort: 8080
            - name: internal
              containerPort: 8081
          # A start may have to migrate the store, so it gets ten minutes.
          startupProbe:
            httpGet: { path: /healthz, port: internal }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: internal }
            timeoutSeconds: 5
          # /readyz waits up to 5 s for the store.
          readinessProbe:
            httpGet: { path: /readyz, port: internal }
            timeoutSeconds: 6
          {{- if not $sqlite }}
          # Requests still arrive for a moment after a pod is told to stop.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          {{- end }}
          volumeMounts:
            - { name: config, mountPath: /etc/mcp-outpost, readOnly: true }
            - { name: secrets, mountPath: /secrets, readOnly: true }
            {{- if $sqlite }}
            - { name: data, mountPath: /data }
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "mcp-outpost.configMap" . }}
            items:
              - { key: mcp-outpost.toml, path: mcp-outpost.toml }
              {{- range $path, $_ := .Values.files }}
              - { key: {{ include "mcp-outpost.fileKey" $path }}, path: {{ quote $path }} }
              {{- end }}
        - name: secrets
          secret:
            secretName: {{ .Values.secret | quote }}
            defaultMode: 288 # 0440
        {{- if $sqlite }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ include "mcp-outpost.name" . }}
        {{- end }}
