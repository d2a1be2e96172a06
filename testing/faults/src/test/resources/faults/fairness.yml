# The routes and channels of Fairness, in place of the routes of gateway.yml.
# The routes of one channel have one path, so that the provider counts their window together.
window-limit.channels:
  weighted:
    limits: { second: { rate: 200/1s } }
    share-by: "header:X-System"
    weights: [ { match: heavy, weight: 3 } ]
  slots:
    limits: { second: { rate: 1000/1s } }
    max-concurrent: 10
  parked:
    limits:
      second: { rate: 200/1s }
      own: { rate: 50/1s, per: route, overrides: [ { match: [ parked-high ], rate: 200/1s } ] }
    share-by: route
    max-queued: 1000
  crowded:
    limits: { second: { rate: 100/1s, reserve: 20 } }
    share-by: route
  fast-queue:
    limits: { second: { rate: 1500/1s } }
    share-by: "header:X-Call"
    max-concurrent: 100

spring.cloud.gateway.server.webflux.routes:
  - id: warm-up
    uri: ${provider.direct}
    predicates: [ Path=/warm-up ]
    filters: [ "WindowLimit=100000/1s, 3s" ]
  - id: fast
    uri: ${provider.direct}
    predicates: [ Path=/fast ]
    filters: [ WindowLimit=1500/1s ]
  - id: fast-queue
    uri: ${provider.direct}
    predicates: [ Path=/fast-queue ]
    filters:
      - { name: WindowLimit, args: { channel: fast-queue, max-wait: 1s } }

  - id: weighted
    uri: ${provider.direct}
    predicates: [ Path=/weighted ]
    filters:
      - { name: WindowLimit, args: { channel: weighted, count: "header:X-Messages", max-wait: 2s } }
  - id: queue
    uri: ${provider.direct}
    predicates: [ Path=/queue ]
    filters:
      - { name: WindowLimit, args: { channel: queue, count: "header:X-Messages", max-wait: 3s } }
  - id: refuse
    uri: ${provider.direct}
    predicates: [ Path=/refuse ]
    filters:
      - { name: WindowLimit, args: { channel: refuse, count: "header:X-Messages" } }

  - id: slots-flood
    uri: ${provider.direct}
    predicates: [ Path=/slots, "Header=X-Route, flood" ]
    filters:
      - { name: WindowLimit, args: { channel: slots, max-wait: 2s } }
  - id: slots-high
    uri: ${provider.direct}
    predicates: [ Path=/slots ]
    filters:
      - name: WindowLimit
        args: { channel: slots, count: "header:X-Messages", priority: high, max-wait: 2s }

  - id: parked-flood
    uri: ${provider.direct}
    predicates: [ Path=/parked, "Header=X-Route, flood" ]
    filters:
      - { name: WindowLimit, args: { channel: parked, max-wait: 5m } }
  - id: parked-other
    uri: ${provider.direct}
    predicates: [ Path=/parked, "Header=X-Route, other" ]
    filters:
      - { name: WindowLimit, args: { channel: parked, max-wait: 3s } }
  - id: parked-high
    uri: ${provider.direct}
    predicates: [ Path=/parked ]
    filters:
      - name: WindowLimit
        args: &high
          channel: parked
          recipients: "json:to"
          # For the batch of n that ends each run, which names no recipient.
          broadcast-size: 1
          count: "header:X-Messages"
          priority: high
          max-wait: 3s

  - id: crowded-flood
    uri: ${provider.direct}
    predicates: [ Path=/crowded, "Header=X-Route, flood" ]
    filters:
      - { name: WindowLimit, args: { channel: crowded, recipients: "json:to", max-wait: 5m } }
  - id: crowded-forms
    uri: ${provider.direct}
    predicates: [ Path=/crowded, "Header=X-Route, forms" ]
    filters:
      - { name: WindowLimit, args: { channel: crowded, recipients: "form:to", max-wait: 5m } }
  - id: crowded-other
    uri: ${provider.direct}
    predicates: [ Path=/crowded, "Header=X-Route, other" ]
    filters:
      - { name: WindowLimit, args: { channel: crowded, recipients: "json:to", max-wait: 3s } }
  - id: crowded-high
    uri: ${provider.direct}
    predicates: [ Path=/crowded ]
    filters:
      - { name: WindowLimit, args: { <<: *high, channel: crowded } }
