spring.cloud.gateway.server.webflux.routes:
  - id: misspelt
    uri: ${provider}
    predicates: [ "Path=/**" ]
    filters:
      - name: WindowLimit
        args: { limit: 200/1s, max-wiat: 5s }
