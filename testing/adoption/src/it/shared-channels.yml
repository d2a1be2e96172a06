# The channels that the worker shares with a gateway. scripts/adoption copies this into both.
window-limit:
  # On a busy build machine, Redis itself can wait longer than the default for a processor.
  redis-timeout: 2s
  channels:
    busy:
      limits:
        second: { rate: 100/1s }
    scarce:
      limits:
        hour: { rate: 5/1h }
    paused:
      limits:
        hour: { rate: 10000/1h }
    crowded:
      limits:
        second: { rate: 1000/1s }
    full:
      limits:
        hour: { rate: 2000/1h }
