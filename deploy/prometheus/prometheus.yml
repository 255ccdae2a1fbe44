# One job for each application: the key decides whose figures a scrape gets. Start job names with "errata".
# List every web replica by its own address. Through a load balancer, the request counters would jump about.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

# deploy/alertmanager/alertmanager.yml says whom it tells.
alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: errata
    authorization:
      # errata key create --role metrics > errata.key
      credentials_file: errata.key
    static_configs:
      - targets: ["127.0.0.1:8000"]
