services:
  # docker compose up
  earmark:
    build: .
    command: demo
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["store:/store"]
    stop_grace_period: 1m

  # POSTGRES_PASSWORD=... EARMARK_ADMIN_KEYS=... docker compose up replica
  replica:
    profiles: [cluster]
    build: .
    deploy: {replicas: 2}
    environment:
      EARMARK_DATABASE_URL: postgresql://postgres@database/postgres
      EARMARK_ADMIN_KEYS: ${EARMARK_ADMIN_KEYS:-}
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
    ports: ["127.0.0.1:8001-8002:8000"]
    volumes: ["cluster-store:/store"]
    depends_on:
      database: {condition: service_healthy}

  database:
    profiles: [cluster]
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      retries: 30

volumes:
  store:
  cluster-store:
  database:
