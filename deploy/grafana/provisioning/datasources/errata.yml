# The dashboards name these two uids. Set PROMETHEUS_URL and LOKI_URL in Grafana's environment.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    isDefault: true
  - name: Loki
    uid: loki
    type: loki
    access: proxy
    url: $LOKI_URL
