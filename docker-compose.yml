# PostgreSQL, a trainer and two API replicas behind HTTPS. docs/deployment.md has the three steps to start it.
name: replaydesk

x-environment: &environment
  REPLAYDESK_DATABASE_URL: postgresql://replaydesk@database/replaydesk
  # Apart from the URL, where some characters would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Run deploy/make-passwords first}
  # Unused with PostgreSQL. But commands refuse a folder that they cannot read, and only the image's user can read /data.
  REPLAYDESK_DATA_DIR: .

x-replaydesk: &replaydesk
  build: .
  env_file: deploy/settings.env
  volumes:
    - encoder:/encoder
  networks: [default, storage]
  depends_on:
    database:
      condition: service_healthy
  init: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: replaydesk
      POSTGRES_PASSWORD: *password
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes:
      - database:/var/lib/postgresql/data
    networks: [storage]
    healthcheck:
      # Over TCP, because the server that sets the database up listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=replaydesk]
      interval: 3s
      retries: 40
    restart: unless-stopped

  trainer:
    <<: *replaydesk
    command: [serve, --role, trainer, --host, 127.0.0.1]
    environment: *environment

  api:
    <<: *replaydesk
    command: [serve, --role, api]
    environment:
      <<: *environment
      FORWARDED_ALLOW_IPS: "*" # No port is published, so X-Forwarded-Proto comes from the proxy.
    deploy:
      replicas: ${API_REPLICAS:-2}

  proxy:
    image: caddy:2.11
    environment:
      SITE: ${SITE:-localhost}
    ports:
      - ${LISTEN:-127.0.0.1}:80:80
      - ${LISTEN:-127.0.0.1}:443:443
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on: [api]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets: [monitor_key]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Run deploy/make-passwords first}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/boards/replaydesk.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      NO_PROXY: prometheus # Docker can hand HTTP_PROXY to every container.
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/replaydesk.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/replaydesk.yml:ro
      - ./deploy/grafana/board.json:/etc/grafana/boards/replaydesk.json:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]
    restart: unless-stopped

networks:
  storage:
    internal: true

secrets:
  monitor_key:
    environment: MONITOR_KEY

volumes:
  database:
  encoder:
  certificates:
  prometheus:
  grafana:
