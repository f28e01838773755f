# The API, a worker and PostgreSQL. Put TOPICDESK_API_KEY and POSTGRES_PASSWORD in a file called .env, then:
#   docker compose up --build
x-topicdesk: &topicdesk
  build: .
  restart: unless-stopped
  init: true
  depends_on:
    database: { condition: service_healthy }
  environment:
    TOPICDESK_DATABASE_URL: postgresql://topicdesk@database/topicdesk
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}  # Apart from the URL, where it would need escaping.
    TOPICDESK_API_KEY: ${TOPICDESK_API_KEY:?Set TOPICDESK_API_KEY}
    TOPICDESK_INFER_KEY: ${TOPICDESK_INFER_KEY:-}

services:
  api:
    <<: *topicdesk
    command: ["serve", "--host", "0.0.0.0", "--no-worker"]
    ports: ["127.0.0.1:8000:8000"]  # It speaks plain HTTP, so let a proxy with TLS face the network.

  worker:
    <<: *topicdesk
    command: ["worker"]
    healthcheck: { disable: true }

  database:
    image: postgres:17
    restart: unless-stopped
    volumes: ["database:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: topicdesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "topicdesk"]
      interval: 2s
      retries: 30

volumes:
  database:
