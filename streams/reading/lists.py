"""Several targets in one cell, as a mail's recipients are."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.reading.evidence import Sample
from driftsim.streams.reading.table import Column, as_text, distinct

SEVERAL = r"[,;|]|^[\[{(].*[\]})]$|@\S+\s+\S+@"


def members(cell: str) -> list[str]:
    if brackets := re.fullmatch(r"(?s)(?:\w*\()?[\[{(](.*?)[\]})]\)?", cell):
        cell = re.sub(r"""(^|,)\s*(['"])(.*?)\2\s*(?=,|$)""", r"\1\3", brackets[1])
    # Beside a semicolon, or within quotes, a comma is part of a name.
    mark = next((mark for mark in ";|" if mark in cell), ",")
    parts = re.findall(rf'(?:"[^"]*"|[^{mark}])+', cell)
    parts = [p for part in parts for p in (part.split() if all("@" in w for w in part.split()) else [part])]
    return [part.strip() for part in parts] or [""]


def are_lists(source: Sample, target: Sample) -> bool:
    """Whether the targets are addresses, or their parts are ids. A name like `Ng, A` is a source too."""
    cells = target.counts.index
    several = cells.str.contains(SEVERAL)
    if not several.any() and not target.addresses:
        return False
    if source.cells.str.contains(SEVERAL).any():
        return target.addresses and bool(cells.str.contains("@.*;.*@").any())
    if target.addresses:
        return bool(cells.str.contains("@").any())
    parts = pa.array([part for cell in cells[several] for part in members(cell)])
    known = pc.is_in(parts, pa.array([*source.counts.index, *cells[~several]], pa.string()))
    return bool(cells.str.match(r"\[.*\]$").all() or pc.mean(known).as_py() > 0.6)


def split_lists(column: Column) -> tuple[Column, NDArray[np.int64]]:
    """Each target on its own, and the row that it comes from."""
    cells, codes = distinct(as_text(column))
    lists = [members(cell) if re.search(SEVERAL, cell) else [cell] for cell in cells.to_pylist()]
    rows = pa.array(lists, pa.large_list(pa.large_string())).take(codes)
    return pa.chunked_array([rows.flatten()]), pc.list_parent_indices(rows).to_numpy()
