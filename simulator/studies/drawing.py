"""The charts and tables of the first paper's experiments."""

from collections.abc import Callable
from typing import Any

import numpy as np

from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import Chart, Series
from driftsim.simulator.report.pages import BLUE, GREY, RED
from driftsim.simulator.studies import findings as found
from driftsim.simulator.studies.figures import Drawn, Table, chart, level, lines
from driftsim.simulator.studies.findings import Curve
from driftsim.simulator.studies.judging import Cells
from driftsim.simulator.studies.plan import FAMILIES, SPLITS, Plan
from driftsim.simulator.terminal import number

LOSSES = {"training": ("training", GREY), "source": ("source, held out", BLUE), "target": ("target", RED)}
PAPER_ERRORS = {"anchor": 0.088, "tta": 0.097, "tta+anchor": 0.098, "auto": np.nan, "oracle": 0.047}
PAPER_UNCORRECTED = 0.102


def draw(experiment: str, cells: Cells, plan: Plan) -> Drawn:
    drawers = {
        "training": _training,
        "sampling": _sampling,
        "correction": _correction,
        "increments": _increments,
    }
    return drawers[experiment](cells, plan) if found.by_condition(cells) else ([], [])


def _beside(stream: dict[str, Any], control: dict[str, Any]) -> dict[str, Any]:
    """Each condition, followed by its control."""
    both: dict[str, Any] = {}
    for name, own in stream.items():
        both |= {name: own} | ({f"{name}: control": control[name]} if name in control else {})
    return both


def _training(cells: Cells, plan: Plan) -> Drawn:
    charts, rows = [], []
    for family in FAMILIES:
        stream, control = (found.curves(cells, plan, family, c) for c in (False, True))
        for name, curve in _beside(stream, control).items():
            if family == "masked" and name.partition(":")[0] in SPLITS:
                charts += [_losses(name.capitalize(), curve), _trade(name.capitalize(), curve)]
            fits = [curve.power_law(*pair) for pair in (("training",), ("training", "source"), ("source",))]
            ratio = found.quotient(curve.mean("target")[-1], curve.mean("source")[-1])
            rows.append(
                [
                    name if family == "masked" else f"{family}, {name}",
                    f"{curve.tokens:,}",
                    *(f"{number(exponent, '+.2f')} ({number(fit, '.2f')})" for exponent, _, fit in fits),
                    number(np.nan if "control" in name else curve.drift_share, "z.0%"),
                    number(ratio, ".2f"),
                ]
            )
    header = ["Split", "Tokens", "Target on training", "Source on training", "Target on source"]
    title = (
        f"Exponents (R²) of one loss on another, from step {plan.fitted_from:,} to {plan.checkpoints[-1]:,}"
    )
    return charts, [Table(title, [*header, "Share that is drift", "Target over source"], rows)]


def _losses(name: str, curve: Curve) -> Chart:
    series = [
        Series(label, colour, curve.steps, curve.mean(key), (seeds.min(0), seeds.max(0)), "dots")
        for key, (label, colour) in LOSSES.items()
        for seeds in [curve.seeds[key]]
    ]
    return chart(
        f"{name}: loss in nats", Axis.marked(curve.steps.tolist(), "gradient steps", log=True), series
    )


def _trade(name: str, curve: Curve) -> Chart:
    training, series = curve.mean("training"), []
    ends = np.array([training[curve.fitted].min(), training[curve.fitted].max()])
    for key in ("target", "source"):
        (label, colour), (exponent, factor, _) = LOSSES[key], curve.power_law("training", key)
        series += [
            Series(label, colour, training, curve.mean(key), style="scatter"),
            Series(
                f"exponent {number(exponent, '+.2f')}", colour, ends, factor * ends**exponent, style="dashed"
            ),
        ]
    x, y = (
        Axis.logarithmic(training, "training loss"),
        Axis.logarithmic([curve.mean("source"), curve.mean("target")]),
    )
    return Chart(f"{name}: against training loss, on log scales", x, y, series)


def _sampling(cells: Cells, plan: Plan) -> Drawn:
    stream, control = (found.by_condition(cells, c) for c in (False, True))
    x, charts = Axis.marked(plan.sampling_steps, "sampling steps", log=True), []
    for title, results in (
        ("Target marginal error, against that of one step", stream),
        ("The controls", control),
    ):
        errors = {name: own["marginal_error"] for name, own in results.items()}
        changes = {name: [found.quotient(error, own[0]) - 1 for error in own] for name, own in errors.items()}
        allowed = Series("within 6%", "currentColor", [x.low, x.high], 0, (-0.06, 0.06), "dashed")
        charts.append(chart(title, x, [*lines(x, changes), allowed], "+.0%"))
    rows = [
        [
            name,
            *(f"{errors['floors'][tokens]:.4f}" for tokens in found.TOKENS),
            *(number(found.floor_ratio(errors, against), ".1f") for against in ("training", "source")),
            number(found.spread(errors), ".0%"),
        ]
        for name, errors in _beside(stream, control).items()
    ]
    header = ["Split", "Training", "Source", "Target", "Over training", "Over source", "Spread over steps"]
    return charts, [Table("Error floors, as in the paper's table 1", header, rows)]


def _correction(cells: Cells, plan: Plan) -> Drawn:
    stream, control = (found.by_condition(cells, c) for c in (False, True))

    def against(title: str, x: Axis, paper: float, values: Callable[[Any], list[float]]) -> Chart:
        both = ({name: values(replay) for name, replay in own.items()} for own in (stream, control))
        return chart(title, x, [*lines(x, *both), level(x, paper, "paper")], ".0%")

    oracles = ["none", *(f"oracle {strength}" for strength in plan.strengths), "oracle"]
    charts = [
        against(
            "Marginal error removed",
            Axis.marked([0, *plan.strengths, 1], "strength of the oracle, which sees the present"),
            0.6,
            lambda replay: [1 - found.relative(replay, oracle) for oracle in oracles],
        ),
        against(
            "The anchor's share of that gain",
            Axis.marked(plan.histories, "windows of history, k", log=True),
            0.057,
            lambda replay: [found.share(replay, f"anchor {k}") for k in plan.histories],
        ),
    ]
    rows = [["paper", "-", *(number(error / PAPER_UNCORRECTED, ".2f") for error in PAPER_ERRORS.values())]]
    rows += [
        [name, str(own["windows"]), *(number(found.relative(own, other), ".2f") for other in PAPER_ERRORS)]
        for name, own in _beside(stream, control).items()
    ]
    header = ["Split", "Windows", *list(PAPER_ERRORS)[:-1], "oracle (sees the present)"]
    return charts, [Table("Marginal error over that of no correction", header, rows)]


def _increments(cells: Cells, plan: Plan) -> Drawn:
    sizes = {name: result["rows"] for name, result in found.by_condition(cells).items() if result["rows"]}
    if not sizes:
        return [], []
    first, rows = next(iter(sizes.items()))
    x = Axis.marked([row["count"] for row in rows], "stretches, T", log=True)
    columns = {
        "autocorrelation": "Autocorrelation of increments",
        "sign_persistence": "Sign persistence",
        "ratio": "Error of extrapolation over persistence",
        "target_ratio": "The same, in the target period",
    }
    charts = []
    for key in ("autocorrelation", "ratio"):
        stream = lines(x, {name: [row["stream"][key] for row in own] for name, own in sizes.items()})
        counts, control = [row["count"] for row in rows], [row["control"][key] for row in rows]
        charts.append(
            chart(columns[key], x, [*stream, Series("control", GREY, counts, control, style="dashed")])
        )
    body = [
        [
            str(row["count"]),
            *(f"{number(row['stream'][k], '.2f')} ({number(row['control'][k], '.2f')})" for k in columns),
        ]
        for row in rows
    ]
    return charts, [Table(f"{first}, with the control in brackets", ["T", *columns.values()], body)]
