# Postgres, the service and a simulated printer. Put POSTGRES_PASSWORD and BEADLOOP_TOKEN in .env first:
# see docs/deployment.md.
name: beadloop

x-database: &database
  BEADLOOP_DATABASE: postgresql+psycopg://beadloop@postgres/beadloop
  # Not in the address, where a password's punctuation would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}

x-lab-toml: &lab-toml ./docker/lab.toml:/lab/lab.toml:ro

x-beadloop: &beadloop
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Time to cut a print short and park. A worker that is killed holds its printer for an operator.
  stop_grace_period: 60s
  environment: *database
  depends_on:
    postgres:
      condition: service_healthy
  # Sharing the data folder lets an emergency stop through even while Postgres is down.
  volumes:
    - *lab-toml
    - data:/lab/beadloop-data

services:
  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: beadloop
      POSTGRES_DB: beadloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the temporary server of the first start does not offer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, beadloop]
      interval: 3s
      start_period: 60s

  service:
    <<: *beadloop
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *database
      BEADLOOP_TOKEN: ${BEADLOOP_TOKEN:?Set BEADLOOP_TOKEN in .env}
    ports:
      - 127.0.0.1:8000:8000

  sim:
    <<: *beadloop
    command: [worker, --printer, sim]
    healthcheck:
      test: [CMD, beadloop, health, --printer, sim]
      interval: 30s
      timeout: 20s
      start_period: 60s

  # A real printer. Uncomment [printers.bench] in docker/lab.toml too.
  # bench:
  #   <<: *beadloop
  #   command: [worker, --printer, bench]
  #   devices:
  #     - /dev/ttyACM0:/dev/ttyACM0
  #     - /dev/video0:/dev/video0
  #   group_add: ["20", "44"]  # the devices' groups on the host: stat -c %g /dev/ttyACM0 /dev/video0
  #   healthcheck:
  #     test: [CMD, beadloop, health, --printer, bench]
  #     interval: 30s
  #     timeout: 20s
  #     start_period: 60s

volumes:
  data:
  postgres:
