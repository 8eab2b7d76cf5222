"""Run cells on workers, and keep each result as it comes."""

import json
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from driftsim.correctors.runtime.guard import fault_line
from driftsim.simulator.sweeps.cells import Cell, Outcome, work
from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.simulator.sweeps.workers import Workers, connect
from driftsim.streams.archive import write_whole
from driftsim.streams.errors import DriftsimError
from driftsim.streams.progress import progress_bar

FORMAT = 1
TRIES_ALONE = 2
DIED = Outcome(failure="its worker died, and again when it ran alone. It may have run out of memory")


def run_cells(cells: Sequence[Cell], out: Path, settings: WorkerSettings, quiet: bool) -> list[Outcome]:
    """An outcome for each cell, in order. Finished cells are kept in `out`; failed ones are tried again."""
    if out.exists() and not out.is_dir():
        raise DriftsimError(f"{out} is a file, and --out needs a folder")
    store = out / "cells"
    files = {cell: store / f"{cell.key}.json" for cell in cells}
    outcomes = {cell: kept for cell in cells if (kept := _kept(files[cell]))}
    left = [cell for cell in cells if cell not in outcomes]
    if not quiet:
        print(f"Cells: {len(left):,} to run, {len(outcomes):,} kept from before.", file=sys.stderr)
    if left:
        with closing(connect(settings)) as workers:
            store.mkdir(parents=True, exist_ok=True)
            if not workers.count() and not quiet:
                print("The cluster has no workers yet. Waiting for one.", file=sys.stderr)
            for cell, outcome in progress_bar(_finish(left, workers), "cells", len(left), not quiet):
                outcomes[cell] = outcome
                if not outcome.failure:
                    kept_as = {"format": FORMAT, "cell": cell.label, "result": outcome.result}
                    write_whole(files[cell], json.dumps(kept_as).encode())
                elif not quiet:
                    tqdm.write(f"{cell.label} failed: {outcome.failure}", sys.stderr)
    return [outcomes[cell] for cell in cells]


def _kept(file: Path) -> Outcome | None:
    """A file that was cut short is no JSON, so its cell runs again."""
    try:
        stored = json.loads(file.read_bytes())
        return Outcome(stored["result"]) if stored["format"] == FORMAT else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _finish(cells: list[Cell], workers: Workers) -> Iterator[tuple[Cell, Outcome]]:
    """A death takes innocent cells with it, so each that it hit is tried again alone."""
    hit = []
    for cell, outcome in _attempt(cells, workers):
        if outcome is DIED:
            hit.append(cell)
        else:
            yield cell, outcome
    for cell in hit:
        tries = (outcome for _ in range(TRIES_ALONE) for _, outcome in _attempt([cell], workers))
        yield cell, next((outcome for outcome in tries if outcome is not DIED), DIED)


def _attempt(cells: list[Cell], workers: Workers) -> Iterator[tuple[Cell, Outcome]]:
    """One cell a worker is sent at a time, since each carries a copy of its data."""
    waiting, running = deque(cells), dict[Future[Outcome], Cell]()
    while waiting or running:
        for _ in range(min(len(waiting), max(1, workers.count()) - len(running))):
            running[workers.submit(work, waiting[0], version("driftsim"))] = waiting[0]
            waiting.popleft()
        # With a time-out, so that workers who join a cluster are soon given work.
        for future in wait(running, 5, FIRST_COMPLETED).done:
            try:
                outcome = future.result()
            except workers.deaths:
                outcome = DIED
            except Exception as error:
                outcome = Outcome(failure=fault_line(error))
            yield running.pop(future), outcome
