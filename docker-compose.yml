# docs/how-to/deploy.md shows how to write .env. No secret has a default.
name: errata

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-errata: &errata
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [default, data]
  # Any other ERRATA_* setting.
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgresql://errata:${POSTGRES_PASSWORD:?see docs/how-to/deploy.md}@postgres:5432/errata
    REDIS_URL: redis://redis:6379/0
    ERRATA_SECRET_KEY: ${ERRATA_SECRET_KEY:?see docs/how-to/deploy.md}
    ERRATA_ENCRYPTION_KEYS: ${ERRATA_ENCRYPTION_KEYS:?see docs/how-to/deploy.md}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy
  # Long enough for the sends that are under way to finish, so that a deployment leaves none in doubt.
  stop_grace_period: 150s

x-doctor: &doctor
  interval: 60s
  timeout: 30s
  start_period: 60s

services:
  postgres:
    <<: *service
    image: postgres:17
    command:
      - postgres
      - --shared_buffers=256MB
      - --work_mem=16MB
      - --max_wal_size=4GB
      - --max_connections=200
      - --max_locks_per_transaction=512
      - --random_page_cost=1.1
      - --jit=off
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: errata
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/how-to/deploy.md}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C.UTF-8
    networks: [data]
    shm_size: 512mb
    stop_grace_period: 60s
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: the server that initialises the cluster listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, errata]
      interval: 5s
      start_period: 5m

  redis:
    <<: *service
    image: redis:8
    # It carries only wake-ups, so it saves nothing.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    networks: [data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    <<: *errata
    command: [migrate, --no-input]
    restart: "no"
    volumes: ["backups:/backups"]
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *errata
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${WEB_PORTS:-8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8000/readyz")
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *errata
    command: [worker]
    healthcheck:
      <<: *doctor
      test: [CMD, errata, doctor, --only, workers]

  scheduler:
    <<: *errata
    command: [scheduler]
    healthcheck:
      <<: *doctor
      test: [CMD, errata, doctor, --only, scheduler]

  # --profile kafka

  consume:
    <<: *errata
    profiles: [kafka]
    command: [consume]

  kafka:
    <<: *service
    profiles: [kafka]
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:9092,CONTROLLER://:9093,HOST://:9094
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,HOST://127.0.0.1:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9094:9094"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 30s
      timeout: 20s
      start_period: 60s

  # --profile monitoring

  victoriametrics:
    <<: *service
    profiles: [monitoring]
    image: victoriametrics/victoria-metrics:v1.122.0
    command: [-promscrape.config=/etc/scrape.yml, -storageDataPath=/data, -retentionPeriod=13]
    configs:
      - source: scrape
        target: /etc/scrape.yml
    secrets: [metrics_key]
    volumes: ["victoriametrics:/data"]

  vmalert:
    <<: *service
    profiles: [monitoring]
    image: victoriametrics/vmalert:v1.122.0
    command:
      - -rule=/etc/rules.yml
      - -datasource.url=http://victoriametrics:8428
      - -notifier.url=http://alertmanager:9093
      - -evaluationInterval=15s
    volumes: ["./deploy/prometheus/rules.yml:/etc/rules.yml:ro"]

  alertmanager:
    <<: *service
    profiles: [monitoring]
    image: prom/alertmanager:v0.28.1
    command: [--config.file=/etc/alertmanager/alertmanager.yml, --storage.path=/alertmanager, --cluster.listen-address=]
    secrets:
      - source: alerts_webhook_url
        target: /etc/alertmanager/webhook.url
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy/alertmanager/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  loki:
    <<: *service
    profiles: [monitoring]
    image: grafana/loki:3.5.3
    command: [-config.file=/etc/loki/errata.yml]
    volumes: ["./deploy/loki/loki.yml:/etc/loki/errata.yml:ro", "loki:/loki"]

  grafana:
    <<: *service
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      PROMETHEUS_URL: http://victoriametrics:8428
      LOKI_URL: http://loki:3100
    secrets: [grafana_password]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

  # --profile vector

  vector:
    <<: *service
    profiles: [vector]
    image: timberio/vector:0.58.0-debian
    environment:
      ERRATA_URL: http://web:8000
      ERRATA_KEY: ${INGEST_KEY:-}
      VECTOR_DANGEROUSLY_ALLOW_ENV_VAR_INTERPOLATION: "true"
    volumes:
      - ./deploy/vector/vector.yaml:/etc/vector/vector.yaml:ro
      # To read other containers' output. Whoever holds this socket controls the host.
      - /var/run/docker.sock:/var/run/docker.sock:ro
      - vector:/var/lib/vector

configs:
  scrape:
    # Every web replica by its own address.
    content: |
      global:
        scrape_interval: 15s
      scrape_configs:
        - job_name: errata
          authorization:
            credentials_file: /run/secrets/metrics_key
          dns_sd_configs:
            - names: [web]
              type: A
              port: 8000

# Unlike a variable in a service, these are demanded only when their profile starts.
secrets:
  metrics_key:
    environment: METRICS_KEY
  alerts_webhook_url:
    environment: ALERTS_WEBHOOK_URL
  grafana_password:
    environment: GRAFANA_PASSWORD

networks:
  default:
  data:
    internal: true

volumes:
  postgres:
  backups:
  kafka:
  victoriametrics:
  alertmanager:
  loki:
  vector:
  grafana:
