"""Several targets in one cell, as a mail's recipients are."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.reading.evidence import Sample
from driftsim.streams.reading.table import Column, as_text, distinct

MARKS = ";|,"
"""In this order: beside a semicolon, a comma is part of a name."""

_BRACKETS = r"^(?:frozenset\()?[\[{(](.*?)[\]})]\)?$"


def members(cell: str, marks: str) -> list[str]:
    if brackets := re.match(_BRACKETS, cell):
        cell = re.sub(r"""(^|,)\s*(['"])(.*?)\2\s*(?=,|$)""", r"\1\3", brackets[1])
    mark = next((mark for mark in marks if mark in cell), None)
    if mark is None or re.fullmatch(r"[^@]*<[^@]*@[^@]*>", cell):
        return [cell]
    parts = re.findall(rf'(?:"[^"]*"|[^{mark}])+', cell)
    return [part.strip() for part in parts if part.strip()] or [""]


def list_marks(source: Sample, target: Sample) -> str:
    """What parts the targets, if they are addresses or their parts are ids. `Ng, A` would be a source too."""
    if target.cells.str.isdecimal().all():
        return ""
    sources, targets = source.counts.index, target.counts.index
    marks = "".join(mark for mark in MARKS + " " if not sources.str.contains(mark, regex=False).any())
    if target.cells[:200].str.contains("@").mean() > 0.5:
        bare = not targets.str.contains(r"(?:^|[ ,;])[^@ ,;]+ ").any()
        return MARKS + " " * (bare and " " in marks)
    for tried in dict.fromkeys([marks.strip(), marks]):
        several = targets.str.contains("|".join([*map(re.escape, tried), r"^\[.*\]$"]))
        if several.any():
            parts = pa.array([part for cell in targets[several][:1000] for part in members(cell, tried)])
            known = pc.is_in(parts, pa.array([*sources, *targets[~several]], pa.string()))
            if targets.str.match(r"\[.*\]$").all() or pc.mean(known).as_py() > 0.6:
                return tried
    return ""


def split_lists(column: Column, marks: str) -> tuple[Column, NDArray[np.int64]]:
    """Each target on its own, and the row that it comes from."""
    cells, codes = distinct(as_text(column))
    lists = [members(cell, marks) for cell in cells.to_pylist()]
    rows = pa.array(lists, pa.large_list(pa.large_string())).take(codes)
    return pa.chunked_array([rows.flatten()]), pc.list_parent_indices(rows).to_numpy()
