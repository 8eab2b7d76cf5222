"""Drift alarms on the uncorrected generator's error."""

import math

from river import drift, stats

# Tuned on synthetic streams; `benchmarks/bound.py` measures delay and false alarms.
SLACK, THRESHOLD, CLIP = 0.5, 7.0, 3.0
FEWEST_WINDOWS = 8


class DriftAlarm:
    """A Page-Hinkley test for a rise in log error, in units of the spread seen since the last alarm."""

    caches = ("_detector", "_seen")

    def __init__(self) -> None:
        self._restart()

    def _restart(self) -> None:
        self._detector = drift.PageHinkley(FEWEST_WINDOWS, SLACK, THRESHOLD, alpha=1.0, mode="up")
        self._seen = stats.Var()
        self._errors: list[float] = []

    def after_restore(self) -> None:
        errors = self._errors
        self._restart()
        for error in errors:
            self.update(error)

    def update(self, error: float) -> bool:
        self._errors.append(error)
        value = math.log(max(error, 1e-12))
        mean, spread = self._seen.mean.get(), self._seen.get() ** 0.5
        ready = self._seen.n >= FEWEST_WINDOWS and spread > 0
        # Clipped, so that one odd window cannot raise an alarm.
        score = max(-CLIP, min(CLIP, (value - mean) / spread)) if ready else 0.0
        self._seen.update(mean + score * spread if ready else value)
        self._detector.update(score)
        alarm = self._detector.drift_detected
        if alarm:
            self._restart()
        return alarm
