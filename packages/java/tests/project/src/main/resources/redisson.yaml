lockWatchdogTimeout: 45000
clusterServersConfig:
  nodeAddresses: ["redis://127.0.0.1:${TEAM_REDIS_PORT}"]
  password: secret
  timeout: 60000
