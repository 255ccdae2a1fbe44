# One Loki on a local disk, for the monitoring profile of docker-compose.yml.
auth_enabled: false

server:
  http_listen_port: 3100

common:
  instance_addr: 127.0.0.1
  path_prefix: /loki
  replication_factor: 1
  ring:
    kvstore:
      store: inmemory
  storage:
    filesystem:
      chunks_directory: /loki/chunks
      rules_directory: /loki/rules

# Correlation ids travel as structured metadata, which needs this store and schema.
schema_config:
  configs:
    - from: "2025-01-01"
      store: tsdb
      object_store: filesystem
      schema: v13
      index:
        prefix: index_
        period: 24h

# Erasing a user in Errata does not reach these copies, so they are kept briefly.
limits_config:
  retention_period: 14d

compactor:
  retention_enabled: true
  delete_request_store: filesystem

analytics:
  reporting_enabled: false
