# Prometheus alert rules for Window Limit. The thresholds are starting points.
groups:
  - name: window-limit
    rules:
      - alert: WindowLimitRedisFailing
        expr: sum by (job, instance) (rate(window_limit_redis_seconds_count{outcome="failed"}[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, so when-redis-fails decides its requests."

      # The second half is for a loss that a new gateway found before its first scrape.
      - alert: WindowLimitHistoryLost
        expr: |
          sum by (job) (
            increase(window_limit_losses_total{restorable="false"}[15m]) > 0
              or (window_limit_losses_total{restorable="false"} unless window_limit_losses_total offset 15m)) > 0
        labels: { severity: critical }
        annotations:
          summary: "Redis has lost sends that cannot be written back, so callers and recipients may exceed their caps."

      - alert: WindowLimitHistoryRestored
        expr: sum by (job) (increase(window_limit_losses_total{restorable="true"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Redis has lost history, and the gateways have written shared windows and pauses back."

      - alert: WindowLimitRefusing
        expr: |
          sum by (job, channel, route) (rate(window_limit_messages_total{dry_run="false", outcome="refused"}[5m]))
            / sum by (job, channel, route) (rate(window_limit_messages_total{dry_run="false", outcome!="invalid"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Channel {{ $labels.channel }} refuses over 5% of the messages of {{ $labels.route }}."

      - alert: WindowLimitInvalidRequests
        expr: |
          sum by (job, channel, route) (rate(window_limit_messages_total{dry_run="false", outcome="invalid"}[5m]))
            / sum by (job, channel, route) (rate(window_limit_messages_total{dry_run="false"}[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of the messages of {{ $labels.route }} cannot be counted or can never fit."

      - alert: WindowLimitUrgentMessagesWait
        expr: |
          histogram_quantile(0.9,
            sum by (job, channel, route, le) (rate(window_limit_wait_seconds_bucket{dry_run="false", priority="high"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "High-priority requests of {{ $labels.route }} queue for over 1 s on {{ $labels.channel }}."

      # Meant for daily and monthly quotas. A one-second limit fires it in a long campaign.
      - alert: WindowLimitNearlyUsedUp
        expr: max by (job, channel, limit) (window_limit_usage) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Limit {{ $labels.limit }} of {{ $labels.channel }} is over 90% used."
