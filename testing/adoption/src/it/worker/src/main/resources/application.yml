spring:
  config.import: classpath:shared-channels.yml
  # Boot ignores this on Java 17.
  threads.virtual.enabled: true
