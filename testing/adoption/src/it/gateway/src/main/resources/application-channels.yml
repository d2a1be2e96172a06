spring.cloud.gateway.server.webflux.routes:
  - id: push
    uri: ${provider}
    predicates: [ "Path=/push/**" ]
    filters:
      - WindowLimit=3/1h
  - id: counted
    uri: ${provider}
    predicates: [ "Path=/counted/**" ]
    filters:
      - name: WindowLimit
        args: { limit: 10/1h, count: "header:X-Messages" }
  - id: codes
    uri: ${provider}
    predicates: [ "Path=/codes/**" ]
    filters:
      - name: WindowLimit
        args: { channel: text, recipients: "json:to", priority: high }
  - id: bulk
    uri: ${provider}
    predicates: [ "Path=/bulk/**" ]
    filters:
      - name: WindowLimit
        args: { channel: text, recipients: "json:to", priority: low }
  - id: chat
    uri: ${provider}
    predicates: [ "Path=/chat/**" ]
    filters:
      - name: WindowLimit
        args: { channel: chat }
  - id: watched
    uri: ${provider}
    predicates: [ "Path=/watched/**" ]
    filters:
      - name: WindowLimit
        args: { channel: watched }

window-limit:
  key-secret: only-for-the-adoption-test-0123456789
  channels:
    text:
      limits:
        hour: { rate: 10/1h }
        phone: { rate: 1/1h, per: recipient, phone-region: CN }
    chat:
      limits:
        hour: { rate: 100/1h }
      back-off:
        - { field: "json:errcode", values: [ 45011 ], pause: 5m }
    watched:
      limits:
        hour: { rate: 2/1h }

management.endpoints.web.exposure.include: windowlimit, metrics
