"""Saving what analysis makes, so that it is never stale and never overwrites a user's file."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout
from polars.exceptions import PolarsError

from ..environments import InputError
from ..environments.support.atomic import draft_in
from ..scenarios.storage.manifest import identity, read_manifest
from ..scenarios.storage.outputs import Entries, OutputRecord, fingerprint, locked
from ..scenarios.storage.run import Run

COMMAND_ID = "[0-9a-f]" * 32  # A glob for the id that begins the names of a command's drafts.


def output_folder(run: Run) -> Path:
    """The run's own folder or, if that is read-only, one under `runs` in the current folder."""
    if os.access(run.folder, os.W_OK):
        return run.folder
    return Path("runs", f"{run.folder.resolve().name}-analysis-{run.identity[:6]}")


@dataclass(frozen=True)
class Draft:
    """A file under a temporary name, until it is complete."""

    path: Path
    maker: str  # The kind of output, such as a report or an export.
    optional: bool  # It is dropped if a file of the user's has its name.


class Outputs:
    """Files that are written as drafts, and take their places together when the block ends.

    They are dropped if the run is replaced meanwhile. They are also dropped if a file that matches
    the pattern `uses` changes, as when the run is fitted again.
    """

    def __init__(
        self,
        run: Run,
        folder: Path | None = None,
        *,
        uses: str | None = None,
    ) -> None:
        self.run = run
        self.folder = output_folder(run) if folder is None else folder
        self._input_pattern = None if run.in_memory else uses
        self._replaced_makers: Collection[str] = ()
        self._replaced_prefix = ""
        self._input_fingerprints = self._fingerprints()
        self._drafts: dict[str, Draft] = {}
        self._command_id = uuid4().hex
        self._drafting_lock = _drafting_lock_of(self.folder, self._command_id)

    def draft(self, name: str, maker: str, *, optional: bool = False) -> Path:
        """Where to write the file `name`. An `optional` one gives way to a file of the user's."""
        if not self._drafts:
            self._begin_drafting()
        self._drafts[name] = Draft(draft_in(self.folder, self._command_id), maker, optional)
        return self._drafts[name].path

    def replace_earlier(self, makers: Collection[str], prefix: str = "") -> None:
        """When the block ends, delete these makers' earlier files whose names have the `prefix`."""
        self._replaced_makers = makers
        self._replaced_prefix = prefix

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, _: type | None, error: BaseException | None, __: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._commit()
            elif isinstance(error, PolarsError | OSError):
                self._refuse_if_stale()  # Another command may have deleted the run's files.
                # This is how polars reports a full disk.
                if isinstance(error, PolarsError) and "os error" in str(error):
                    raise OSError(None, f"cannot be written: {error}", str(self.folder)) from error
        finally:
            for draft in self._drafts.values():
                draft.path.unlink(missing_ok=True)
            if self._drafting_lock.is_locked:
                _release_and_delete(self._drafting_lock)

    def _begin_drafting(self) -> None:
        """Clear away the drafts of commands that were killed, and protect those to come."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            self._delete_abandoned_drafts()
            self._drafting_lock.acquire()

    def _delete_abandoned_drafts(self) -> None:
        command_ids = {path.name[1:33] for path in self.folder.glob(f".{COMMAND_ID}*.draft*")}
        for command_id in command_ids:
            lock = _drafting_lock_of(self.folder, command_id)
            with suppress(Timeout):  # That command is still running.
                lock.acquire(blocking=False)
                for path in self.folder.glob(f".{command_id}*.draft"):
                    path.unlink(missing_ok=True)
                _release_and_delete(lock)

    def _commit(self) -> None:
        entries: Entries = {
            name: (draft.maker, [fingerprint(draft.path)]) for name, draft in self._drafts.items()
        }
        with locked(self.folder):
            self._refuse_if_stale()
            files = OutputRecord(self.folder)
            for name, draft in self._drafts.items():
                if not draft.optional:
                    files.refuse_if_in_the_way(name)
                elif files.in_the_way(name):
                    print(f"{self.folder / name} is yours, and is left as it is.", file=sys.stderr)
                    del entries[name]
            drafts = {name: self._drafts[name].path for name in entries}
            earlier_names = files.made_by(self._replaced_makers)
            outdated = [name for name in earlier_names if name.startswith(self._replaced_prefix)]
            files.replace(outdated, drafts, entries)

    def _refuse_if_stale(self) -> None:
        if self.run.in_memory:
            return
        manifest = read_manifest(self.run.folder)
        if not manifest["complete"] or identity(manifest) != self.run.identity:
            raise InputError(f"another run has replaced this one in {self.run}; start again")
        if self._fingerprints() != self._input_fingerprints:
            raise InputError(f"{self.run} was fitted again meanwhile; start again")

    def _fingerprints(self) -> set[str]:
        paths = output_folder(self.run).glob(self._input_pattern) if self._input_pattern else ()
        return set(map(fingerprint, paths))


def _drafting_lock_of(folder: Path, command_id: str) -> BaseFileLock:
    """A lock that a command holds while it has drafts. The system frees it if the command dies."""
    return FileLock(folder / f".{command_id}.draft.lock")


def _release_and_delete(lock: BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
