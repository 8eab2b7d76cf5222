"""The second paper's claims about LEMD's parts, and ours about what to do where they fall short."""

from driftsim.simulator.studies.judging import OURS, SECOND, Cells, Claim, Outcome, Words
from driftsim.simulator.studies.lemd.findings import Recovery, Trials, recoveries, trials
from driftsim.simulator.studies.lemd.plan import PLAIN, WHOLE, WITHOUT, LemdPlan, ours, setting

LEAST_GAIN = 0.002
"""Pairing makes the intervals so narrow that a gain of no use could otherwise pass."""
PAIRED = f"a paired gain of at least {LEAST_GAIN}, with its 95% interval above 0"
PARTS = {
    "invariance": "The invariance loss",
    "correlation": "The correlation loss",
    "evolution": "Letting the gate evolve",
    "extrapolation": "Extrapolating messages",
}
WON_BACK = 0.8


def judge(cells: dict[str, Cells], plan: LemdPlan) -> list[Claim]:
    compared = [name for name in ("spurious", "categories", "classes") if name in cells]
    conditions = trials([cell for name in compared for cell in cells[name]])

    def claim(whose: str, words: Words, variant: str, *rivals: str) -> Claim:
        tried = {name: own for name, own in conditions.items() if {variant, *rivals} <= set(own.variants)}
        outcomes = {name: _gains(own, variant, rivals) for name, own in tried.items()}
        return Claim.of(whose, compared[0], words, outcomes)

    claims = []
    if compared:
        words = (
            "Under shift, LEMD beats plain training of its network",
            "up to 7.7% over other models",
            PAIRED,
        )
        claims.append(claim(SECOND, words, WHOLE, PLAIN))
        for part, name in PARTS.items():
            claims.append(
                claim(SECOND, (f"{name} helps", "a drop without it", "the same"), WHOLE, WITHOUT[part])
            )
        for loss, paper in (("invariance", "0.001"), ("correlation", "0.0001")):
            largest = max(plan.weights)
            test = f"the same, over both 0 and {largest:g}"
            words = f"A moderate {loss} weight is best", f"best at {paper}", test
            claims.append(claim(SECOND, words, WHOLE, WITHOUT[loss], setting(f"lemd_{loss}", largest)))
        fewest, most = min(plan.counterfactuals), max(plan.counterfactuals)
        words = (
            "More counterfactuals help",
            "a gain that levels off",
            f"the same, for K = {most} over {fewest}",
        )
        claims.append(claim(SECOND, words, *(setting("lemd_counterfactuals", k) for k in (most, fewest))))
        for weight in plan.steadying:
            words = (
                f"A penalty of {weight:g} on the risk's variance over windows beats plain training",
                "",
                PAIRED,
            )
            claims.append(claim(OURS, words, ours(weight), PLAIN))
    return claims + (_recovery(recoveries(cells["recovery"])) if "recovery" in cells else [])


def _gains(own: Trials, variant: str, rivals: tuple[str, ...]) -> Outcome:
    gains = [own.gain(variant, rival) for rival in rivals]
    passes = all(gain.mean >= LEAST_GAIN and gain.mean > gain.reach for gain in gains)
    return " and ".join(gain.written() for gain in gains), passes


def _recovery(kinds: dict[str, Recovery]) -> list[Claim]:
    won, level, named = {}, {}, {}
    for name, own in kinds.items():
        won[name] = f"{own.won_back('tta'):z.0%}", own.won_back("tta") >= WON_BACK
        gap = float((own.last("tta") - own.last("blind")).mean())
        level[name] = f"{gap:+z.3f}", gap > -LEAST_GAIN
        named[name] = f"{own.named} of {own.seeds} seeds", own.named == own.seeds
    claims = [
        (
            "TTA wins back the AUC that a feature's flip costs",
            f"at least {WON_BACK:.0%}, in windows 8 to 10",
            won,
        ),
        (
            "With TTA, LEMD does as well as if it never had the feature",
            f"less than {LEAST_GAIN} behind",
            level,
        ),
        ("The verdict names the flip", "on every seed, and on none without the flip", named),
    ]
    return [Claim.of(OURS, "recovery", (statement, "", test), own) for statement, test, own in claims]
