"""What the benchmarks share: the seven real streams, and a way to print tables."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

STREAMS = {
    "enron 1w": ("enron.csv.gz", "1w"),
    "enron 1d": ("enron.csv.gz", "1d"),
    "wikipedia 6h": ("wikipedia.csv.gz", "6h"),
    "CollegeMsg 1d": ("CollegeMsg.txt.gz", "1d"),
    "workplace 1h": ("workplace_InVS15_tij.dat.gz", "1h"),
    "football 1y": ("football.csv.gz", "1y"),
    "mathoverflow 2w": ("mathoverflow.csv.gz", "2w"),
}


def data_folder() -> Path:
    return Path(os.environ.get("DRIFTSIM_DATA") or sys.exit("set DRIFTSIM_DATA to the folder of data sets"))


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def print_row(cells: Sequence[object], header: bool = False) -> None:
    """A row of a Markdown table, at once, since the next may take minutes."""
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )
    if header:
        print("|" + "---|" * len(cells))
