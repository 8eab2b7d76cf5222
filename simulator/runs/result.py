"""A finished run, read from its folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from driftsim.simulator.runs.text import run_summary
from driftsim.streams.arrays import Arrays
from driftsim.streams.errors import DriftsimError

FORMAT = 1


def read_csv(path: Path) -> pd.DataFrame:
    text = dict.fromkeys(("start", "corrector", "predictor"), str)
    return pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    summary: dict[str, Any]
    windows: pd.DataFrame
    """A row for each scored window and corrector."""
    predictions: pd.DataFrame
    """A row for each window with edges, task and predictor."""
    marginals: Arrays
    pairs: pd.DataFrame | None
    egos: pd.DataFrame | None
    top_links: pd.DataFrame | None
    folder: Path | None

    @classmethod
    def load(cls, folder: str | Path) -> "Result":
        folder = Path(folder)
        if not (folder / "summary.json").is_file():
            raise DriftsimError(f"{folder} holds no finished run")
        try:
            summary = json.loads((folder / "summary.json").read_bytes())
            if summary["format"] > FORMAT:
                raise DriftsimError(f"{folder} has format {summary['format']}, which needs a newer driftsim")
            return cls.around(summary, folder)
        except (ValueError, KeyError, TypeError) as error:
            raise DriftsimError(f"{folder} is not a run folder, or is damaged: {error}") from None

    @classmethod
    def around(cls, summary: dict[str, Any], folder: Path) -> "Result":
        with np.load(folder / "marginals.npz") as stored:
            marginals = dict(stored)
        files = (folder / f"{name}.parquet" for name in ("pairs", "egos", "top_links"))
        pairs, egos, top_links = (pd.read_parquet(file) if file.exists() else None for file in files)
        tables = (read_csv(folder / name) for name in ("windows.csv", "predictions.csv"))
        return cls(summary, next(tables), next(tables), marginals, pairs, egos, top_links, folder)

    @property
    def correctors(self) -> pd.DataFrame:
        """A row for each corrector: its means over the scored windows."""
        return pd.DataFrame.from_dict(self.summary["correctors"], orient="index").rename_axis("corrector")

    @property
    def links(self) -> pd.DataFrame:
        """A row for each link predictor."""
        return pd.DataFrame.from_dict(self.summary["links"], orient="index").rename_axis("predictor")

    @property
    def failures(self) -> dict[str, str]:
        """What stopped each corrector or predictor that failed."""
        return self.summary["failures"]

    def __repr__(self) -> str:
        return run_summary(self.summary)
