# The same as prometheus.yml, for a Prometheus and a driftsim that run without containers.
global:
  scrape_interval: 2s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: driftsim
    static_configs:
      - targets: ["127.0.0.1:9464"]
