# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a replica stops answering, and then the figures are gone
    interval: 1m
    input_series:
      - {series: 'up{job="errata", instance="a"}', values: 1x5 0x20}
      - {series: 'up{job="node", instance="b"}', values: 0x25}
      - {series: 'errata_scheduler_heartbeat_timestamp_seconds', values: 0+60x5 stale}
    alert_rule_test:
      - {eval_time: 5m, alertname: ErrataDown, exp_alerts: []}
      - eval_time: 9m
        alertname: ErrataDown
        exp_alerts:
          - exp_labels: {severity: critical, job: errata, instance: a}
            exp_annotations: {summary: "a cannot be scraped. Check its web process, PostgreSQL and the key."}
      - {eval_time: 5m, alertname: ErrataNotScraped, exp_alerts: []}
      - eval_time: 12m
        alertname: ErrataNotScraped
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica answers, so none of Errata's other alerts can fire."}

  - name: a stalled scheduler is not blamed on the workers
    interval: 1m
    input_series:
      - {series: 'errata_scheduler_heartbeat_timestamp_seconds', values: 0+60x5 300x10}
      - {series: 'errata_periodic_overdue_seconds', values: 0x5 60+60x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: ErrataSchedulerStalled, exp_alerts: []}
      - eval_time: 10m
        alertname: ErrataSchedulerStalled
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The scheduler is not running. Replay, retention and Errata's own alerts have stopped."}
      - {eval_time: 10m, alertname: ErrataWorkerStalled, exp_alerts: []}

  - name: the workers stall and a job fails while the scheduler runs
    interval: 1m
    input_series:
      - {series: 'errata_scheduler_heartbeat_timestamp_seconds', values: 0+60x20}
      - {series: 'errata_periodic_overdue_seconds', values: 0x5 60+60x15}
      - {series: 'errata_periodic_failing_jobs', values: 0x5 1x15}
    alert_rule_test:
      - {eval_time: 5m, alertname: ErrataWorkerStalled, exp_alerts: []}
      - eval_time: 10m
        alertname: ErrataWorkerStalled
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker takes the work that is due. Check the workers and Redis."}
      - {eval_time: 10m, alertname: ErrataPeriodicJobFailing, exp_alerts: []}
      - eval_time: 17m
        alertname: ErrataPeriodicJobFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A background job keeps failing. The worker's log has the cause."}

  - name: one refused request is no outage, but a steady run of them is
    interval: 1m
    input_series:
      - {series: 'errata_front_responses_total{instance="a", route="/api/v1/error-logs", status="503"}', values: 0x2 1x17 2+30x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: ErrataRefusingLogs, exp_alerts: []}
      - eval_time: 35m
        alertname: ErrataRefusingLogs
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Ingest or the directory keeps answering 5xx. Check PostgreSQL's load and disk."}

  - name: an old quarantine is quiet until it grows
    interval: 1m
    input_series:
      - {series: 'errata_quarantined_records{application="shop", instance="a"}', values: 500x20 505+5x20}
      - {series: 'errata_quarantined_records{application="shop", instance="b"}', values: 500x20 505+5x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: ErrataQuarantineGrowing, exp_alerts: []}
      - eval_time: 35m
        alertname: ErrataQuarantineGrowing
        exp_alerts:
          - exp_labels: {severity: warning, application: shop}
            exp_annotations: {summary: "shop sends records that cannot be read. The Quarantine page says why."}

  - name: two replicas raise each replay alert once
    interval: 1m
    input_series:
      - {series: 'errata_in_doubt_operations{application="shop", instance="a"}', values: 0x5 2x20}
      - {series: 'errata_in_doubt_operations{application="shop", instance="b"}', values: 0x5 2x20}
      - {series: 'errata_replay_paused_jobs{application="shop", instance="a", reason="failing"}', values: 0x5 1x20}
      - {series: 'errata_replay_paused_jobs{application="shop", instance="b", reason="failing"}', values: 0x5 1x20}
      - {series: 'errata_replay_paused_jobs{application="shop", instance="a", reason="person"}', values: 1x25}
      - {series: 'errata_replay_paused_jobs{application="shop", instance="b", reason="person"}', values: 1x25}
      - {series: 'errata_replay_oldest_due_seconds{application="shop", instance="a"}', values: 0+60x25}
      - {series: 'errata_replay_oldest_due_seconds{application="shop", instance="b"}', values: 0+60x25}
      - {series: 'errata_replay_audit_findings{application="shop", instance="a"}', values: 0x10 1x15}
      - {series: 'errata_replay_audit_findings{application="shop", instance="b"}', values: 0x10 1x15}
    alert_rule_test:
      - {eval_time: 12m, alertname: ErrataOperationsInDoubt, exp_alerts: []}
      - eval_time: 22m
        alertname: ErrataOperationsInDoubt
        exp_alerts:
          - exp_labels: {severity: warning, application: shop}
            exp_annotations: {summary: "Operations of shop may or may not have been applied. A person must decide."}
      - {eval_time: 12m, alertname: ErrataReplayPaused, exp_alerts: []}
      - eval_time: 22m
        alertname: ErrataReplayPaused
        exp_alerts:
          - exp_labels: {severity: warning, application: shop, reason: failing}
            exp_annotations: {summary: "A replay job of shop paused itself. Its page says why."}
      - {eval_time: 12m, alertname: ErrataReplayOverdue, exp_alerts: []}
      - eval_time: 22m
        alertname: ErrataReplayOverdue
        exp_alerts:
          - exp_labels: {severity: warning, application: shop}
            exp_annotations: {summary: "A running job of shop has stopped moving. Check the workers."}
      - {eval_time: 10m, alertname: ErrataBooksDoNotAddUp, exp_alerts: []}
      - eval_time: 11m
        alertname: ErrataBooksDoNotAddUp
        exp_alerts:
          - exp_labels: {severity: critical, application: shop}
            exp_annotations: {summary: "The audit of replay in shop found a mismatch. The dashboard lists it."}

  - name: a spike is measured against the code's own past, and replicas do not double it
    interval: 1m
    input_series:
      - {series: 'error_events_total{application="shop", instance="a", error_code="ERR-401"}', values: 0+60x100}
      - {series: 'error_events_total{application="shop", instance="b", error_code="ERR-401"}', values: 0+60x100}
      - {series: 'error_events_total{application="shop", instance="a", error_code="ERR-701"}', values: 0x90 9+9x10}
      - {series: 'error_events_total{application="shop", instance="b", error_code="ERR-701"}', values: 0x90 9+9x10}
      - {series: 'error_events_total{application="shop", instance="a", error_code="ERR-924"}', values: 0+2x90 240+60x10}
      - {series: 'error_events_total{application="shop", instance="b", error_code="ERR-924"}', values: 0+2x90 240+60x10}
    alert_rule_test:
      - {eval_time: 90m, alertname: ErrataErrorSpike, exp_alerts: []}
      - eval_time: 99m
        alertname: ErrataErrorSpike
        exp_alerts:
          - exp_labels: {severity: warning, application: shop, error_code: ERR-924}
            exp_annotations: {summary: "ERR-924 is spiking in shop."}

  - name: a code with no past can spike
    interval: 1m
    input_series:
      - {series: 'error_events_total{application="shop", instance="a", error_code="ERR-555"}', values: _x90 60+60x10}
      - {series: 'error_events_total{application="shop", instance="b", error_code="ERR-555"}', values: _x90 60+60x10}
    alert_rule_test:
      - eval_time: 99m
        alertname: ErrataErrorSpike
        exp_alerts:
          - exp_labels: {severity: warning, application: shop, error_code: ERR-555}
            exp_annotations: {summary: "ERR-555 is spiking in shop."}

  - name: success falls below 95%
    interval: 1m
    input_series:
      - {series: 'errata_business_metric{application="shop", instance="a", metric="report-success-rate"}', values: 99x20 90x20}
      - {series: 'errata_business_metric{application="shop", instance="b", metric="report-success-rate"}', values: 99x20 90x20}
      - {series: 'errata_business_metric{application="shop", instance="a", metric="vtt-dropout-rate"}', values: 1x40}
      - {series: 'errata_business_metric{application="shop", instance="b", metric="vtt-dropout-rate"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: ErrataReportSuccessLow, exp_alerts: []}
      - eval_time: 40m
        alertname: ErrataReportSuccessLow
        exp_alerts:
          - exp_labels: {severity: warning, application: shop}
            exp_annotations: {summary: "Under 95% of attempts in shop succeeded over the last 24 hours."}
