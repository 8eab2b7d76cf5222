"""Which folder a run may write to, and whether it resumes there."""

from itertools import count
from pathlib import Path

from driftsim.simulator.runs.journal import Journal
from driftsim.streams.errors import DriftsimError

SUMMARY, JOURNAL, MODEL = "summary.json", "journal.sqlite", "model.npz"
FILES = (
    SUMMARY,
    MODEL,
    "windows.csv",
    "marginals.npz",
    "predictions.csv",
    "pairs.parquet",
    "egos.parquet",
    "top_links.parquet",
    "report.html",
)


class RunFolder:
    """A run can be resumed for as long as it has a journal, which says which run it is."""

    def __init__(self, path: Path, fingerprint: str, overwrite: bool = False) -> None:
        """Refuse at once a folder that holds another run. Nothing in it changes before `claim`."""
        self.path, self._fingerprint, self._overwrite = path, fingerprint, overwrite
        if path.exists() and not path.is_dir():
            raise DriftsimError(f"{path} is a file, and --out needs a folder")
        self.journal = Journal(path / JOURNAL) if (path / JOURNAL).exists() else None
        self._admit()

    def _admit(self) -> None:
        """`overwrite` spares a run that has no results yet, so that the same command resumes it."""
        path, overwrite = self.path, self._overwrite
        stored = self.journal.get("fingerprint") if self.journal else None
        self.resumes = stored == self._fingerprint and not (overwrite and (path / SUMMARY).exists())
        if not (self.resumes or overwrite) and (stored or any((path / name).exists() for name in FILES)):
            self.close()
            what = "an unfinished run with other data or settings" if stored else "an earlier run"
            raise DriftsimError(f"{path} holds {what}: choose another --out, or add --overwrite")

    @classmethod
    def unused(cls, stem: Path, fingerprint: str) -> "RunFolder":
        """`stem`, `stem-2`, ...: the first that is free, or holds this very run unfinished."""
        for number in count(1):
            try:
                return cls(stem if number == 1 else stem.with_name(f"{stem.name}-{number}"), fingerprint)
            except DriftsimError:
                continue
        raise AssertionError

    def claim(self) -> Journal:
        """Make the folder this run's. Only files that driftsim writes are removed."""
        self.path.mkdir(parents=True, exist_ok=True)
        if not self.journal:
            # Nothing has locked the folder so far, and another run may have used it since the first look.
            self.journal = Journal(self.path / JOURNAL)
            self._admit()
        if self.resumes:
            (self.path / SUMMARY).unlink(missing_ok=True)
        else:
            self.journal.clear()
            for name in FILES:
                (self.path / name).unlink(missing_ok=True)
            self.journal.put("fingerprint", self._fingerprint)
        return self.journal

    def close(self) -> None:
        if self.journal:
            self.journal.close()

    def drop_journal(self) -> None:
        self.close()
        (self.path / JOURNAL).unlink(missing_ok=True)
