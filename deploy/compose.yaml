# `docker compose up --build`, then http://127.0.0.1:3000. docs/monitoring.md says how to use your own data.

x-driftsim: &driftsim
  build:
    context: ${DRIFTSIM_SOURCE:-..}
    dockerfile: deploy/Dockerfile
  init: true
  volumes:
    - state:/state
    - ${DATA_FOLDER:-.}:/data:ro

services:
  mosquitto:
    image: eclipse-mosquitto:2.1.2-alpine
    ports:
      - 127.0.0.1:1883:1883
    volumes:
      - ./mosquitto/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - mosquitto:/mosquitto/data
    restart: unless-stopped

  trainer:
    <<: *driftsim
    command:
      - train
      - ${STREAM:-collegemsg}
      - --every=${EVERY:-1d}
      - --out=model.npz
      - --overwrite

  simulator:
    <<: *driftsim
    command:
      - serve
      - model.npz
      - --broker=mqtt://mosquitto:1883
      - --connect-timeout=60
      - --out=run
      - --overwrite
      - --metrics-host=0.0.0.0
      - --metrics-port=9464
      - --linger=1000000000
    depends_on:
      mosquitto:
        condition: service_started
      trainer:
        condition: service_completed_successfully
    restart: on-failure:5

  publisher:
    <<: *driftsim
    command:
      - publish
      - ${STREAM:-collegemsg}
      - --broker=mqtt://mosquitto:1883
      - --connect-timeout=60
      - --pace=${PACE:-1}
    depends_on:
      - mosquitto
    restart: on-failure:5

  prometheus:
    image: prom/prometheus:v3.14.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      # A backfilled run is as old as its data.
      - --storage.tsdb.retention.time=100y
      - --storage.tsdb.retention.size=5GB
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      # There is no account, and so no password. Whoever reaches the port may look, and change nothing.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      # Otherwise Grafana updates its Prometheus plugin at start, and loses it if that fails.
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/driftsim.json
      DRIFTSIM_DASHBOARDS: /etc/grafana/dashboards
      DRIFTSIM_PROMETHEUS: http://prometheus:9090
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      - prometheus
    restart: unless-stopped

volumes:
  mosquitto:
  prometheus:
  state:
