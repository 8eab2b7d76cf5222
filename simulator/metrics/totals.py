"""The counters. They are part of a deployment's checkpoint, so a restart does not reset them."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from driftsim.simulator.metrics.catalogue import Figures, Readings, Series, series

ERRORS = ("marginal_error", "squared_error", "kl", "joint_error")
BRIER = ("brier", "brier_marginals")
LINK_SUMS = ("links", "expected", "loss", "count_gap", "reciprocal_rank", "ranked")
NEGATIVES = ("random", "historical")
SIZES = ("events", "edges", "nodes")
RECENT = 10


class Totals:
    """Sums over windows. As counters they lose nothing when many windows pass between two scrapes."""

    def __init__(self) -> None:
        self.windows = 0
        self.readings: Readings = {series("windows_total"): 0, series("drift_alarms_total"): 0}
        self._recent: dict[Series, deque[float]] = {}

    def window(self, rows: Mapping[str, Sequence[Figures]]) -> None:
        """A scored window's rows, by table. A run of format 1 lacks some tables and columns."""
        self.windows += 1
        self.readings[series("windows_total")] = self.windows
        own = rows["signals"][-1:] if rows.get("signals") else rows.get("windows", ())[:1]
        self.readings[series("drift_alarms_total")] += sum(row.get("alarm") or 0 for row in own)
        for row in rows.get("signals", ())[-1:]:
            self.readings |= {series("stream_size", of=k): row[k] for k in SIZES if row.get(k) is not None}
        for row in rows.get("windows", ()):
            figures = {key: row[key] for key in ERRORS + BRIER if key in row}
            self._add("corrector", figures, corrector=row["corrector"])
        for row in rows.get("predictions", ()):
            self._prediction(row)
        for row in rows.get("link_windows", ()):
            ranked = row["links"] * (row["mrr"] is not None)
            sums = (row["links"], row["expected"], row["loss"], abs(row["expected"] - row["links"]))
            figures = dict(zip(LINK_SUMS, (*sums, (row["mrr"] or 0) * ranked, ranked), strict=True))
            self._add("link_corrector", figures, predictor=row["predictor"], corrector=row["corrector"])

    def _prediction(self, row: Figures) -> None:
        if row["task"] == "nodes":
            self._add("node", {"accuracy": row.get("accuracy")}, predictor=row["predictor"])
            return
        labels = {"task": row["task"], "predictor": row["predictor"]}
        self._lately(series("link_recent_mrr", **labels), row.get("mrr"))
        for kind in NEGATIVES:
            figures = {key: row.get(f"{key}_{kind}") for key in ("auc", "ap")}
            self._add("link", figures, **labels, negatives=kind)
            self._lately(series("link_recent_auc", **labels, negatives=kind), figures["auc"])

    def _lately(self, key: Series, value: float | None) -> None:
        if value is not None:
            self._recent.setdefault(key, deque(maxlen=RECENT)).append(value)
            self.readings[key] = fmean(self._recent[key])

    def _add(self, subject: str, figures: Figures, **labels: str) -> None:
        """Undefined figures add nothing, but start their counters at 0."""
        scored = None not in figures.values()
        for name, value in {**figures, "windows": 1}.items():
            key = series(f"{subject}_{name}_total", **labels)
            self.readings[key] = self.readings.get(key, 0) + (value if scored else 0)


def at_zero(summary: Figures, link_correctors: Mapping[str, Iterable[str]]) -> Readings:
    """Every counter before its first window, or `rate` would miss that window."""
    totals = Totals()
    for name, figures in summary["correctors"].items():
        totals._add(
            "corrector", dict.fromkeys(key for key in ERRORS + BRIER if key in figures), corrector=name
        )
    for task in ("links", "held_out_links", "nodes"):
        for name in summary.get(task, ()):
            totals._prediction({"task": task, "predictor": name})
    for predictor, names in link_correctors.items():
        for name in names:
            totals._add("link_corrector", dict.fromkeys(LINK_SUMS), predictor=predictor, corrector=name)
    return totals.readings
