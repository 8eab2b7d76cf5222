"""Prometheus metrics: served while a run goes on, or written out from its folder."""

from driftsim.simulator.metrics.server import metrics_server

__all__ = ["metrics_server"]
