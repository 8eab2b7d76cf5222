apiVersion: 1

datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $DRIFTSIM_PROMETHEUS
    isDefault: true
    jsonData:
      # The scrape interval, from which Grafana works out $__rate_interval.
      timeInterval: 2s
