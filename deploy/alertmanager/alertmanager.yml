# Sends the alerts of deploy/prometheus/rules.yml to an incoming webhook of Slack, Mattermost or Rocket.Chat.
# It needs no part of Errata, so it can say that Errata is down.
route:
  receiver: on-call
  group_by: [alertname, application]
  group_wait: 30s
  repeat_interval: 4h

receivers:
  - name: on-call
    slack_configs:
      # The webhook's address is a secret, so it has a file of its own, beside this one.
      - api_url_file: webhook.url
        send_resolved: true
        title: "{{ .Status | toUpper }}: {{ .CommonLabels.alertname }}"
        text: "{{ range .Alerts }}{{ .Annotations.summary }}\n{{ end }}"
