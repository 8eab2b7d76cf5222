"""The charts and tables of the second paper's experiments."""

from dataclasses import replace

import numpy as np

from driftsim.models.lemd.settings import LemdSettings
from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import Chart, Series
from driftsim.simulator.report.pages import BLUE, GREEN, GREY, ORANGE, PURPLE, RED
from driftsim.simulator.studies.figures import Drawn, Table, chart, level, lines
from driftsim.simulator.studies.judging import Cells
from driftsim.simulator.studies.lemd.findings import Estimate, Recovery, Trials, recoveries, trials
from driftsim.simulator.studies.lemd.plan import (
    BLIND,
    FASTER,
    K_SWEPT_AT,
    PLAIN,
    WHOLE,
    LemdPlan,
    ours,
    setting,
)
from driftsim.simulator.studies.lemd.suitable import AFTER_FLIP, BEFORE_FLIP
from driftsim.simulator.terminal import number

UNSHIFTED = {
    "spurious": "with the feature kept",
    "categories": "on the other edges",
    "classes": "before the split",
}
ARMS = {
    "kept": ("no flip", GREY),
    "flipped": ("flipped", RED),
    "tta": ("flipped, with tta", PURPLE),
    "faster": (f"with {FASTER}", BLUE),
    "blind": ("never given the feature", GREEN),
}


def draw(experiment: str, cells: Cells, plan: LemdPlan) -> Drawn:
    if not cells:
        return [], []
    if experiment == "recovery":
        return _recovery(recoveries(cells))
    conditions = trials(cells)
    swept = max(conditions.values(), key=lambda own: len(own.variants))
    charts = [_strengths(conditions, cells, plan)] if experiment == "spurious" else []
    if experiment == "classes":
        charts.append(_by_window(swept))
    if setting("lemd_invariance", plan.weights[0]) in swept.variants:
        charts += _sweeps(swept, plan)
    return charts, [_table(experiment, conditions, swept)]


def _table(experiment: str, conditions: dict[str, Trials], swept: Trials) -> Table:
    def row(name: str, variant: str, figure: str = "shifted") -> list[str]:
        own = [Estimate.of(each.values(variant, figure)) for each in conditions.values()]
        return [name, *(e.written(".3f").replace("nan", "-") for e in own), _gate(swept, variant)]

    rows = [row(f"plain, {UNSHIFTED[experiment]}", PLAIN, "unshifted"), row("plain, under shift", PLAIN)]
    for variant in (variant for variant in swept.variants if variant != PLAIN):
        gains = [
            own.gain(variant, PLAIN).written() if variant in own.variants else ""
            for own in conditions.values()
        ]
        rows.append([variant, *gains, _gate(swept, variant)])
    measure = "Accuracy" if experiment == "classes" else "AUC"
    title = f"{measure} of plain training, and then each variant's gain on it under shift, with 95% intervals"
    return Table(title, ["Variant", *conditions, "Gate: mean, spread"], rows)


def _gate(own: Trials, variant: str) -> str:
    return ", ".join(f"{own.values(variant, figure).mean():.2f}" for figure in ("gate_mean", "gate_spread"))


def _strengths(conditions: dict[str, Trials], cells: Cells, plan: LemdPlan) -> Chart:
    strengths = list(dict.fromkeys(case["strength"] for case, _ in cells))
    shown = [
        ("plain, feature kept", GREY, PLAIN, "unshifted", "dashed"),
        ("never given it", GREEN, BLIND, "shifted", "dashed"),
        ("plain", RED, PLAIN, "shifted", "dots"),
        ("LEMD", BLUE, WHOLE, "shifted", "dots"),
        ("ours", ORANGE, ours(plan.steadying[0]), "shifted", "dots"),
    ]
    series = [
        Series(
            name,
            colour,
            strengths,
            [own.values(variant, figure).mean() for own in conditions.values()],
            None,
            style,
        )
        for name, colour, variant, figure, style in shown
    ]
    x = Axis.marked(strengths, "strength of the feature in training, P")
    return chart("AUC after the flip", x, series, zero=False)


def _by_window(own: Trials) -> Chart:
    figures = [name for name in own.seeds[0][PLAIN] if name.startswith("window ")]
    step = 1 + len(figures) // 5
    x = Axis.marked(range(1, len(figures) + 1), "target window")
    series = lines(
        x, {name: [own.values(name, figure).mean() for figure in figures] for name in (WHOLE, PLAIN)}
    )
    ticks = [(place + 1.0, name.removeprefix("window ")) for place, name in enumerate(figures)][::step]
    return chart("Accuracy on each window's new nodes", replace(x, ticks=ticks), series, zero=False)


def _sweeps(own: Trials, plan: LemdPlan) -> list[Chart]:
    def gains(name: str, colour: str, variants: dict[float, str]) -> Series:
        found = [own.gain(variants[value], PLAIN) for value in sorted(variants)]
        means, reach = np.array([(e.mean, e.reach if np.isfinite(e.reach) else 0) for e in found]).T
        return Series(name, colour, sorted(variants), means, (means - reach, means + reach), "dots")

    paper, series = LemdSettings(), []
    for loss, colour in (("invariance", BLUE), ("correlation", ORANGE)):
        variants = {weight: setting(f"lemd_{loss}", weight) for weight in plan.weights}
        series.append(gains(loss, colour, variants | {getattr(paper, f"lemd_{loss}"): WHOLE}))
    weights = Axis.marked(
        sorted({paper.lemd_correlation, paper.lemd_invariance, *plan.weights}), "weight", True
    )
    counts: dict[float, str] = {k: setting("lemd_counterfactuals", k) for k in plan.counterfactuals}
    if K_SWEPT_AT in plan.weights:
        counts[paper.lemd_counterfactuals] = setting("lemd_invariance", K_SWEPT_AT)
    k = Axis.marked(sorted(counts), "counterfactuals, K", log=True)
    by_count = gains(f"invariance weight {K_SWEPT_AT}", BLUE, counts)
    return [
        chart("Gain on plain training, by each loss's weight", weights, [*series, level(weights, 0, "")]),
        chart("Gain on plain training, by K", k, [by_count, level(k, 0, "")]),
    ]


def _recovery(kinds: dict[str, Recovery]) -> Drawn:
    windows, charts = np.arange(1 - BEFORE_FLIP, AFTER_FLIP + 1), []
    x = replace(Axis.linear(windows, "windows since the flip"), low=windows[0], high=windows[-1])
    x = replace(x, ticks=[tick for tick in x.ticks if x.low <= tick[0] <= x.high])
    for name, own in kinds.items():
        series = [Series(*ARMS[arm], windows, own.auc[arm].mean(axis=0), style="dots") for arm in ARMS]
        drawn = chart(f"AUC of the default LEMD: the {name} feature", x, series, zero=False)
        charts.append(replace(drawn, flags=[(0.5, "the flip")]))
    rows = [
        [
            name,
            *(number(own.last(arm).mean(), ".3f") for arm in ARMS),
            *(number(own.won_back(arm), "z.0%") for arm in ("tta", "faster")),
            f"{own.named} of {own.seeds}",
        ]
        for name, own in kinds.items()
    ]
    header = [
        "Feature",
        "No flip",
        "Flipped",
        "With tta",
        "Twice the rate",
        "Never given",
        "Won back",
        "At twice the rate",
    ]
    return charts, [Table("AUC in windows 8 to 10 after the flip", [*header, "Verdict names it"], rows)]
