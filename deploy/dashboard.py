"""The Grafana dashboard. `python -m driftsim.deploy.dashboard` writes grafana/dashboards/driftsim.json."""

from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard, DatasourceVariable, QueryVariable, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    GridPos,
    VariableOption,
    VariableRefresh,
)

from driftsim.deploy.panels import (
    SOURCE,
)
from driftsim.deploy.rows import against_bound, answers, change, correctors, links, stream

FILE = Path(__file__).parent / "grafana" / "dashboards" / "driftsim.json"


def dashboard() -> Dashboard:
    board = Dashboard("driftsim").uid("driftsim").tags(["driftsim"]).timezone("utc").refresh("5s")
    board.description(
        "Whether a stream has changed, what that costs its models, and what correction wins back."
    )
    board.time("now-15m", "now").tooltip(DashboardCursorSync.CROSSHAIR)
    board.with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus"))
    for name, among in {"job": "", "instance": '{job=~"$job"}'}.items():
        variable = (
            QueryVariable(name)
            .datasource(SOURCE)
            .query(f"label_values(driftsim_windows_total{among}, {name})")
        )
        # "All" needs no lookup, so a dashboard that is opened before the first scrape still fills.
        variable.include_all(True).all_value(".+").current(VariableOption(True, "All", "$__all"))
        board.with_variable(variable.refresh(VariableRefresh.ON_TIME_RANGE_CHANGED))
    rows = {
        "": [against_bound(), *answers()],
        "Change": change(),
        "Link prediction": links(),
        "The generator's correctors": correctors(),
        "Stream": stream(),
    }
    for title, panels in rows.items():
        if title:
            board.with_row(Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board


def as_json() -> str:
    built: Any = dashboard().build()
    for number, panel in enumerate(built.panels, 1):
        panel.id_val = number
    # The builder lays panels out in rows, and cannot put two rows of answers beside one chart.
    for place, panel in enumerate(built.panels[1:7]):
        panel.grid_pos = GridPos(h=4, w=4, x=12 + 4 * (place % 3), y=4 * (place // 3))
    for panel in built.panels[7:]:
        panel.grid_pos.y -= 4
    return JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"


if __name__ == "__main__":
    FILE.write_text(as_json(), encoding="utf-8")
