"""Which corrector to ship with each model, and why."""

from collections.abc import Callable

from driftsim.simulator.analysis.verdict.stream import Summary, listed

RANKINGS = {"corrector": "ranking", "link_corrector": "link_ranking"}


def choice(ranking: Summary | None) -> str | None:
    """The clear winner. Among equals it is `auto`, which is what a deployment takes, and then `none`."""
    if not ranking:
        return None
    equals = [ranking["best"], *ranking["tied"]]
    return ranking["recommended"] or next((name for name in ("auto", "none") if name in equals), equals[0])


def choices(summary: Summary) -> dict[str, str]:
    """By `Deployment`'s argument, for the models that were scored."""
    return {argument: name for argument, key in RANKINGS.items() if (name := choice(summary.get(key)))}


def sentences(summary: Summary) -> list[str]:
    def generator_gain(name: str) -> str:
        own, none = (summary["correctors"][each]["squared_error"] for each in (name, "none"))
        return f"it has {_less(own, none)} squared error than no correction"

    def link_gain(name: str) -> str:
        own, none = (summary["links"]["lemd"]["correctors"][each] for each in (name, "none"))
        return (
            f"it has {_less(own['log_loss'], none['log_loss'])} log loss than no correction, and its "
            f"count of links is then off by {own['count_error']:.0%}"
        )

    models = ("the generator", "ranking", generator_gain), ("LEMD", "link_ranking", link_gain)
    return [_advice(model, summary[key], gain) for model, key, gain in models if summary.get(key)]


def _less(own: float, none: float) -> str:
    share = 1 - own / none if none else 0.0
    return f"{abs(share):.{0 if abs(share) >= 0.02 else 1}%} {'less' if share >= 0 else 'more'}"


def _advice(model: str, ranking: Summary, gain: Callable[[str], str]) -> str:
    name = choice(ranking) or "none"
    if name == "none":
        return f"Ship {model} uncorrected: no corrector that was ranked clearly helps it."
    equals = [each for each in (ranking["best"], *ranking["tied"]) if each != name]
    if "none" in equals:
        return f"Ship {model} with {name}, the default, though its gain may be chance: {gain(name)}."
    said = f"Ship {model} with {name}: {gain(name)}."
    return f"{said} It cannot be told apart from {listed(equals)}." if equals else said
