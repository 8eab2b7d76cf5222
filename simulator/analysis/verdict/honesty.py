"""Which plug-ins seem to see ahead, and which failed."""

from collections.abc import Iterator

from driftsim.simulator.analysis.verdict.costs import BASELINES, called
from driftsim.simulator.analysis.verdict.stream import Summary

NOTABLE = 0.25


def sentences(summary: Summary) -> list[str]:
    leaks = [*_leaking_correctors(summary), *_leaking_predictors(summary)]
    failed = [f"Warning: {name} failed at {failure}" for name, failure in summary["failures"].items()]
    scored = summary["windows"] or summary["links"].keys() - BASELINES
    honest = [
        f"{name} foresees {own['foresight']:.0%} of what the estimate of the bound cannot. It is honest, so "
        "more of the error can be corrected than that estimate says."
        for name, own in summary["correctors"].items()
        if (own["foresight"] or 0) > NOTABLE and not (own["leak_suspected"] or own["sees_present"])
    ]
    return [
        *(leaks or ["No corrector or predictor shows a sign of seeing ahead."] * bool(scored)),
        *honest,
        *failed,
    ]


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
                f"{figures['foresight']:.0%} of what the past does not predict, and still sees ahead when it "
                "is shown a false past, so it reads the answers or side information from elsewhere."
            )


def _leaking_predictors(summary: Summary) -> Iterator[str]:
    for name, own in summary["links"].items():
        if own.get("leak_suspected"):
            yield f"Warning: {called(name)} is suspected of a leak, so do not trust its scores."
