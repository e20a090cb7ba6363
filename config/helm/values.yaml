# docs/deploying.md has an example.

# Required. Your image of mcp-outpost, with its tag or digest.
image: ""
imagePullSecrets: []

# Required. "postgres" for any number of replicas, or "sqlite" for exactly one, with a volume.
store: ""
replicas: 1

# Only with SQLite. `helm uninstall` keeps the volume.
volume: {}
#  size: 10Gi
#  storageClass: fast

# Required. Outpost's API, such as http://outpost:3333/api/v1.
outpostUrl: ""

# Required. The name of a Secret that you make. Each of its keys is a file in /secrets.
#   internal-token    for the internal port, with at least 16 characters
#   outpost-api-key
#   store-url         only with Postgres
# Add any other secret to it, and name that in the configuration, as in secret_file = "/secrets/github".
secret: ""

# Required. The text of mcp-outpost.toml: pass --set-file config=mcp-outpost.toml.
# The chart overrides both `listen` addresses, store.url, outpost.url, outpost.api_key and internal.token.
config: ""

# The files that the configuration names, by their paths from it. With `config`, at most 1 MiB.
files: {}
#  events/tickets.toml: |
#    [[events]]
#    ...

# More environment variables, such as HTTPS_PROXY.
env: {}

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 1Gi

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
