"""Parquet, held to an archive's limit. Values that repeat pack into almost nothing, so they are counted."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading.files import Content, check_size, room
from driftsim.streams.reading.table import GENERATED_KEY, Column


class Parquet:
    def __init__(self, content: Content, stored: int, name: str) -> None:
        self._stored, self._name, self._unpacked = stored, name, 0
        with self._sound():
            meta = parquet.read_metadata(pa.BufferReader(content))
            groups = map(meta.row_group, range(meta.num_row_groups))
            chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
            # Text is read as a dictionary, which shows its full size before it takes that room.
            texts = [chunk for chunk in chunks if "BYTE" in chunk.physical_type]
            self._others = [
                c for c in texts if "DELTA" in str(c.encodings) or c.physical_type != "BYTE_ARRAY"
            ]
            self._others += [chunk for chunk in texts if "." in chunk.path_in_schema]
            coded = {c.path_in_schema for c in texts} - {c.path_in_schema for c in self._others}
            self._file = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=list(coded))
        # An event takes 24 bytes, a member of a list 16, and any other value at least the two of its text.
        values = (chunk.num_values * (16 if chunk.num_values > meta.num_rows else 2) for chunk in chunks)
        pages = sum(chunk.total_uncompressed_size for chunk in chunks)
        check_size(max(24 * meta.num_rows + sum(values), pages), stored, name)
        self.header: list[str] = self._file.schema_arrow.names
        self.generated = {b"1": 1, b"2": 2}.get((meta.metadata or {}).get(GENERATED_KEY, b""), 0)

    def first_rows(self, count: int) -> list[Any]:
        rows = (zip(*batch.to_pydict().values(), strict=True) for batch in self._batches(self.header, count))
        return list(islice((row for batch in rows for row in batch), count))

    def column(self, at: int) -> Column:
        return pa.chunked_array([batch.column(0) for batch in self._batches([self.header[at]], 2**20)])

    def _batches(self, fields: list[str], size: int) -> Iterator[pa.RecordBatch]:
        # No value is longer than its chunk, so other text is read in batches that cannot overshoot by much.
        for chunk in self._others:
            if chunk.path_in_schema.startswith(tuple(fields)):
                size = min(size, max(2, room(self._stored) // (1 + chunk.total_uncompressed_size)))
        with self._sound():
            for batch in self._file.iter_batches(size, columns=fields):
                self._unpacked += sum(map(_full_size, batch.columns))
                check_size(self._unpacked, self._stored, self._name)
                yield batch

    @contextmanager
    def _sound(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError):
            raise DriftsimError(f"{self._name} is not a sound Parquet file: damaged, or cut short") from None


def _full_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return column.nbytes
