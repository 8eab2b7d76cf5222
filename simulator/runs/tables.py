"""The sink that writes a run's tables as the windows come."""

import csv
import json
import tempfile
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from driftsim.simulator.engine.records import EXAMPLES, Egos, Record
from driftsim.simulator.tasks.generation.tally import FIGURES, Tally
from driftsim.streams.timeline import Timeline
from driftsim.streams.tokens.layout import Layout

COLUMNS = [
    "window",
    "start",
    "corrector",
    *FIGURES,
    "pool",
    "edges",
    "bound",
    "bound_low",
    "bound_high",
    "alarm",
]
EGO_SCHEMA = pa.schema(
    {"window": pa.int64(), **dict.fromkeys(("corrector", "centre", "source", "target"), pa.string())}
)


class Tables:
    """Its files start afresh, since a resumed run sends every record again. Memory stays flat."""

    def __init__(
        self, folder: Path, timeline: Timeline, layout: Layout, names: list[str], save_egos: bool
    ) -> None:
        self._folder, self._timeline, self._layout, self._save_egos = folder, timeline, layout, save_egos
        self._arrays = ["observed", "forecast", *names]
        self._windows = (folder / "windows.csv").open("w", newline="", encoding="utf-8")
        self._writer = csv.writer(self._windows, lineterminator="\n")
        self._writer.writerow(COLUMNS)
        self._marginals, self._predictions = (tempfile.TemporaryFile(dir=folder) for _ in range(2))  # noqa: SIM115
        self._parquet: dict[str, pq.ParquetWriter] = {}
        self._shown = -1
        self.examples: dict[str, Any] | None = None
        """Ego-networks for the report, from the first window with the fullest rosters: chosen by the past."""

    def window(self, record: Record, tally: Tally) -> None:
        if not (record.scores or record.predictions):
            return
        start = self._timeline.label(record.start)
        if (scores := record.scores) and record.egos:
            bound = astuple(tally.bound)[:3] if tally.bound else (None,) * 3
            shared = (scores.pool, record.edges, *bound, int(tally.alarms[-1:] == [record.index]))
            self._writer.writerows(
                (record.index, start, n, *vars(e).values(), *shared) for n, e in scores.errors.items()
            )
            self._windows.flush()
            known = {"observed": scores.observed, "forecast": scores.forecast, **scores.generated}
            missing = np.full(self._layout.slots, np.nan)
            self._marginals.write(
                np.concatenate([[record.index], *(known.get(n, missing) for n in self._arrays)]).data
            )
            self._keep_examples(record.index, start, record.egos)
            if self._save_egos:
                self._append("egos.parquet", self._edge_list(record.index, record.egos))
        for row in record.predictions:
            self._predictions.write(
                json.dumps({"window": record.index, "start": start} | row).encode() + b"\n"
            )
        if record.pairs is not None:
            self._append("pairs.parquet", pa.Table.from_pandas(record.pairs, preserve_index=False))

    def _keep_examples(self, index: int, start: str, egos: Egos) -> None:
        rosters = egos.rosters[:EXAMPLES]
        if (shown := sum(node is not None for roster in rosters for node in roster)) > self._shown:
            slots = {
                name: [np.flatnonzero(t).tolist() for t in pool[:EXAMPLES]]
                for name, pool in egos.tokens.items()
            }
            self._shown, self.examples = (
                shown,
                {"window": index, "start": start, "rosters": rosters, "slots": slots},
            )

    def _edge_list(self, index: int, egos: Egos) -> pa.Table:
        rosters, parts = np.array(egos.rosters, object), []
        for name, tokens in egos.tokens.items():
            rows, pairs = self._layout.decode(tokens, rosters)
            parts.append(
                pa.table(
                    [[index] * len(rows), [name] * len(rows), rosters[rows, 0], *pairs.T], schema=EGO_SCHEMA
                )
            )
        return pa.concat_tables(parts)

    def _append(self, name: str, table: pa.Table) -> None:
        if name not in self._parquet:
            self._parquet[name] = pq.ParquetWriter(self._folder / name, table.schema)
        self._parquet[name].write_table(table.cast(self._parquet[name].schema))

    def finish(self) -> list[dict[str, Any]]:
        """Write what could not be appended to, and return the predictors' rows."""
        self._marginals.seek(0)
        table = np.frombuffer(self._marginals.read()).reshape(-1, 1 + len(self._arrays) * self._layout.slots)
        arrays = dict(zip(self._arrays, np.split(table[:, 1:], len(self._arrays), axis=1), strict=True))
        np.savez(
            self._folder / "marginals.npz", allow_pickle=False, index=table[:, 0].astype(np.int64), **arrays
        )
        self._predictions.seek(0)
        rows = [json.loads(line) for line in self._predictions]
        frame = pd.DataFrame(rows, columns=None if rows else ["window", "start", "task", "predictor"])
        frame.to_csv(self._folder / "predictions.csv", index=False)
        self.close()
        return rows

    def close(self) -> None:
        for file in (self._windows, self._marginals, self._predictions, *self._parquet.values()):
            file.close()
