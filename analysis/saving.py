"""Saving what analysis makes, so that it is never stale and never costs a user's file."""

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
from ..scenarios.storage.outputs import Entries, OwnFiles, fingerprint, locked
from ..scenarios.storage.run import Run

AUTHOR = "[0-9a-f]" * 32  # The pattern of the name with which the drafts of one command begin.


def output_folder(run: Run) -> Path:
    """The run's own folder or, if that is read-only, one under `runs` in the current folder."""
    if os.access(run.folder, os.W_OK):
        return run.folder
    return Path("runs", f"{run.folder.resolve().name}-analysis-{run.identity[:6]}")


@dataclass(frozen=True)
class Draft:
    path: Path
    maker: str
    optional: bool


class Outputs:
    """Files that are written as drafts, and take their places together when the block ends.

    They are dropped if the run is replaced meanwhile or, if a file that matches the
    pattern `uses` changes, as when it is fitted again.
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
        self._uses = None if run.in_memory else uses
        self._replaced: tuple[Collection[str], str] = (), ""
        self._used = self._fingerprints()
        self._drafts: dict[str, Draft] = {}
        self._author = uuid4().hex
        self._at_work = _sign_of_life(self.folder, self._author)

    def draft(self, name: str, maker: str, *, optional: bool = False) -> Path:
        """Where to write the file `name`. An `optional` one gives way to a file of the user's."""
        if not self._drafts:
            self._begin()
        self._drafts[name] = Draft(draft_in(self.folder, self._author), maker, optional)
        return self._drafts[name].path

    def replace_earlier(self, makers: Collection[str], prefix: str = "") -> None:
        """Have the earlier files of some makers go, if their names begin with `prefix`."""
        self._replaced = makers, prefix

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, _: type | None, error: BaseException | None, __: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._commit()
            elif isinstance(error, PolarsError | OSError):
                self._check_current()  # Its files may have gone from under us.
                # This is how polars reports a full disk.
                if isinstance(error, PolarsError) and "os error" in str(error):
                    raise OSError(None, f"cannot be written: {error}", str(self.folder)) from error
        finally:
            for draft in self._drafts.values():
                draft.path.unlink(missing_ok=True)
            if self._at_work.is_locked:
                _give_up(self._at_work)

    def _begin(self) -> None:
        """Clear away the drafts of commands that were killed, and protect those to come."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            for author in {path.name[1:33] for path in self.folder.glob(f".{AUTHOR}*.draft*")}:
                sign = _sign_of_life(self.folder, author)
                with suppress(Timeout):
                    sign.acquire(blocking=False)
                    for path in self.folder.glob(f".{author}*.draft"):
                        path.unlink(missing_ok=True)
                    _give_up(sign)
            self._at_work.acquire()

    def _commit(self) -> None:
        entries: Entries = {
            name: (draft.maker, [fingerprint(draft.path)]) for name, draft in self._drafts.items()
        }
        with locked(self.folder):
            self._check_current()
            files = OwnFiles(self.folder)
            for name, draft in self._drafts.items():
                if not draft.optional:
                    files.refuse_if_in_the_way(name)
                elif files.in_the_way(name):
                    print(f"{self.folder / name} is yours, and is left as it is.", file=sys.stderr)
                    del entries[name]
            drafts = {name: self._drafts[name].path for name in entries}
            makers, prefix = self._replaced
            earlier = [name for name in files.made_by(makers) if name.startswith(prefix)]
            files.replace(earlier, drafts, entries)

    def _check_current(self) -> None:
        if self.run.in_memory:
            return
        now = read_manifest(self.run.folder)
        if not now["complete"] or identity(now) != self.run.identity:
            raise InputError(f"another run has replaced this one in {self.run}; start again")
        if self._fingerprints() != self._used:
            raise InputError(f"{self.run} was fitted again meanwhile; start again")

    def _fingerprints(self) -> set[str]:
        paths = output_folder(self.run).glob(self._uses) if self._uses else ()
        return set(map(fingerprint, paths))


def _sign_of_life(folder: Path, author: str) -> BaseFileLock:
    """A lock that a command holds while it has drafts. The system frees it if the command dies."""
    return FileLock(folder / f".{author}.draft.lock")


def _give_up(lock: BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
