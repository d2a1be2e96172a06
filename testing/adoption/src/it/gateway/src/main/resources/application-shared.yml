spring.config.import: classpath:shared-channels.yml

spring.cloud.gateway.server.webflux.routes:
  - id: busy
    uri: ${provider}
    predicates: [ "Path=/busy" ]
    filters:
      - name: WindowLimit
        args: { channel: busy, max-wait: 1m }
  - id: scarce
    uri: ${provider}
    predicates: [ "Path=/scarce" ]
    filters:
      - name: WindowLimit
        args: { channel: scarce }
  - id: paused
    uri: ${provider}
    predicates: [ "Path=/paused" ]
    filters:
      - name: WindowLimit
        args: { channel: paused }
