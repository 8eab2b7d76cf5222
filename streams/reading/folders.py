"""A folder of tables as one: a file for each snapshot, or the parts of one long table."""

import re
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names
from driftsim.streams.reading.evidence import Sample
from driftsim.streams.reading.files import NOT_DATA, check_size
from driftsim.streams.reading.sources import arrow_table, file_table
from driftsim.streams.reading.table import DATE, NoRows, Table, as_text

_DATE = re.compile(
    r"(?<!\d)(\d{4})[-_.](\d\d)(?:[-_.](\d\d)(?:[T_ -](\d\d)(?:[-_:.]?(\d\d)(?:[-_:.]?(\d\d))?)?)?)?(?!\d)"
)


def folder_table(folder: Path, name: str, encoding: str) -> Table:
    found = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    files = [file for file in found if not NOT_DATA.search(file)]
    parts: dict[str, pa.Table] = {}
    stored, unpacked, header = sum((folder / file).stat().st_size for file in files), 0, None
    for file in files:
        # A file without rows is a snapshot without edges.
        with suppress(NoRows):
            table = file_table(folder / file, f"{name}/{file}", encoding, lambda row: bool(names.ends(row)))
            if parts and table.titles != header:
                raise DriftsimError(f"{table.name} has other columns than {next(iter(parts))}: name one file")
            first, header, columns = table, table.titles, table.read(list(range(table.width)), [])
            parts[file] = pa.table([columns[at] for at in range(table.width)], header)
            check_size(unpacked := unpacked + parts[file].nbytes, stored, name)
    if not parts:
        raise DriftsimError(f"{name} is a folder without a table in it")
    tables = list(parts.values())
    if any(part.schema != tables[0].schema for part in tables):
        tables = [pa.table([as_text(c).cast(pa.string()) for c in part.columns], header) for part in tables]
    whole = pa.concat_tables(tables)
    if names.times(first.names) or any(
        first.mostly(at, DATE) or Sample.of(whole[at]).unix for at in range(2, first.width)
    ):
        return arrow_table(whole, name, named=bool(first.header))
    times = [pa.repeat(time, len(part)) for time, part in zip(_times(list(parts), name), tables, strict=True)]
    header = first.header or ["source", "target", "weight", *first.titles[3:]][: first.width]
    return arrow_table(whole.rename_columns(header).append_column("time", pa.chunked_array(times)), name)


def _times(files: list[str], name: str) -> list[str]:
    """The date in each name, or else the one number in which the names differ."""
    if len(dates := [date for file in files if (date := _DATE.search(file))]) == len(files):
        return ["{}-{}-{} {}:{}:{}".format(d[1], d[2], d[3] or "01", *d.groups("00")[3:]) for d in dates]
    numbers = [re.findall(r"\d+", file) for file in files]
    differing = [place for place in zip(*numbers, strict=False) if len(set(place)) > 1]
    if len(differing) != 1 or len(set(map(len, numbers))) > 1 or files[0].startswith("part-"):
        raise DriftsimError(
            f"the files in {name} need a time column, or names such as 2021-03-01.csv or 7.csv"
        )
    return list(differing[0])
