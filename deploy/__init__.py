"""Configuration for mosquitto, Prometheus and Grafana."""
