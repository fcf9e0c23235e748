# Set NEARMARGIN_API_KEYS, POSTGRES_PASSWORD and S3_SECRET_KEY, in the shell or in .env. Then:
#   docker compose up --scale worker=4
# The password goes into a URL, so keep to letters and digits: `openssl rand -hex 24`.

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: nearmargin
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?}

x-shared-state: &shared-state
  <<: *credentials
  AWS_ENDPOINT_URL: http://store:8333
  AWS_DEFAULT_REGION: us-east-1
  NEARMARGIN_ARTIFACT_URL: s3://nearmargin/models
  NEARMARGIN_DATABASE_URL: postgresql://nearmargin:${POSTGRES_PASSWORD:?}@database/nearmargin

x-nearmargin: &nearmargin
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    database: { condition: service_healthy }
    store: { condition: service_healthy }

services:
  api: # its health check is the image's
    <<: *nearmargin
    command: [nearmargin, serve, --workers, "0"]
    environment:
      <<: *shared-state
      NEARMARGIN_API_KEYS: ${NEARMARGIN_API_KEYS:?}
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *nearmargin
    command: [nearmargin, worker]
    environment:
      <<: *shared-state
      NEARMARGIN_LEDGER_DIR: /ledger
    volumes: # where the workers tell one another how much of the host's memory their jobs hold
      - ledger:/ledger
    deploy:
      replicas: 2
    healthcheck: # a worker touches its folder every second
      test: find "$$NEARMARGIN_DATA_DIR/scratch" -maxdepth 1 -name 'worker-*' -newermt '30 seconds ago' | grep -q .
      interval: 10s
      start_period: 180s

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nearmargin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck: # over TCP, since only the socket is open while it first sets itself up
      test: pg_isready --host 127.0.0.1 --username nearmargin
      interval: 5s
      start_period: 60s

  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only its S3 port asks for credentials, so the others stay on the container's own loopback.
    command: >-
      server -s3 -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -master.peers=none -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=0
    environment: *credentials
    stop_grace_period: 60s
    volumes:
      - store:/data
    healthcheck:
      test: wget -q -O /dev/null http://127.0.0.1:8333/healthz
      interval: 5s
      start_period: 60s

volumes:
  database:
  ledger:
  store:
