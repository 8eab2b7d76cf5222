"""The counters. They are part of a deployment's checkpoint, so a restart does not reset them."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from driftsim.simulator.metrics.catalogue import Readings, Series, series

ERRORS = ("marginal_error", "squared_error", "kl", "joint_error")
RECENT = 10

Figures = Mapping[str, Any]


class Totals:
    """Sums over windows. As counters they lose nothing when many windows pass between two scrapes."""

    def __init__(self) -> None:
        self.windows = 0
        self.readings: Readings = {series("windows_total"): 0, series("drift_alarms_total"): 0}
        self._recent: dict[Series, deque[float]] = {}

    @staticmethod
    def at_zero(correctors: Iterable[str]) -> Readings:
        """The counters that must show before the first window."""
        totals = Totals()
        for name in correctors:
            totals._add("corrector", dict.fromkeys(ERRORS), corrector=name)
        return totals.readings

    def window(self, rows: Mapping[str, Sequence[Figures]]) -> None:
        """A scored window's rows, by table."""
        self.windows += 1
        self.readings[series("windows_total")] = self.windows
        self.readings[series("drift_alarms_total")] += any(row["alarm"] for row in rows.get("windows", ()))
        for row in rows.get("windows", ()):
            self._add("corrector", {key: row[key] for key in ERRORS}, corrector=row["corrector"])
        for row in rows.get("predictions", ()):
            if row["task"] == "nodes":
                self._add("node", {"accuracy": row["accuracy"]}, predictor=row["predictor"])
                continue
            for kind in ("random", "historical"):
                figures = {key: row[f"{key}_{kind}"] for key in ("auc", "ap")}
                labels = {"task": row["task"], "predictor": row["predictor"], "negatives": kind}
                self._add("link", figures, **labels)
                if figures["auc"] is not None:
                    key = series("link_recent_auc", **labels)
                    self._recent.setdefault(key, deque(maxlen=RECENT)).append(figures["auc"])
                    self.readings[key] = fmean(self._recent[key])

    def _add(self, subject: str, figures: Figures, **labels: str) -> None:
        """Undefined figures add nothing, but start their counters at 0."""
        scored = None not in figures.values()
        for name, value in {**figures, "windows": 1}.items():
            key = series(f"{subject}_{name}_total", **labels)
            self.readings[key] = self.readings.get(key, 0) + (value if scored else 0)
