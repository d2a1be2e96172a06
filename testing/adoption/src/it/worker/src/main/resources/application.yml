spring:
  config.import: classpath:shared-channels.yml
  threads.virtual.enabled: true
