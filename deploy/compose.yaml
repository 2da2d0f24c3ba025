# A server, two workers and PostgreSQL. This file has not been tried on a Docker engine.
#
# In a .env beside it, set PIPELINES to your folder, OWNER to its owner as uid:gid, and STORE_PASSWORD,
# FIELDWRIGHT_KEY and FIELDWRIGHT_TOKEN to long random texts of letters and digits. Then: docker compose up -d

x-fieldwright: &fieldwright
  build: {context: .., dockerfile: deploy/Dockerfile}
  user: "${OWNER:?}"
  volumes: ["${PIPELINES:?}:/pipelines"]
  environment:
    FIELDWRIGHT_STORE: "postgresql://fieldwright:${STORE_PASSWORD:?}@store/fieldwright"
    FIELDWRIGHT_KEY: "${FIELDWRIGHT_KEY:?}"
    FIELDWRIGHT_TOKEN: "${FIELDWRIGHT_TOKEN:?}"
  depends_on:
    store: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 45s

services:
  server:
    <<: *fieldwright
    command: [serve, /pipelines, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *fieldwright
    command: [worker, /pipelines]
    deploy: {replicas: 2}

  store:
    image: postgres:17
    environment: {POSTGRES_USER: fieldwright, POSTGRES_PASSWORD: "${STORE_PASSWORD:?}"}
    volumes: ["store:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fieldwright]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  store:
