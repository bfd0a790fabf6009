# `docker compose up` runs one server on SQLite. The profile `cluster` has two replicas on PostgreSQL, a
# trainer and Dask: see docs/containers.md.
name: linserve

x-linserve: &linserve
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s # Longer than linserve takes to drain requests and hand jobs back.

x-cluster: &cluster
  <<: *linserve
  profiles: [cluster]
  volumes: [cluster-data:/data]

x-cluster-settings: &cluster-settings
  LINSERVE_ADMIN_KEY:
  LINSERVE_DATABASE_URL: postgresql://linserve@postgres/linserve
  LINSERVE_DASK_SCHEDULER: tcp://dask-scheduler:8786
  PGPASSWORD: ${POSTGRES_PASSWORD:-}

x-replica: &replica
  <<: *cluster
  environment:
    <<: *cluster-settings
    LINSERVE_FIT_SLOTS: 0 # Replicas read uploads, and leave the fitting to the trainer.
  networks: [default, storage]
  depends_on:
    postgres: { condition: service_healthy }
    trainer: { condition: service_started }

services:
  linserve:
    <<: *linserve
    environment:
      LINSERVE_ADMIN_KEY:
    ports: ["127.0.0.1:8000:8000"]
    volumes: [data:/data]

  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]

  trainer:
    <<: *cluster
    command: [linserve, work]
    environment: *cluster-settings
    healthcheck: { disable: true }
    networks: [storage, compute]
    depends_on:
      postgres: { condition: service_healthy }
      dask-worker: { condition: service_started }

  dask-scheduler:
    <<: *cluster
    command: [dask, scheduler, --no-dashboard]
    healthcheck: { disable: true }
    volumes: []
    networks: [compute]

  dask-worker:
    <<: *cluster
    command: [dask, worker, --no-dashboard, "tcp://dask-scheduler:8786"]
    healthcheck: { disable: true }
    networks: [compute]
    depends_on: [dask-scheduler]

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: linserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # The image refuses to start without one.
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, linserve]
      interval: 2s
      retries: 30
    volumes: [postgres-data:/var/lib/postgresql/data]
    networks: [storage]

# Dask runs whatever it is sent, so only the trainer shares a network with it.
networks:
  storage: { internal: true }
  compute: { internal: true }

volumes:
  data:
  cluster-data:
  postgres-data:
