"""The kinds of panel and query that the dashboard is made of."""

from typing import Any

from grafana_foundation_sdk.builders import bargauge, common, prometheus, stat, timeseries
from grafana_foundation_sdk.builders.dashboard import FieldColor, ThresholdsConfig
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models.dashboard import (
    DynamicConfigValue,
    FieldColorModeId,
    Threshold,
    ThresholdsMode,
    ValueMap,
    ValueMappingResult,
)

from driftsim.deploy.colours import COLOURS

SOURCE = kinds.DataSourceRef("prometheus", "${datasource}")
RUN = 'job=~"$job", instance=~"$instance"'
ORACLE = "oracle (sees the present)"
Queries = dict[str, str]
"""PromQL by legend."""


def select(name: str, labels: str = "") -> str:
    return f"driftsim_{name}{{{RUN}{', ' if labels else ''}{labels}}}"


def gauge(name: str, labels: str = "") -> str:
    """A backfilled run has a sample a window, which a plain selector would step over."""
    return f"last_over_time({select(name, labels)}[$__rate_interval])"


def latest(name: str, labels: str = "") -> str:
    """The live value, or if the run is over, its last one in the dashboard's time range."""
    own = select(name, labels)
    return f"({own} or (last_over_time({own}[$__range]) unless on (job, instance) {select('finished')}))"


def rate(name: str, labels: str = "") -> str:
    return f"rate({select(name, labels)}[$__rate_interval])"


def recent(subject: str, figure: str, labels: str = "") -> str:
    """The mean over the windows of each interval, however many they are."""
    return f"{rate(f'{subject}_{figure}_total', labels)} / ({rate(f'{subject}_windows_total', labels)} > 0)"


def mean(subject: str, figure: str, labels: str = "", read: Any = gauge) -> str:
    return f"{read(f'{subject}_{figure}_total', labels)} / ({read(f'{subject}_windows_total', labels)} > 0)"


def pooled(figure: str, per: str, labels: str, read: Any = gauge) -> str:
    """A link corrector's sum over another."""
    total, count = (read(f"link_corrector_{name}_total", labels) for name in (figure, per))
    return f"{total} / ({count} > 0)"


def style(**properties: object) -> list[DynamicConfigValue]:
    return [
        DynamicConfigValue(name.replace("custom_", "custom."), value) for name, value in properties.items()
    ]


def fixed(colour: str) -> dict[str, str]:
    return {"mode": "fixed", "fixedColor": colour}


def _filled(panel: Any, title: str, description: str, unit: str, width: int, queries: Queries) -> Any:
    panel.title(title).description(description).unit(unit).datasource(SOURCE).span(width).height(8)
    for ref, (legend, expression) in zip("ABCDEF", queries.items(), strict=False):
        query = prometheus.Dataquery().datasource(SOURCE).ref_id(ref).expr(expression).legend_format(legend)
        panel.with_target(query.range() if isinstance(panel, timeseries.Panel) else query.instant())
    if {"{{corrector}}", "{{predictor}}"} & queries.keys():
        for name, colour in COLOURS.items():
            shown = {"displayName": ORACLE} if name == "oracle" else {}
            panel.override_by_name(name, style(color=fixed(colour), **shown))
    return panel


def lines(
    title: str, description: str, queries: Queries, unit: str = "none", width: int = 8
) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).display_mode(kinds.LegendDisplayMode.LIST)
    tooltip = common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI).sort(kinds.SortOrder.DESCENDING)
    panel = timeseries.Panel().legend(legend.placement(kinds.LegendPlacement.BOTTOM)).tooltip(tooltip)
    # Grafana's palette by name hashes the names, and gives some of them one colour and some near white.
    panel.color_scheme(FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC)).no_value("Not known yet")
    if unit == "sci":
        panel.decimals(2)
    return _filled(panel.span_nulls(True).line_width(2), title, description, unit, width, queries)


def _last_value(panel: Any, colours: dict[float | None, str]) -> Any:
    steps = [Threshold(value, colour) for value, colour in colours.items()]
    panel.thresholds(ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
    return panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]).values(False))


def bars(title: str, description: str, query: str, unit: str, width: int = 8) -> bargauge.Panel:
    panel = _last_value(bargauge.Panel(), {None: "blue"}).orientation(kinds.VizOrientation.HORIZONTAL)
    panel.display_mode(kinds.BarGaugeDisplayMode.BASIC).min(0).max(1).decimals(0).no_value("Not known yet")
    return _filled(panel, title, description, unit, width, {"{{corrector}}": query})


def answer(
    title: str,
    description: str,
    queries: Queries,
    unit: str = "none",
    words: dict[int, tuple[str, str]] | None = None,
    height: int = 4,
) -> stat.Panel:
    """One large value. `words` puts a text and a colour in place of each number."""
    panel = _last_value(stat.Panel(), {None: "text"}).graph_mode(kinds.BigValueGraphMode.NONE).decimals(0)
    panel.text_mode(kinds.BigValueTextMode.VALUE if words else kinds.BigValueTextMode.VALUE_AND_NAME)
    panel.wide_layout(False).justify_mode(kinds.BigValueJustifyMode.CENTER).no_value("Not known yet")
    if words:
        panel.mappings([ValueMap({str(value): ValueMappingResult(*word) for value, word in words.items()})])
    return _filled(panel, title, description, unit, 4, queries).height(height)
