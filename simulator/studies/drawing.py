"""A study's charts and tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import Chart, Series
from driftsim.simulator.report.pages import BLUE, CYAN, GREEN, GREY, ORANGE, PINK, PURPLE, RED
from driftsim.simulator.studies import findings as found
from driftsim.simulator.studies.findings import Cells, Curve
from driftsim.simulator.studies.plan import FAMILIES, Plan
from driftsim.simulator.terminal import number

CONDITIONS = (BLUE, ORANGE, GREEN, PURPLE, PINK, CYAN)
LOSSES = {"training": ("training", GREY), "source": ("source, held out", BLUE), "target": ("target", RED)}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


Drawn = tuple[list[Chart], list[Table]]


def draw(experiment: str, cells: Cells, plan: Plan) -> Drawn:
    drawers = {
        "training": _training,
        "sampling": _sampling,
        "correction": _correction,
        "increments": _increments,
    }
    return drawers[experiment](cells, plan) if cells else ([], [])


def _lines(title: str, x: Axis, lines: dict[str, Any], *extra: Series, style: str = "") -> Chart:
    """A line over the ticks of `x` for each condition, on a scale that includes zero."""
    settings = [value for value, _ in x.ticks]
    series = [
        Series(name, colour, settings, values, style="dots")
        for (name, values), colour in zip(lines.items(), CONDITIONS, strict=False)
    ]
    reaches = [edge for line in (*series, *extra) for edge in line.band or [line.y]]
    values = np.concatenate([np.array(edge, float, ndmin=1) for edge in reaches])
    return Chart(title, x, Axis.linear([0, *values], style=style), [*series, *extra])


def _paper(x: Axis, value: float, name: str) -> Series:
    return Series(name, "currentColor", [x.low, x.high], value, style="dashed")


def _training(cells: Cells, plan: Plan) -> Drawn:
    charts, rows, turns = [], [], []
    for family in FAMILIES:
        for order, curve in found.curves(cells, plan, family).items():
            charts += [_losses(f"{family.capitalize()}, {order}", curve), _trade(curve)]
            changes = [f"{curve.change(tokens) - 1:+.0%}" for tokens in LOSSES]
            since = [f"{curve.after_least(tokens) - 1:+.0%}" for tokens in LOSSES]
            turns.append([f"{family}, {order}", f"{curve.best_step:,}", *since])
            fits = [curve.power_law(against) for against in ("source", "training")]
            rows.append([f"{family}, {order}", *changes, *(f"{e:+.2f} ({fit:.2f})" for e, _, fit in fits)])
    title = "Change in loss from step {:,} to {:,}".format(*plan.fitted)
    late = f"Change from the step with the least target loss to step {max(plan.checkpoints):,}"
    losses = ["Training", "Source", "Target"]
    return charts, [
        Table(title, ["Generator", *losses, "Exponent (R²)", "Against training loss"], rows),
        Table(late, ["Generator", "From step", *losses], turns),
    ]


def _losses(name: str, curve: Curve) -> Chart:
    series = [
        Series(label, colour, curve.steps, curve.mean(key), (seeds.min(0), seeds.max(0)), "dots")
        for key, (label, colour) in LOSSES.items()
        for seeds in [curve.seeds[key]]
    ]
    x = Axis.marked(curve.steps.tolist(), "gradient steps", log=True)
    return Chart(f"{name}: loss in nats", x, Axis.linear(list(curve.seeds.values())), series)


def _trade(curve: Curve) -> Chart:
    source, target = curve.seeds["source"], curve.seeds["target"]
    fitted, (exponent, factor, _) = curve.mean("source")[curve.fitted], curve.power_law()
    ends = np.array([fitted.min(), fitted.max()])
    series = [
        Series("each seed", RED, source.ravel(), target.ravel(), style="scatter faint"),
        Series("their mean", RED, curve.mean("source"), curve.mean("target"), style="dots"),
        Series(
            f"fit, exponent {exponent:+.2f}", "currentColor", ends, factor * ends**exponent, style="dashed"
        ),
    ]
    x = Axis.logarithmic(source, "held-out source loss")
    return Chart("Target against source loss, on log scales", x, Axis.logarithmic(target), series)


def _sampling(cells: Cells, plan: Plan) -> Drawn:
    sizes, x = found.by_size(cells), Axis.marked(plan.sampling_steps, "sampling steps", log=True)

    def over(errors: list[float], others: list[float]) -> list[float]:
        return list(map(found.quotient, errors, others))

    marginal = {name: errors["target"]["marginal_error"] for name, errors in sizes.items()}
    changes = {name: np.subtract(over(e, [e[0]] * len(e)), 1) for name, e in marginal.items()}
    ratios = {name: over(e["target"]["joint_error"], e["source"]["joint_error"]) for name, e in sizes.items()}
    allowed = Series("within 6%", "currentColor", [x.low, x.high], 0, (-0.06, 0.06), "dashed")
    charts = [
        _lines("Target marginal error, against that of one step", x, changes, allowed, style="+.0%"),
        _lines("Joint error, target over source", x, ratios, _paper(x, 2.2, "the paper's least")),
    ]
    rows = [
        [
            name,
            *(f"{errors[period]['joint_error'][-1]:.4f}" for period in ("source", "target")),
            f"{found.floor_ratio(errors):.1f}".replace("nan", "-"),
            f"{found.spread(errors):.0%}".replace("nan%", "-"),
        ]
        for name, errors in sizes.items()
    ]
    header = ["Tokens", "Source floor", "Target floor", "Ratio", "Spread over steps"]
    return charts, [Table("As the paper's table 1", header, rows)]


def _correction(cells: Cells, plan: Plan) -> Drawn:
    arms, oracles = found.arms(cells), ["none", *(f"oracle {s}" for s in plan.strengths), "oracle"]
    strength = Axis.marked([0, *plan.strengths, 1], "strength of the oracle, which sees the present")
    history = Axis.marked(plan.histories, "windows of history, k", log=True)
    removed = {name: [1 - found.relative(arm, oracle) for oracle in oracles] for name, arm in arms.items()}
    shares = {name: [found.share(arm, f"anchor {k}") for k in plan.histories] for name, arm in arms.items()}
    charts = [
        _lines("Marginal error removed", strength, removed, _paper(strength, 0.6, "paper"), style=".0%"),
        _lines(
            "The anchor's share of that gain", history, shares, _paper(history, 0.057, "paper"), style=".0%"
        ),
    ]
    names = {name: name for name in ("none", "anchor", "tta", "tta+anchor", "auto")}
    names["oracle"] = "oracle (sees the present)"
    tables = [
        Table(
            f"{error.capitalize().replace('_', ' ')} over {cells[0][1]['windows']} windows",
            ["Corrector", "paper", *arms],
            [
                [label, number(paper.get(name), ".3f"), *(f"{arm[name][error]:.5f}" for arm in arms.values())]
                for name, label in names.items()
            ],
        )
        for error, paper in (
            (
                "marginal_error",
                {"none": 0.102, "anchor": 0.088, "tta": 0.097, "tta+anchor": 0.098, "oracle": 0.047},
            ),
            ("joint_error", {"anchor": 0.413, "tta+anchor": 0.476}),
        )
    ]
    return charts, tables


def _increments(cells: Cells, plan: Plan) -> Drawn:
    sizes = {name: result["rows"] for name, result in found.by_size(cells).items() if result["rows"]}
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
    charts = [
        _lines(
            columns[key],
            x,
            {name: [row["stream"][key] for row in own] for name, own in sizes.items()},
            Series(
                "stationary control",
                GREY,
                [t for t, _ in x.ticks],
                [r["control"][key] for r in rows],
                style="dashed",
            ),
        )
        for key in ("autocorrelation", "ratio")
    ]
    body = [
        [
            str(row["count"]),
            *(f"{number(row['stream'][k], '.2f')} ({number(row['control'][k], '.2f')})" for k in columns),
        ]
        for row in rows
    ]
    return charts, [Table(f"{first}, with the control in brackets", ["T", *columns.values()], body)]
