"""Which plug-ins seem to see ahead, and which failed."""

from collections.abc import Iterator

from driftsim.simulator.analysis.verdict.costs import BASELINES, called
from driftsim.simulator.analysis.verdict.stream import Summary


def sentences(summary: Summary) -> list[str]:
    leaks = [*_leaking_correctors(summary), *_leaking_predictors(summary)]
    failed = [f"Warning: {name} failed at {failure}" for name, failure in summary["failures"].items()]
    scored = summary["windows"] or summary["links"].keys() - BASELINES
    return [*(leaks or ["No corrector or predictor shows a sign of seeing ahead."] * bool(scored)), *failed]


def _leaking_correctors(summary: Summary) -> Iterator[str]:
    correctors = dict(summary["correctors"])
    for predictor, own in summary["links"].items():
        correctors |= {
            f"{name} on {called(predictor)}": each for name, each in own.get("correctors", {}).items()
        }
    for name, figures in correctors.items():
        if figures.get("leak_suspected"):
            yield (
                f"Warning: {name} is suspected of a leak, and is left out of the ranking. It foresees "
                f"{figures['foresight']:.0%} of what the past does not predict."
            )


def _leaking_predictors(summary: Summary) -> Iterator[str]:
    for name, own in summary["links"].items():
        if own.get("leak_suspected"):
            yield f"Warning: {called(name)} is suspected of a leak, so do not trust its scores."
