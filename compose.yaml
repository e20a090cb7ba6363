# mcp-outpost beside a self-hosted Outpost. docs/deploying.md says what goes into .env and deploy/.
name: mcp-outpost

x-outpost: &outpost
  # v1.8 or later, which can block private addresses.
  image: hookdeck/outpost:${OUTPOST_VERSION:-v1.11.0}
  environment:
    API_KEY: ${OUTPOST_API_KEY:?set it in .env}
    API_JWT_SECRET: ${OUTPOST_JWT_SECRET:?set it in .env}
    AES_ENCRYPTION_SECRET: ${OUTPOST_ENCRYPTION_SECRET:?set it in .env}
    REDIS_HOST: redis
    POSTGRES_URL: postgres://outpost:outpost@postgres:5432/outpost?sslmode=disable
    RABBITMQ_SERVER_URL: amqp://outpost:outpost@rabbitmq:5672
    # What `mcp-outpost doctor` asks for. With no TOPICS, every event type is allowed.
    DESTINATIONS_WEBHOOK_MODE: standard
    DESTINATIONS_BLOCK_PRIVATE_ADDRESSES: "true"
    RETRY_SCHEDULE: 30,120,600
    MAX_DESTINATIONS_PER_TENANT: "40"
    DELIVERY_MAX_CONCURRENCY: "64"

x-health: &health
  interval: 2s
  retries: 60

services:
  mcp-outpost:
    # `.ci/release` makes it, and `docker load` brings it in.
    image: localhost/mcp-outpost:0.2.0
    pull_policy: never
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      MCP_OUTPOST_STORE__URL: /data/mcp-outpost.db
      MCP_OUTPOST_INTERNAL__TOKEN: ${INTERNAL_TOKEN:?set it in .env}
      MCP_OUTPOST_OUTPOST__URL: http://outpost:3333/api/v1
      MCP_OUTPOST_OUTPOST__API_KEY: ${OUTPOST_API_KEY}
      MCP_OUTPOST_CALLBACKS__ALLOW_LOCAL: "false"
    ports:
      - 127.0.0.1:8080:8080 # agents, through your TLS proxy
      - 127.0.0.1:8081:8081 # your application
    volumes:
      - ./deploy:/etc/mcp-outpost:ro
      - store:/data
    depends_on: [outpost]

  outpost:
    <<: *outpost
    restart: unless-stopped
    depends_on:
      outpost-migrate: { condition: service_completed_successfully }
      rabbitmq: { condition: service_healthy }

  outpost-migrate:
    <<: *outpost
    command: migrate apply --yes
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    # It holds the destinations and their secrets.
    command: redis-server --appendonly yes
    volumes: [redis:/data]
    healthcheck: { <<: *health, test: redis-cli ping }

  postgres:
    image: postgres:16-alpine
    restart: unless-stopped
    environment: { POSTGRES_USER: outpost, POSTGRES_PASSWORD: outpost }
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: { <<: *health, test: pg_isready -h 127.0.0.1 -U outpost }

  rabbitmq:
    image: rabbitmq:3
    restart: unless-stopped
    # Its data is filed under the host name.
    hostname: rabbitmq
    environment: { RABBITMQ_DEFAULT_USER: outpost, RABBITMQ_DEFAULT_PASS: outpost }
    volumes: [rabbitmq:/var/lib/rabbitmq]
    # As root, a check that comes before the server would leave a cookie file that the server cannot read.
    healthcheck: { <<: *health, test: gosu rabbitmq rabbitmq-diagnostics -q check_port_connectivity }

volumes:
  store:
  redis:
  postgres:
  rabbitmq:
