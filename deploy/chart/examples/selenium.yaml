# A Selenium Grid that is there already has the browsers of all WebDriver suites. With TLS, telemetry and autoscaling.
config: |
  [browsers.grid-chrome]
  url = "http://selenium-hub.selenium.svc:4444"
  capabilities = { browserName = "chrome" }

  [browsers.grid-edge]
  url = "http://selenium-hub.selenium.svc:4444"
  capabilities = { browserName = "MicrosoftEdge" }

webdriver:
  local_browsers: false

network:
  allow: ["*.staging.example.com", "cdn.example.com:443"]

hosts: [touchline.example.com]

tls:
  secretName: touchline-tls
  mutual: true

chromium:
  seccompProfile: profiles/chromium.json

env:
  - name: OTEL_EXPORTER_OTLP_ENDPOINT
    value: http://otel-collector.observability.svc:4318

autoscaling:
  enabled: true
  queueLength: 1

# It would be a way in without a certificate.
gateway:
  enabled: false
