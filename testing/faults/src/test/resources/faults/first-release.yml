# The part of gateway.yml that the first release's gateway runs, in that release's settings.
server.address: 127.0.0.1
spring.main.banner-mode: "off"
logging.level: { root: warn, dev.windowlimit: info, com.example: info }
management:
  endpoints.web.exposure.include: windowlimit
  endpoint.windowlimit.access: unrestricted

window-limit:
  key-secret: a-secret-for-the-fault-suite-only
  channels:
    queue: { limits: { second: { rate: 100/1s } } }
    refuse: { limits: { second: { rate: 100/1s } } }
    hourly: { limits: { hour: { rate: 100/1h, per: "header:X-Run" } } }
    quota: { limits: { day: { rate: 100/1d } } }
    paused: { limits: { hour: { rate: 100000/1h } } }
    capped:
      limits:
        minute: { rate: 1/1m, per: recipient }
        hour: { rate: 1/1h, per: recipient }
        day: { rate: 10/1d, per: recipient, zone: Asia/Shanghai }

spring.cloud.gateway.server.webflux.routes:
  - id: warm-up
    uri: ${provider.direct}
    predicates: [ Path=/warm-up ]
    filters: [ "WindowLimit=100000/1s, 3s" ]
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
  - id: hourly
    uri: ${provider.direct}
    predicates: [ Path=/hourly ]
    filters:
      - { name: WindowLimit, args: { channel: hourly, max-wait: 10s } }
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
