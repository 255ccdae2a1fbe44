apiVersion: 1
providers:
  - name: errata
    folder: Errata
    type: file
    options:
      path: /etc/grafana/dashboards
