"""What training leaves behind, and its file."""

import hashlib
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.models.generator.settings import GeneratorTraining
from driftsim.simulator.runs.format_1 import upgrade_model
from driftsim.simulator.runs.framing import Framing, framing_from_json
from driftsim.simulator.runs.ownership import MODEL
from driftsim.simulator.settings import GROUPS, TRAINED, Settings
from driftsim.simulator.tasks.links.settings import PredictorTraining
from driftsim.streams import archive, codec
from driftsim.streams.arrays import Arrays, prefixed, section
from driftsim.streams.errors import DriftsimError
from driftsim.streams.options import flag
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.settings import TokenSettings

FORMAT = 2
WEIGHTS = ("generator", "predictors")


@dataclass(frozen=True, eq=False)
class Model(Framing):
    """The generator and LEMD, with the source period that a deployment carries on from: its events."""

    name: str
    source: list[Snapshot]
    joint_slots: NDArray[np.int64]
    tokens: TokenSettings
    generator_training: GeneratorTraining
    predictor_training: PredictorTraining
    generator: Arrays
    """Empty if the model was trained beside a user's own generator."""
    predictors: Arrays

    def check(self, settings: Settings) -> None:
        """Refuse options that only training can honour."""
        for group in TRAINED:
            for name, value in asdict(getattr(self, group)).items():
                if settings.given.get(name, value) != value:
                    raise DriftsimError(
                        f"the model was trained with {flag(name)} {value}, not {settings.given[name]}"
                    )

    @cached_property
    def checksum(self) -> bytes:
        """Of the file that it was loaded from, whatever its format, or else of the one that it would make."""
        return hashlib.sha256(self.to_bytes()).digest()

    def to_bytes(self) -> bytes:
        fields, source = codec.encode_snapshots(self.source)
        header = {
            "kind": "driftsim model",
            "format": FORMAT,
            "name": self.name,
            "framing": self.framing_to_json(),
            **{group: asdict(getattr(self, group)) for group in TRAINED},
            "source": fields,
        }
        arrays = {"joint_slots": self.joint_slots, **prefixed(source, "source")}
        for part in WEIGHTS:
            arrays |= prefixed(getattr(self, part), part)
        return archive.dumps(header, arrays)

    def save(self, path: str | Path) -> None:
        """Write the file whole or not at all."""
        path = Path(path)
        with archive.writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        archive.write_whole(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        """From a model file, or from the run folder that holds one."""
        file = Path(path, MODEL) if Path(path).is_dir() else Path(path)
        if not file.is_file():
            raise DriftsimError(f"no such model: {file}")
        content = file.read_bytes()
        try:
            header, arrays = archive.loads(content)
            if header["format"] > FORMAT:
                raise DriftsimError(f"{file} has format {header['format']}, which needs a newer driftsim")
            if header["format"] == 1:
                header, arrays = upgrade_model(header, arrays)
            framing = framing_from_json(header["framing"])
            model = cls(
                **vars(framing),
                name=header["name"],
                source=codec.decode_snapshots(
                    header["source"], section(arrays, "source"), framing.timeline, framing.period.target
                ),
                joint_slots=arrays["joint_slots"],
                **{group: GROUPS[group](**_tuples(header[group])) for group in TRAINED},
                generator=section(arrays, "generator"),
                predictors=section(arrays, "predictors"),
            )
        except archive.DAMAGE:
            raise DriftsimError(f"{file} is not a driftsim model, or is damaged") from None
        vars(model)["checksum"] = hashlib.sha256(content).digest()
        return model


def _tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
