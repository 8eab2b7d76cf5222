"""`driftsim sweep`."""

from pathlib import Path

from driftsim.simulator.sweeps import table
from driftsim.simulator.sweeps.cells import Cell, Packer
from driftsim.simulator.sweeps.grid import Grid
from driftsim.simulator.sweeps.running import run_cells
from driftsim.simulator.sweeps.settings import WorkerSettings

MEASURE = "driftsim.simulator.sweeps.measuring:measure"


def sweep(path: Path, out: Path, workers: WorkerSettings, quiet: bool = True) -> list[table.Row]:
    """Run the grid in the file at `path`, and write its rows to table.csv in `out`."""
    grid, packer = Grid.read(path), Packer(path.parent)
    names = table.varied(grid.runs)
    labels = (" ".join(f"{n}={table.text(run[n])}" for n in names if n in run) for run in grid.runs)
    cells = [
        Cell(label, MEASURE, *packer.pack(run, grid.include))
        for label, run in zip(labels, grid.runs, strict=True)
    ]
    rows = table.tabulate(grid.runs, run_cells(cells, out, workers, quiet))
    table.write(rows, out / "table.csv")
    return rows
