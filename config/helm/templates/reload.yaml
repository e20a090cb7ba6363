# A pod's start ends no subscription, and does not bring back an earlier catalog. A reload does both.
#
# A replica reloads its own file, so asking an old pod would undo the change. This Service reaches
# only the pods that have this configuration. Its name is new each time, so no stale route leads to others.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "mcp-outpost.reloadService" . }}
  labels:
    {{- include "mcp-outpost.labels" . | nindent 4 }}
    app.kubernetes.io/component: reload
spec:
  selector:
    {{- include "mcp-outpost.serverLabels" . | nindent 4 }}
    mcp-outpost/config: {{ include "mcp-outpost.configHash" . | quote }}
  ports:
    - { name: reload, port: 8081, targetPort: internal }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "mcp-outpost.name" . }}-reload
  labels:
    {{- include "mcp-outpost.labels" . | nindent 4 }}
    app.kubernetes.io/component: reload
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    # It stays until the next one, since its log says what the reload ended.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  # It fails until a new pod is ready. These tries span about 15 minutes.
  backoffLimit: 7
  template:
    metadata:
      labels:
        {{- include "mcp-outpost.labels" . | nindent 8 }}
        app.kubernetes.io/component: reload
    spec:
      {{- include "mcp-outpost.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: reload
          {{- include "mcp-outpost.container" . | nindent 10 }}
          args: [reload, --server, "http://{{ include "mcp-outpost.reloadService" . }}:8081"]
          env:
            - { name: MCP_OUTPOST_INTERNAL__TOKEN_FILE, value: /secrets/internal-token }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
      volumes:
        - name: secrets
          secret:
            secretName: {{ .Values.secret | quote }}
            defaultMode: 288 # 0440
            items:
              - { key: internal-token, path: internal-token }
