"""Where the cells of a sweep or a study run."""

from dataclasses import dataclass

from driftsim.streams.errors import DriftsimError
from driftsim.streams.options import option, validate


@dataclass(frozen=True)
class WorkerSettings:
    workers: int | None = option(None, "local processes; one for each core if absent", "N", within=(1, 1024))
    scheduler: str | None = option(None, "run on the Dask cluster with this scheduler instead", "ADDRESS")

    def __post_init__(self) -> None:
        validate(self)
        if self.workers and self.scheduler:
            raise DriftsimError("--workers counts local processes, so it does not go with --scheduler")
