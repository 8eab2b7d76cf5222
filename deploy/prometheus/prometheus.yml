global:
  scrape_interval: 2s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: driftsim
    static_configs:
      - targets: ["simulator:9464"]
