# Every replica exports the same business series, and every application's job the same request series.
# So each expression takes `max` over the copies before it adds anything up.
groups:
  - name: errata-health
    rules:
      - alert: ErrataDown
        expr: up{job=~"errata.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check its web process, PostgreSQL and the key."
      - alert: ErrataNotScraped
        expr: absent(errata_scheduler_heartbeat_timestamp_seconds)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica answers, so none of Errata's other alerts can fire.
      - alert: ErrataSchedulerStalled
        expr: time() - max(errata_scheduler_heartbeat_timestamp_seconds) > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The scheduler is not running. Replay, retention and Errata's own alerts have stopped.
      - alert: ErrataWorkerStalled
        expr: >-
          max(errata_periodic_overdue_seconds) > 120
          and time() - max(errata_scheduler_heartbeat_timestamp_seconds) <= 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker takes the work that is due. Check the workers and Redis.
      - alert: ErrataPeriodicJobFailing
        expr: max(errata_periodic_failing_jobs) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A background job keeps failing. The worker's log has the cause.
      - alert: ErrataRefusingLogs
        expr: sum(max by (instance, route, status) (rate(errata_front_responses_total{status=~"5.."}[5m]))) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Ingest or the directory keeps answering 5xx. Check PostgreSQL's load and disk.
      - alert: ErrataQuarantineGrowing
        expr: max by (application) (delta(errata_quarantined_records[1h])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.application }} sends records that cannot be read. The Quarantine page says why."

  - name: errata-replay
    rules:
      - alert: ErrataOperationsInDoubt
        expr: max by (application) (errata_in_doubt_operations) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Operations of {{ $labels.application }} may or may not have been applied. A person must decide."
      - alert: ErrataReplayPaused
        expr: max by (application, reason) (errata_replay_paused_jobs{reason!~"person|everything"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A replay job of {{ $labels.application }} paused itself. Its page says why."
      - alert: ErrataReplayOverdue
        expr: max by (application) (errata_replay_oldest_due_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A running job of {{ $labels.application }} has stopped moving. Check the workers."
      - alert: ErrataBooksDoNotAddUp
        expr: max by (application) (errata_replay_audit_findings) > 0
        labels: {severity: critical}
        annotations:
          summary: "The audit of replay in {{ $labels.application }} found a mismatch. The dashboard lists it."

  - name: errata-failures
    rules:
      # Over one failure every 5 seconds, and five times the hour before. A code with no past has a baseline of 0.
      - alert: ErrataErrorSpike
        expr: >-
          sum by (application, error_code) (max without (instance, job) (rate(error_events_total[5m]))) > 0.2
          unless
          sum by (application, error_code) (max without (instance, job) (rate(error_events_total[5m])))
          <= 5 * sum by (application, error_code) (max without (instance, job) (rate(error_events_total[1h] offset 15m)))
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.error_code }} is spiking in {{ $labels.application }}."
      - alert: ErrataReportSuccessLow
        expr: max by (application) (errata_business_metric{metric="report-success-rate"}) < 95
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Under 95% of attempts in {{ $labels.application }} succeeded over the last 24 hours."
