"""How each deployed model has fared, in words."""

from driftsim.simulator.analysis.verdict.stream import Summary, on

BASELINES = ("edgebank", "decayed_count")
CHANCE = 0.55
"""An AUC up to this is no better than guessing."""
CLEARLY = 0.97
LOW_COVERAGE = 0.7


def called(name: str) -> str:
    return "LEMD" if name == "lemd" else name


def generator(summary: Summary) -> list[str]:
    if not summary["windows"]:
        return ["The generator was not scored: no window had a recently active node. Try a larger --every."]
    said = [" ".join(filter(None, [_error(summary), _floor(summary), _skill(summary)]))]
    if (coverage := summary.get("coverage")) is not None and coverage < LOW_COVERAGE:
        said.append(
            f"The generator's figures cover only {coverage:.0%} of the edge ends. The rest are at nodes with "
            "no recent past, or with more contacts than --nodes has room for."
        )
    if summary["unscored"] > 0.1 * summary["windows"]:
        said.append(
            f"{summary['unscored']} windows with events had no recently active node, so the generator was "
            "not scored on them: try a larger --every."
        )
    return said


def _error(summary: Summary) -> str:
    if not (drift := summary["drift"]):
        return "The generator's error cannot be compared across the split: one side has none."
    said = f"The generator's mean error is {drift['ratio']:.2f} times what it was just before the split"
    if fall := summary["collapses"]["generator"]:
        worst, lately = (fall[key] / fall["usual"] for key in ("worst", "lately"))
        rise = f"It rose {worst:.1f}-fold {on(summary, fall['at'])}"
        return f"{said}. {rise}, and is lately {lately:.1f} times its usual level."
    if drift["low"] is None:
        return f"{said}, on too few windows to be sure."
    if drift["low"] <= 1 <= drift["high"] or summary["change"]["status"] == "steady":
        return f"{said}, which is within its ordinary swings."
    return f"{said} (99% range {drift['low']:.2f} to {drift['high']:.2f})."


def _floor(summary: Summary) -> str:
    bound, none = summary["bound"], summary["correctors"]["none"]["squared_error"]
    if not (bound["variance"] and none):
        return ""
    share = min(1.0, bound["variance"] / none)
    said = f"An estimated {share:.0%} of its squared error cannot be predicted from the past"
    if alone := summary["bound_without_covariates"]:
        return f"{said} and the covariates ({min(1.0, alone['variance'] / none):.0%} without them)."
    return f"{said}, and so cannot be corrected."


def _skill(summary: Summary) -> str:
    if not (skill := summary.get("skill")) or skill["adds"] is None:
        return ""
    scores = f"Brier score {skill['brier']:.3g} against {skill['brier_marginals']:.3g}"
    if skill["adds"]:
        return f"Node by node, it is {skill['gain']:.0%} better than the marginals alone."
    verb = "is worse than" if skill["high"] < 0 else "adds nothing over"
    return f"Warning: node by node, it {verb} the marginals alone, which treat all nodes alike ({scores})."


def links(summary: Summary) -> list[str]:
    predictors = {name: own for name, own in summary["links"].items() if name not in BASELINES}
    return [
        _predictor(summary, name, own)
        for name, own in predictors.items()
        if own.get("mrr") is not None and not own.get("leak_suspected")
    ]


def _predictor(summary: Summary, name: str, own: Summary) -> str:
    baseline, fall = (
        summary["links"].get("decayed_count", {}).get("mrr"),
        summary["collapses"]["links"].get(name),
    )
    guessing = own["auc_random"] is not None and own["auc_random"] <= CHANCE
    worse = baseline is not None and own["mrr"] < min(CLEARLY * baseline, baseline - 0.01)
    said = f"Warning: {called(name)}" if fall or guessing or worse else called(name)
    if fall:
        back = fall["usual"] - fall["lately"] < (fall["usual"] - fall["worst"]) / 4
        said += (
            f" collapsed {on(summary, fall['at'])}: its AUC fell from {fall['usual']:.2f} to "
            f"{fall['worst']:.2f}, and {'has come back to' if back else 'is lately'} {fall['lately']:.2f}. "
            "Over the whole run it"
        )
    if guessing:
        said += f" is no better than guessing (AUC {own['auc_random']:.2f}), and"
    said += f" ranks true partners with an MRR of {own['mrr']:.2f}"
    if baseline is not None:
        said += f", {'worse than' if worse else 'against'} {baseline:.2f} for a decayed count of past events"
    if own["count_error"] is not None:
        said += f", and its count of links is off by {own['count_error']:.0%}"
    return f"{said}."
