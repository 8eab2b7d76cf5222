"""What `decay` found, in tables and sentences."""

from typing import Any

from driftsim.simulator.analysis.paired import GENERATOR, MEASURES, Ratio
from driftsim.simulator.terminal import number, paragraphs, table
from driftsim.streams.timeline import Timeline, Width

UNITS = {"y": "year", "mo": "month", "w": "week", "d": "day", "h": "hour", "min": "minute", "s": "second"}
WORTHWHILE = 0.02
"""A smaller gain is not worth a schedule, and may be one training's luck, which pairing cannot see."""
Found = dict[str, Any]


def duration(windows: int, timeline: Timeline) -> str:
    """
    >>> duration(13, Timeline.starting(0, "1w")), duration(4, Timeline.starting(0, "6h"))
    ('13 weeks', '1 day')
    """
    text = str(Width(timeline.width.size * windows, timeline.width.kind))
    count = text.rstrip("".join(UNITS))
    unit = UNITS.get(text[len(count) :], "year" if timeline.axis == "years" else "step")
    return f"{count} {unit}{'s' * (count != '1')}"


def policy_name(policy: str | int, timeline: Timeline) -> str:
    return policy if isinstance(policy, str) else f"every {duration(policy, timeline)}"


def title(model: Found) -> str:
    name = {GENERATOR: "The generator", "lemd": "LEMD"}.get(model["model"], model["model"])
    return f"{name} ({MEASURES[model['measure']]})"


def policy_table(model: Found, timeline: Timeline) -> tuple[list[str], list[list[str]]]:
    header = ["retrainings", "error", "gain"]
    sides = ["uncorrected", *["corrected"] * (model["corrector"] != "none")]
    never = model["policies"][0]["uncorrected"]["error"]

    def cells(figures: Found) -> list[str]:
        gain = 1 - figures["error"] / never if never else None
        return [str(figures["retrainings"]), number(figures["error"], ".4g"), number(gain, "z.1%")]

    rows = [
        [policy_name(row["policy"], timeline), *(cell for side in sides for cell in cells(row[side]))]
        for row in model["policies"]
    ]
    corrected = ["retrainings", f"with {model['corrector']}", "gain"] * (len(sides) - 1)
    return ["retrain", *header, *corrected], rows


def sentences(found: Found) -> list[str]:
    timeline = Timeline.from_json(found["timeline"])
    said = [_sentence(model, timeline) for model in found["models"]]
    return said or ["Too few windows were scored to tell how any model ages: try another --every."]


def _gain(ratio: Found) -> str:
    if ratio["value"] is None:
        return "gains nothing"
    size = f"{'gains' if ratio['value'] < 1.005 else 'loses'} {abs(1 - ratio['value']):.0%}"
    return size + (" (within chance)" if Ratio(**ratio).finding in ("tied", "unknown") else "")


def _sentence(model: Found, timeline: Timeline) -> str:
    periods = [row for row in model["policies"] if isinstance(row["policy"], int)]
    best, corrector = min(periods, key=lambda row: row["uncorrected"]["error"]), model["corrector"]
    said = f"{title(model)}: retraining {policy_name(best['policy'], timeline)} "
    said += _gain(best["uncorrected"]["over_never"])
    said += (
        "; no corrector gains anything."
        if corrector == "none"
        else f"; {corrector} {_gain(model['correction'])}."
    )
    worthwhile = [
        row
        for row in periods
        if (ratio := Ratio(**row["corrected"]["over_never"])).finding == "better"
        and (ratio.value or 1) <= 1 - WORTHWHILE
    ]
    beside = "" if corrector == "none" else f" on top of {corrector}"
    if not worthwhile:
        return f"{said} No schedule is shown to pay{beside}."
    # The longest period that has most of the best one's gain, since each retraining costs something.
    most = max(1 - row["corrected"]["over_never"]["value"] for row in worthwhile)
    chosen = [row for row in worthwhile if 1 - row["corrected"]["over_never"]["value"] >= 0.8 * most][-1]
    when, gain = policy_name(chosen["policy"], timeline), _gain(chosen["corrected"]["over_never"])
    said += f" Retrain {when}, which {gain}{beside}"
    if model["model"] not in (GENERATOR, "lemd"):
        return f"{said}."
    spec = f"retrain(every={chosen['policy']})" + f"+{corrector}" * (
        corrector != "none" and "tta" not in corrector
    )
    return f"{said}: --{'link-' * (model['model'] == 'lemd')}corrector '{spec}'."


def decay_text(found: Found) -> str:
    timeline = Timeline.from_json(found["timeline"])
    tables = [f"{title(model)}\n{table(*policy_table(model, timeline))}" for model in found["models"]]
    failures = [f"{name} is left out: {why}" for name, why in found["failures"].items()]
    return "\n\n".join([*tables, paragraphs([*failures, *found["verdict"]])])
