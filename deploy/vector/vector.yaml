# Ships Docker containers' output to Errata. Set ERRATA_URL, ERRATA_KEY (an ingest key) and
# VECTOR_DANGEROUSLY_ALLOW_ENV_VAR_INTERPOLATION=true, without which Vector 0.57 and newer read neither.
# On Kubernetes, make the source's type `kubernetes_logs` and remove `include_labels`.
sources:
  containers:
    # It keeps no position, so what containers print while Vector is down is lost. `kubernetes_logs` keeps one.
    type: docker_logs
    # Only containers that ask for it, so that Errata's own output never loops back.
    include_labels: ["errata.logs=true"]

sinks:
  errata:
    type: http
    inputs: [containers]
    uri: "${ERRATA_URL}/api/v1/error-logs"
    auth:
      strategy: bearer
      token: "${ERRATA_KEY}"
    # Lines stay text: parsing them here would re-spell the request bodies inside.
    encoding:
      codec: json
    compression: gzip
    # Vector drops a batch that is refused as too large.
    batch:
      max_bytes: 2000000
      timeout_secs: 1
    # Holds the lines that Vector has already read, through an outage of Errata and a restart of Vector.
    buffer:
      type: disk
      max_size: 536870912
      when_full: block
