# The gateway of the fault suite. Route.java lists these routes for the callers.
# Settings under window-limit are the defaults unless a fault needs otherwise.
server.address: 127.0.0.1
spring.main.banner-mode: "off"
logging.level:
  root: warn
  dev.windowlimit: info
  org.hibernate.validator: error
logging.pattern.console: "%d{HH:mm:ss.SSS} %level %logger - %msg%n"
management:
  endpoints.web.exposure.include: windowlimit
  endpoint.windowlimit.access: unrestricted

spring.cloud.circuitbreaker.bulkhead.resilience4j.enabled: false
resilience4j.circuitbreaker.configs.default.wait-duration-in-open-state: 300ms

# Or the first request would build the balancer's context on an event loop.
spring.cloud.loadbalancer.eager-load.clients: provider
spring.cloud.discovery.client.simple.instances.provider:
  - uri: ${provider.direct}
  - uri: ${provider.proxied}

window-limit:
  key-secret: a-secret-for-the-fault-suite-only
  channels:
    queue: { limits: { second: { rate: 100/1s } } }
    refuse: { limits: { second: { rate: 100/1s } } }
    third: { limits: { second: { rate: 100/1s } } }
    own: { limits: { second: { rate: 100/1s, per: ip } } }
    own-proxied: { limits: { second: { rate: 100/1s, per: ip } } }
    slow-bean: { limits: { second: { rate: 100/1s } } }
    hourly: { limits: { hour: { rate: 100/1h, per: "header:X-Run" } } }
    callers: { limits: { caller: { rate: 5/10s, per: "header:X-Caller" } } }
    phones: { limits: { phone: { rate: 5/10s, per: recipient } } }
    short-queue: { limits: { all: { rate: 1000/5s } }, max-queued: 200 }
    quota: { limits: { day: { rate: 100/1d } } }
    paused: { limits: { hour: { rate: 100000/1h } } }
    capped:
      limits:
        minute: { rate: 1/1m, per: recipient }
        hour: { rate: 1/1h, per: recipient }
        day: { rate: 10/1d, per: recipient, zone: Asia/Shanghai }

spring.cloud.gateway.server.webflux:
  httpclient.ssl.trusted-x509-certificates: [ "${certificate}" ]
  routes:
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
    - id: third
      uri: ${provider.direct}
      predicates: [ Path=/third ]
      filters:
        - { name: WindowLimit, args: { channel: third, count: "header:X-Messages" } }
    - id: own
      uri: ${provider.direct}
      predicates: [ Path=/own ]
      filters:
        - { name: WindowLimit, args: { channel: own, count: "header:X-Messages", max-wait: 3s } }
    - id: own-proxied
      uri: ${provider.proxied}
      predicates: [ Path=/own-proxied ]
      filters:
        - name: WindowLimit
          args: { channel: own-proxied, count: "header:X-Messages", max-wait: 3s }
    - id: warm-up
      uri: ${provider.direct}
      predicates: [ Path=/warm-up ]
      filters: [ "WindowLimit=100000/1s, 3s" ]

    - id: proxied
      uri: ${provider.proxied}
      predicates: [ Path=/proxied ]
      filters:
        - &limit
          name: WindowLimit
          args: { limit: 100/1s, count: "header:X-Messages", max-wait: 3s }
    - id: impatient
      uri: ${provider.direct}
      predicates: [ Path=/impatient ]
      metadata: { response-timeout: 1500 }
      filters: [ *limit ]
    - id: tls
      uri: ${provider.tls}
      predicates: [ Path=/tls ]
      filters: [ *limit ]
    - id: balanced
      uri: lb://provider
      predicates: [ Path=/balanced ]
      filters: [ *limit ]

    - id: near
      uri: ${provider.direct}
      predicates: [ Path=/near ]
      filters:
        - { name: WindowLimit, args: { limit: 200/1s, count: "header:X-Messages" } }
    - id: near-queue
      uri: ${provider.direct}
      predicates: [ Path=/near-queue ]
      filters:
        - { name: WindowLimit, args: { limit: 200/1s, count: "header:X-Messages", max-wait: 1s } }
    - id: fast
      uri: ${provider.direct}
      predicates: [ Path=/fast ]
      filters:
        - { name: WindowLimit, args: { limit: 1500/1s, count: "header:X-Messages" } }
    - id: fast-queue
      uri: ${provider.direct}
      predicates: [ Path=/fast-queue ]
      filters:
        - { name: WindowLimit, args: { limit: 1500/1s, count: "header:X-Messages", max-wait: 1s } }
    - id: uneven
      uri: ${provider.uneven}
      predicates: [ Path=/uneven ]
      filters:
        - { name: WindowLimit, args: { limit: 200/1s, count: "header:X-Messages" } }
    - id: late
      uri: ${provider.late}
      predicates: [ Path=/late ]
      filters:
        - { name: WindowLimit, args: { limit: 200/1s, count: "header:X-Messages" } }
    - id: slow
      uri: ${provider.closing}
      predicates: [ Path=/slow ]
      filters:
        - { name: WindowLimit, args: { limit: 100/1s, count: "header:X-Messages" } }
    - id: times-out
      uri: ${provider.direct}
      predicates: [ Path=/times-out ]
      metadata: { response-timeout: 1000 }
      filters:
        - { name: WindowLimit, args: { limit: 100/1s, count: "header:X-Messages" } }
    - id: hung-up
      uri: ${provider.direct}
      predicates: [ Path=/hung-up ]
      filters:
        - { name: WindowLimit, args: { limit: 100/1s, count: "header:X-Messages" } }
    - id: campaign
      uri: ${provider.closing}
      predicates: [ Path=/campaign ]
      filters:
        - { name: WindowLimit, args: { limit: 100/1s, count: "header:X-Messages" } }

    - id: retry-before
      uri: ${provider.direct}
      predicates: [ Path=/retry-before ]
      filters:
        - &retry
          name: Retry
          args: { retries: 2, methods: POST }
        - *limit
    - id: retry-after
      uri: ${provider.direct}
      predicates: [ Path=/retry-after ]
      filters: [ *limit, *retry ]
    - id: breaker-before
      uri: ${provider.direct}
      predicates: [ Path=/breaker-before ]
      filters: [ CircuitBreaker=before, *limit ]
    - id: breaker-after
      uri: ${provider.direct}
      predicates: [ Path=/breaker-after ]
      filters: [ *limit, CircuitBreaker=after ]
    - id: stock
      uri: ${provider.direct}
      predicates: [ Path=/stock ]
      filters:
        - name: RequestRateLimiter
          args:
            redis-rate-limiter.replenishRate: 10
            redis-rate-limiter.burstCapacity: 10

    - id: allow
      uri: ${provider.direct}
      predicates: [ Path=/allow ]
      filters:
        - { name: WindowLimit, args: { limit: 10/1s, when-redis-fails: allow } }
    - id: local
      uri: ${provider.direct}
      predicates: [ Path=/local ]
      filters:
        - { name: WindowLimit, args: { limit: 100/1s, when-redis-fails: 10/1s } }

    - id: hourly
      uri: ${provider.direct}
      predicates: [ Path=/hourly ]
      filters:
        - { name: WindowLimit, args: { channel: hourly, max-wait: 10s } }
    - id: callers
      uri: ${provider.direct}
      predicates: [ Path=/callers ]
      filters:
        - { name: WindowLimit, args: { channel: callers } }
    - id: phones
      uri: ${provider.direct}
      predicates: [ Path=/phones ]
      filters:
        - { name: WindowLimit, args: { channel: phones, recipients: "json:to" } }
    - id: short-queue
      uri: ${provider.direct}
      predicates: [ Path=/short-queue ]
      filters:
        - name: WindowLimit
          args: { channel: short-queue, count: "header:X-Messages", max-wait: 20s }
    - id: long-queue
      uri: ${provider.direct}
      predicates: [ Path=/long-queue ]
      filters:
        - name: WindowLimit
          args: { limit: 20000/20m, count: "header:X-Messages", max-wait: 25m }

    - id: quota
      uri: ${provider.direct}
      predicates: [ Path=/quota ]
      filters:
        - { name: WindowLimit, args: { channel: quota, count: "header:X-Messages" } }
    - id: paused
      uri: ${provider.direct}
      predicates: [ Path=/paused ]
      filters:
        - { name: WindowLimit, args: { channel: paused } }
    - id: capped
      uri: ${provider.direct}
      predicates: [ Path=/capped ]
      filters:
        - { name: WindowLimit, args: { channel: capped, recipients: "json:to" } }
