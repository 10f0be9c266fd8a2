# Appium servers that are there already: one with listed devices, one behind a Grid, and a cloud provider.
tokens:
  named:
    checkout: { role: user, max_sessions: 20 }
    search: { role: user, max_sessions: 5, calls_per_second: 500 }
    prometheus: { role: viewer }

config: |
  [pools.mac]
  appium_url = "http://mac-mini.internal:4723"

  [[pools.mac.devices]]
  id = "00008110-001A2B3C4D5E801E"
  platform = "ios"
  version = "17.5"

  [pools.grid]
  appium_url = "http://selenium-hub.devices.svc:4444"
  discovery = "grid"

  [pools.cloud]
  appium_url = "https://hub.example.com/wd/hub"
  username = "team"
  password_env = "CLOUD_ACCESS_KEY"

  [[pools.cloud.devices]]
  platform = "android"
  slots = 5

env:
  - name: CLOUD_ACCESS_KEY
    valueFrom:
      secretKeyRef: { name: device-cloud, key: access-key }

networkPolicy:
  from:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: devices }
