"""Which folder a run may write to, and whether it resumes there."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from driftsim.simulator.runs.journal import Damaged, Journal
from driftsim.simulator.runs.ownership import JOURNAL, MODEL, RECORDS, SUMMARY, refuse_inputs, run_files
from driftsim.streams.archive import writing
from driftsim.streams.errors import DriftsimError

REPLACEMENT = "unfinished-replacement"
"""The subfolder in which a run grows until it is whole, when it is to replace an earlier one."""


class RunFolder:
    """A run can be resumed for as long as it has a journal, which says which run it is."""

    def __init__(
        self, path: Path, fingerprint: str, overwrite: bool = False, inputs: Sequence[Any] = ()
    ) -> None:
        """Refuse at once a folder that holds another run. Nothing in it changes before `claim`."""
        self.path, self._fingerprint, self._overwrite, self._inputs = path, fingerprint, overwrite, inputs
        self._afresh = False
        self._journals: dict[Path, Journal] = {}
        self.work, self.resumes = path, False
        """Where the run's files are written, and whether they are there from an earlier start."""
        self._admit()

    @classmethod
    def unused(cls, stem: Path, fingerprint: str, inputs: Sequence[Any] = ()) -> "RunFolder":
        """`stem`, `stem-2`, ...: the first that is free, or holds this very run unfinished."""
        for number in count(1):
            with suppress(DriftsimError):
                path = stem if number == 1 else stem.with_name(f"{stem.name}-{number}")
                return cls(path, fingerprint, inputs=inputs)
        raise AssertionError

    def _admit(self) -> None:
        try:
            self._choose()
        except DriftsimError:
            self.close()
            raise

    def _choose(self) -> None:
        """`overwrite` spares a run that has no results yet, so that the same command resumes it."""
        path, replacement = self.path, self.path / REPLACEMENT
        for folder in (path, replacement):
            if folder.exists() and not folder.is_dir():
                raise DriftsimError(f"{folder} is a file, and --out needs a folder")
        earlier = run_files(path)
        refuse_inputs(earlier + run_files(replacement), self._inputs)
        stored = self._stored(path)
        if self._is_this_run(self._stored(replacement)):
            self.work, self.resumes = replacement, True
        elif self._is_this_run(stored) and not (self._overwrite and (path / SUMMARY).exists()):
            self.work, self.resumes = path, True
        elif not (stored or any(file.name != JOURNAL for file in earlier)):
            self.work = path
        elif self._overwrite:
            self.work = replacement
        else:
            what = "an unfinished run with other data or settings" if stored else "an earlier run"
            raise DriftsimError(f"{path} holds {what}: choose another --out, or add --overwrite")

    def _is_this_run(self, stored: str | None) -> bool:
        """Format 1 had only the first half of a fingerprint."""
        return not self._afresh and stored in (self._fingerprint, self._fingerprint.partition(":")[0])

    def _stored(self, folder: Path) -> str | None:
        """The fingerprint in a folder's journal, which stays locked from then on."""
        try:
            if folder not in self._journals and (folder / JOURNAL).exists():
                self._journals[folder] = Journal(folder / JOURNAL)
            return self._journals[folder].get("fingerprint") if folder in self._journals else None
        except Damaged:
            if not self._overwrite:
                raise
            return "damaged"

    def claim(self) -> Journal:
        """Make the folder this run's. An earlier run stays as it is until `finish`."""
        # Another run may have used the folder since the first look, if it had no journal to lock.
        self._admit()
        with writing(self.work):
            if self.resumes:
                self._journals[self.work].upgrade()
                return self._journals[self.work]
            self.work.mkdir(parents=True, exist_ok=True)
            if self.work != self.path:
                self._remove(self.work, run_files(self.work))
            if self.work not in self._journals:
                self._journals[self.work] = Journal(self.work / JOURNAL)
        self._journals[self.work].upgrade()
        self._journals[self.work].put("fingerprint", self._fingerprint)
        return self._journals[self.work]

    def reopen(self) -> None:
        """The run goes on, so the results that it wrote when it last stopped are no longer whole."""
        with writing(self.work):
            (self.work / SUMMARY).unlink(missing_ok=True)

    def start_afresh(self) -> bool:
        """Give up resuming a run that is damaged, if it may be replaced."""
        if not (self._overwrite and self.resumes):
            return False
        self._afresh, self.resumes = True, False
        return True

    def finish(self, keep_journal: bool) -> None:
        """The results are written: move them over any earlier run, and drop what only resuming needs."""
        with writing(self.path):
            if self.work != self.path:
                self._replace_earlier()
            if not keep_journal:
                self._remove(self.path, [self.path / JOURNAL, self.path / RECORDS])

    def _replace_earlier(self) -> None:
        """Only renames, which need no room. The folder has a model throughout, and a summary when whole."""
        self.close()
        new = run_files(self.work)
        self._remove(self.path, [file for file in run_files(self.path) if file.name != MODEL])
        for file in sorted(new, key=lambda file: (file.name == SUMMARY, file.name != MODEL)):
            file.replace(self.path / file.name)
        with suppress(OSError):
            self.work.rmdir()
        self.work = self.path

    def _remove(self, folder: Path, files: list[Path]) -> None:
        if journal := self._journals.pop(folder, None):
            journal.close()
        logs = [folder / f"{JOURNAL}-{log}" for log in ("wal", "shm") if folder / JOURNAL in files]
        for file in files + logs:
            file.unlink(missing_ok=True)

    def close(self) -> None:
        while self._journals:
            self._journals.popitem()[1].close()
