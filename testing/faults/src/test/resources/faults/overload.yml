# The routes and channels of OverloadFaults, in place of the routes of gateway.yml.
server.netty.max-initial-line-length: 32KB

window-limit.channels:
  campaign:
    limits:
      minute: { rate: 1/1m, per: recipient, phone-region: CN }
      hour: { rate: 5/1h, per: recipient, phone-region: CN }
      day: { rate: 10/1d, per: recipient, phone-region: CN }
  aliyun:
    limits:
      second: { rate: 5000/1s, counts: requests }
      phone-minute: { rate: 1/1m, per: [ recipient, "query:SignName" ], phone-region: CN }
      phone-hour: { rate: 5/1h, per: [ recipient, "query:SignName" ], phone-region: CN }
      phone-day: { rate: 10/1d, per: [ recipient, "query:SignName" ], phone-region: CN }

spring.cloud.gateway.server.webflux.routes:
  - id: warm-up
    uri: ${provider.direct}
    predicates: [ Path=/warm-up ]
    filters: [ "WindowLimit=100000/1s, 3s" ]
  - id: aliyun
    uri: ${provider.direct}
    predicates: [ Path=/phones, Query=PhoneNumbers ]
    filters:
      - { name: WindowLimit, args: { channel: aliyun, recipients: "query:PhoneNumbers", max-wait: 2s } }
      # The stand-in provider takes no request line of that length.
      - RemoveRequestParameter=PhoneNumbers
  - id: campaign
    uri: ${provider.direct}
    predicates: [ Path=/phones ]
    filters:
      - { name: WindowLimit, args: { channel: campaign, recipients: "json:to", max-wait: 2s } }
  - id: callers
    uri: ${provider.direct}
    predicates: [ Path=/callers ]
    filters:
      - { name: WindowLimit, args: { channel: callers } }
  - id: long-queue
    uri: ${provider.direct}
    predicates: [ Path=/long-queue ]
    filters:
      - name: WindowLimit
        args: { limit: 20000/20m, count: "header:X-Messages", max-wait: 25m }
