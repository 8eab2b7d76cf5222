"""What training leaves behind, and its file."""

import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.models.generator.settings import GeneratorTraining
from driftsim.simulator.settings import GROUPS, TRAINED, Settings
from driftsim.simulator.tasks.links.settings import PredictorTraining
from driftsim.streams import archive
from driftsim.streams.arrays import Arrays, prefixed, section
from driftsim.streams.errors import DriftsimError
from driftsim.streams.options import flag
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import Timeline
from driftsim.streams.tokens.settings import TokenSettings

FORMAT = 1
WEIGHTS = ("generator", "predictors", "hold_out")


@dataclass(frozen=True, eq=False)
class Model:
    """The generator and LEMD, with the source period that a replay carries on from: its ids and edges."""

    name: str
    timeline: Timeline
    period: SourcePeriod
    bipartite: bool
    source: list[Snapshot]
    joint_slots: NDArray[np.int64]
    tokens: TokenSettings
    generator_training: GeneratorTraining
    predictor_training: PredictorTraining
    generator: Arrays
    """Empty if the model was trained beside a user's own generator."""
    predictors: Arrays
    hold_out: Arrays

    def check(self, settings: Settings) -> None:
        """Refuse options that only training can honour."""
        for group in TRAINED:
            for name, value in asdict(getattr(self, group)).items():
                if settings.given.get(name, value) != value:
                    raise DriftsimError(
                        f"the model was trained with {flag(name)} {value}, not {settings.given[name]}"
                    )

    def to_bytes(self) -> bytes:
        ids, source = archive.pack_snapshots(self.source)
        header = {
            "kind": "driftsim model",
            "format": FORMAT,
            "name": self.name,
            "timeline": self.timeline.to_json(),
            "bipartite": self.bipartite,
            **{group: asdict(getattr(self, group)) for group in ("period", *TRAINED)},
            "ids": ids,
        }
        arrays = {"joint_slots": self.joint_slots, **prefixed(source, "source")}
        for part in WEIGHTS:
            arrays |= prefixed(getattr(self, part), part)
        return archive.dumps(header, arrays)

    def save(self, path: str | Path) -> None:
        """Write the file whole or not at all."""
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        archive.write_whole(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        """From a model file, or from the run folder that holds one."""
        file = Path(path, "model.npz") if Path(path).is_dir() else Path(path)
        if not file.is_file():
            raise DriftsimError(f"no such model: {file}")
        try:
            header, arrays = archive.loads(file.read_bytes())
            if header["format"] > FORMAT:
                raise DriftsimError(f"{file} has format {header['format']}, which needs a newer driftsim")
            timeline, period = Timeline.from_json(header["timeline"]), SourcePeriod(**header["period"])
            source = archive.unpack_snapshots(
                header["ids"], section(arrays, "source"), timeline, period.target
            )
            return cls(
                header["name"],
                timeline,
                period,
                header["bipartite"],
                source,
                arrays["joint_slots"],
                *(GROUPS[group](**_tuples(header[group])) for group in TRAINED),
                *(section(arrays, part) for part in WEIGHTS),
            )
        except (ValueError, KeyError, TypeError, IndexError, EOFError, zipfile.BadZipFile):
            raise DriftsimError(f"{file} is not a driftsim model, or is damaged") from None


def _tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
