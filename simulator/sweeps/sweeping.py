"""`driftsim sweep`."""

from collections.abc import Sequence
from pathlib import Path

from driftsim.simulator.runs.ownership import check_output, holding
from driftsim.simulator.sweeps import exports, ratios, table
from driftsim.simulator.sweeps.cells import Cell, Packer
from driftsim.simulator.sweeps.grid import Grid
from driftsim.simulator.sweeps.running import run_cells
from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.streams.archive import write_whole

MEASURE = "driftsim.simulator.sweeps.measuring:measure"
OUTPUTS = {
    "table.csv": holding(rb"data,[^\n]*corrector,[^\n]*failure\n"),
    "ratios.csv": holding(rb"data,[^\n]*model,measure,corrector,seeds,[^\n]*finding\n"),
    "across_data.csv": holding(rb"[^\n]*model,measure,corrector,baseline,data_sets,[^\n]*finding\n"),
    "by_window.csv": holding(rb"data,[^\n]*model,measure,corrector,window,start,error\n"),
    "table.tex": holding(rb"% " + exports.MARK.encode()),
    "figure.svg": holding(rb"<svg[^\n]*\n<desc>" + exports.MARK.encode()),
}


def sweep(
    path: Path, out: Path, workers: WorkerSettings, baselines: Sequence[str] = (), quiet: bool = True
) -> tuple[str, bool]:
    """Run the grid in the file at `path`, and write its tables to `out`. Return its text, and if all ran."""
    grid, packer = Grid.read(path), Packer(path.parent)
    names = table.varied(grid.runs)
    labels = (" ".join(f"{n}={table.text(run[n])}" for n in names if n in run) for run in grid.runs)
    cells = [
        Cell(label, MEASURE, *packer.pack(run, grid.include))
        for label, run in zip(labels, grid.runs, strict=True)
    ]

    def check_outputs() -> None:
        inputs = [path, *{path.parent / name for cell in cells for name in cell.files}]
        for name, test in OUTPUTS.items():
            check_output(out / name, test, inputs, overwrite=True)

    check_outputs()
    groups = table.grouped(grid.runs, run_cells(cells, out, workers, quiet))
    rows, paired = table.tabulate(groups), ratios.ratio_rows(groups, baselines)
    overall = ratios.across_data(paired, list(groups[0].setting))
    sections = exports.sections(paired, overall)
    files = {
        "table.csv": table.as_csv(rows),
        "ratios.csv": table.as_csv(paired),
        "across_data.csv": table.as_csv(overall),
        "by_window.csv": table.as_csv(list(ratios.window_rows(groups))),
        "table.tex": exports.as_latex(sections),
        "figure.svg": exports.as_figure(sections),
    }
    # A file may have come there while the cells ran.
    check_outputs()
    for name, content in files.items():
        write_whole(out / name, content.encode(errors="replace"))
    text = "\n\n".join(filter(None, [exports.as_text(sections), table.problems(rows)]))
    return text, not any(row["failure"] for row in rows)
