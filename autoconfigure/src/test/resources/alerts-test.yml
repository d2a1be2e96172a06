# Cases for "promtool test rules". Each has series that fire its alert and series that must not.
rule_files: [ ../../../../docs/monitoring/alerts.yml ]
tests:
  - interval: 1m
    input_series:
      - { series: 'window_limit_redis_seconds_count{job="g",instance="down",outcome="failed"}', values: 0+600x10 }
      - { series: 'window_limit_redis_seconds_count{job="g",instance="blip",outcome="failed"}', values: 0 0 0 0 0 3+0x5 }
      - { series: 'window_limit_redis_seconds_count{job="g",instance="well",outcome="answered"}', values: 0+600x10 }
    alert_rule_test:
      - eval_time: 6m
        alertname: WindowLimitRedisFailing
        exp_alerts:
          - exp_labels: { severity: critical, job: g, instance: down }
            exp_annotations:
              summary: down cannot use Redis, so when-redis-fails decides its requests.

  - interval: 1m
    input_series:
      - { series: 'window_limit_losses_total{job="lost",instance="a",restorable="false"}', values: 0x24 1x15 }
      - { series: 'window_limit_losses_total{job="lost",instance="b",restorable="false"}', values: 0x24 1x15 }
      - { series: 'window_limit_losses_total{job="new",instance="a",restorable="false"}', values: _x25 1x15 }
      - { series: 'window_limit_losses_total{job="new-and-well",instance="a",restorable="false"}', values: _x25 0x15 }
      - { series: 'window_limit_losses_total{job="long-ago",instance="a",restorable="false"}', values: 0 1x39 }
      - { series: 'window_limit_losses_total{job="long-ago",instance="a",restorable="true"}', values: 0 1x39 }
      - { series: 'window_limit_losses_total{job="restored",instance="a",restorable="false"}', values: 0x40 }
      - { series: 'window_limit_losses_total{job="restored",instance="a",restorable="true"}', values: 0x24 1x15 }
    alert_rule_test:
      - eval_time: 30m
        alertname: WindowLimitHistoryLost
        exp_alerts:
          - exp_labels: { severity: critical, job: lost }
            exp_annotations: &lost
              summary: Redis has lost sends that cannot be written back, so callers and recipients may exceed their caps.
          - exp_labels: { severity: critical, job: new }
            exp_annotations: *lost
      - eval_time: 30m
        alertname: WindowLimitHistoryRestored
        exp_alerts:
          - exp_labels: { severity: warning, job: restored }
            exp_annotations:
              summary: Redis has lost history, and the gateways have written shared windows and pauses back.

  - interval: 1m
    input_series:
      - { series: 'window_limit_messages_total{job="g",channel="sms",route="bulk",dry_run="false",outcome="passed"}', values: 0+90x20 }
      - { series: 'window_limit_messages_total{job="g",channel="sms",route="bulk",dry_run="false",outcome="refused"}', values: 0+10x20 }
      - { series: 'window_limit_messages_total{job="g",channel="sms",route="bulk",dry_run="false",outcome="invalid"}', values: 0+0x20 }
      - { series: 'window_limit_messages_total{job="g",channel="sms",route="codes",dry_run="false",outcome="passed"}', values: 0+96x20 }
      - { series: 'window_limit_messages_total{job="g",channel="sms",route="codes",dry_run="false",outcome="refused"}', values: 0+2x20 }
      - { series: 'window_limit_messages_total{job="g",channel="sms",route="codes",dry_run="false",outcome="invalid"}', values: 0+2x20 }
      - { series: 'window_limit_messages_total{job="g",channel="sms",route="trial",dry_run="true",outcome="refused"}', values: 0+50x20 }
      - { series: 'window_limit_messages_total{job="g",channel="sms",route="trial",dry_run="true",outcome="invalid"}', values: 0+50x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: WindowLimitRefusing
        exp_alerts:
          - exp_labels: { severity: warning, job: g, channel: sms, route: bulk }
            exp_annotations:
              summary: Channel sms refuses over 5% of the messages of bulk.
      - eval_time: 15m
        alertname: WindowLimitInvalidRequests
        exp_alerts:
          - exp_labels: { severity: warning, job: g, channel: sms, route: codes }
            exp_annotations:
              summary: Over 1% of the messages of codes cannot be counted or can never fit.

  - interval: 1m
    input_series:
      - { series: 'window_limit_wait_seconds_bucket{dry_run="false",job="g",channel="sms",route="codes",priority="high",le="1.0"}', values: 0+5x20 }
      - { series: 'window_limit_wait_seconds_bucket{dry_run="false",job="g",channel="sms",route="codes",priority="high",le="2.5"}', values: 0+10x20 }
      - { series: 'window_limit_wait_seconds_bucket{dry_run="false",job="g",channel="sms",route="codes",priority="high",le="+Inf"}', values: 0+10x20 }
      - { series: 'window_limit_wait_seconds_bucket{dry_run="false",job="g",channel="sms",route="bulk",priority="low",le="2.5"}', values: 0+0x20 }
      - { series: 'window_limit_wait_seconds_bucket{dry_run="false",job="g",channel="sms",route="bulk",priority="low",le="+Inf"}', values: 0+10x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: WindowLimitUrgentMessagesWait
        exp_alerts:
          - exp_labels: { severity: warning, job: g, channel: sms, route: codes }
            exp_annotations:
              summary: High-priority requests of codes queue for over 1 s on sms.

  - interval: 1m
    input_series:
      - { series: 'window_limit_usage{job="g",instance="a",channel="sms",limit="daily"}', values: 0.95+0x20 }
      - { series: 'window_limit_usage{job="g",instance="b",channel="sms",limit="daily"}', values: NaN+0x20 }
      - { series: 'window_limit_usage{job="g",instance="a",channel="sms",limit="second"}', values: 1+0x7 0.2 1+0x11 }
    alert_rule_test:
      - eval_time: 16m
        alertname: WindowLimitNearlyUsedUp
        exp_alerts:
          - exp_labels: { severity: warning, job: g, channel: sms, limit: daily }
            exp_annotations:
              summary: Limit daily of sms is over 90% used.
