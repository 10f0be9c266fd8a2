# One service and its MCP gateway: TOUCHLINE_TOKEN=$(openssl rand -hex 16) docker compose up
name: touchline

x-confined: &confined
  image: touchline:0.1.0
  build: { context: .., dockerfile: deploy/Dockerfile }
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  touchline:
    <<: *confined
    command: [touchline, serve, --listen, "0.0.0.0:7420", --config, /etc/touchline.toml, --allow-host, touchline]
    environment:
      TOUCHLINE_TOKEN: ${TOUCHLINE_TOKEN:?choose a token}
      TOUCHLINE_GRACE_SECONDS: "60"
      # Docker's default seccomp profile forbids the user namespaces that it needs.
      TOUCHLINE_CHROMIUM_SANDBOX: "false"
    ports: ["127.0.0.1:7420:7420"]
    volumes: [data:/data, ./touchline.toml:/etc/touchline.toml:ro]
    # For an app or an Appium on the host.
    extra_hosts: ["host.docker.internal:host-gateway"]
    shm_size: 1gb
    stop_grace_period: 90s
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7420/readyz"]
      interval: 5s

  gateway:
    <<: *confined
    command: [touchline-mcp, --http, "0.0.0.0:7421"]
    environment:
      TOUCHLINE_URL: http://touchline:7420
    ports: ["127.0.0.1:7421:7421"]
    depends_on:
      touchline: { condition: service_healthy }

volumes:
  data:
