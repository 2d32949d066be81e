"""Remembering which code has passed a check, by its fingerprint."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...environments.support.user_code import fingerprint, source_files
from ..storage.fingerprint import digest, our_code

_passed_in_this_process: set[str] = set()


class PassRecord:
    """The record that some classes passed one check. It is an empty file beside the first's module.

    An edit to any of them, or to Epicycle, gives the record another name.
    """

    def __init__(self, classes: Sequence[type], *check: str) -> None:
        names = [checked.__qualname__ for checked in classes]
        self._key = digest([our_code(), *map(fingerprint, classes), *names, *check])
        source = source_files(classes[0]).get(classes[0].__module__)
        self._file: Path | None = None
        if source and source.path.is_file():
            self._file = source.path.parent / "__pycache__" / f"epicycle-{self._key}.passed"

    def exists(self) -> bool:
        return self._key in _passed_in_this_process or bool(self._file and self._file.exists())

    def save(self) -> None:
        _passed_in_this_process.add(self._key)
        if self._file:
            with suppress(OSError):  # In a read-only folder, each process checks once.
                self._file.parent.mkdir(exist_ok=True)
                self._file.touch()
