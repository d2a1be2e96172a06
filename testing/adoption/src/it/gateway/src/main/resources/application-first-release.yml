# The only route is the one that FirstReleaseProgram builds.
spring.cloud.gateway.server.webflux.routes: []

window-limit:
  key-secret: only-for-the-adoption-test-0123456789
  # On a busy build machine, Redis itself can wait longer than the default for a processor.
  redis-timeout: 2s
  channels:
    sms:
      limits:
        hour: { rate: 10/1h, reserve: 3 }
        phone: { rate: 1/1h, per: recipient }
    push:
      limits:
        hour: { rate: 5/1h, reserve: 2 }
    mail:
      limits:
        system: { rate: 3/1h, per: "header:X-System" }
    chat:
      limits:
        second: { rate: 5/1s }
    trial:
      limits:
        hour: { rate: 1/1h }
    voice:
      limits:
        hour: { rate: 10/1h }
