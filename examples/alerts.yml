# Prometheus alert rules to start from. They expect a scrape job named linserve:
#
#   scrape_configs:
#     - job_name: linserve
#       authorization: {credentials_file: /etc/prometheus/linserve.key}
#       static_configs: [{targets: ["127.0.0.1:8000"]}]
#
# Request figures are each replica's own, so they are summed. The rest come from the database and are the
# same on every replica, so the largest is taken.
groups:
  - name: linserve
    rules:
      - alert: LinserveDown
        expr: up{job="linserve"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gives no metrics: it is down, or its database is out of reach."

      - alert: LinserveFailing
        expr: sum(rate(linserve_errors_total{status=~"5.."}[5m])) / sum(rate(linserve_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail on the server's side."

      - alert: LinserveRefusingPredictions
        expr: >-
          sum by (deployment) (rate(linserve_errors_total{deployment!="", status="422"}[10m]))
          / sum by (deployment) (rate(linserve_requests_total{deployment!=""}[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.deployment }} refuses {{ $value | humanizePercentage }} of requests as invalid."

      - alert: LinserveSlow
        expr: >-
          histogram_quantile(0.99,
            sum by (deployment, le) (rate(linserve_request_seconds_bucket{deployment!=""}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in a hundred requests to {{ $labels.deployment }} takes over 100 ms."

      - alert: LinserveFlagRateMoved
        expr: >-
          abs(
            max by (deployment) (increase(linserve_flagged_rows_total[1h]) / increase(linserve_rows_total[1h]))
            - max by (deployment) (increase(linserve_flagged_rows_total[7d]) / increase(linserve_rows_total[7d]))
          ) > 0.1
          and max by (deployment) (increase(linserve_rows_total[1h])) > 500
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The share of rows that {{ $labels.deployment }} flags is over ten points from its weekly level."

      - alert: LinserveDeploymentChanged
        expr: max by (deployment) (changes(linserve_revision[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.deployment }} has a new revision. See: linserve history {{ $labels.deployment }}"

      - alert: LinserveMonitoringBehind
        expr: max by (deployment) (increase(linserve_dropped_rows_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Rows answered by {{ $labels.deployment }} are missing from its traffic figures."

      - alert: LinserveJobsStuck
        expr: max(linserve_jobs{status="queued"}) > 0 and max(linserve_jobs{status="running"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs are queued and none is running. Is a trainer up?
