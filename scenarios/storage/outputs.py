"""Files that are made from a run, such as reports, fits and exports.

Epicycle deletes or overwrites only a file that it wrote, has a record of, and finds unchanged.
"""

import json
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path, PurePosixPath

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from ...environments import InputError
from ...environments.support.atomic import atomic_write
from ...environments.support.text import is_input
from .manifest import read_manifest

RECORD = ".epicycle.json"
# What made a file. Those made from a fit go when there is a new fit, and all go with their run.
REPORT = "report"
TRACE = "trace"
PLANS = "plans"
EXPORT = "export"
FIT = "fit"
FIT_PARTS = "fit parts"
FIT_EXPORT = "fit export"
FIT_NAME = r"\w[\w-]{0,59}"

_TABLES = "subjects|problems|events|judgements|beliefs"
_FIT_TABLES = "estimates|latents|check|models"
_FIGURES = (
    r"effects|accuracy|learning|graphs-\d+|interventions|cost|blocking|errors|predictions|ratings"
    r"|(weight|variance|attention|mixing|posterior)(_\d+)?|judgements|answers|fits|estimates|check"
)
_EXPORTED = r"csv/({0})\.csv|psych-ds/data/task-\w+_description-({0})_data\.csv"
FORMAT_1_NAMES = {  # Such a folder has no record, and files with these names count as ours.
    REPORT: rf"report\.html|figures/({_FIGURES})\.(svg|pdf|png)",
    TRACE: r"figures/trace\.svg",
    PLANS: r"(recovery|power)\.html|figures/(confusion|recovery|power)\.svg",
    FIT: rf"fits/({_FIT_TABLES})\.parquet",
    FIT_PARTS: r"fits/parts/[0-9a-f]{32}\.(estimates|latents)",
    EXPORT: _EXPORTED.format(_TABLES) + r"|csv/run\.json|psych-ds/dataset_description\.json",
    FIT_EXPORT: _EXPORTED.format(_FIT_TABLES),
}

# For each path: what made it, and the fingerprints that it may have. This is the record's JSON.
Entries = dict[str, tuple[str, list[str]]]
_ENTRIES = TypeAdapter(Entries)


def fit_path(name: str | None, table: str = "models") -> str:
    """Where one table of a fit is, in its run's folder."""
    if name is not None and (not re.fullmatch(FIT_NAME, name) or name.lower() == "parts"):
        raise InputError(f"name: should be letters, digits and hyphens, and not 'parts': {name!r}")
    return f"fits/{name}/{table}.parquet" if name else f"fits/{table}.parquet"


def locked(folder: Path) -> FileLock:
    """The right to change a folder. The system frees it when its holder dies."""
    return FileLock(folder.resolve() / ".epicycle.lock", is_singleton=True)


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:32]


class OutputRecord:
    """The record of what Epicycle wrote in a folder. To change anything, hold the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            entries = _ENTRIES.validate_json((folder / RECORD).read_bytes())
        except FileNotFoundError, NotADirectoryError:
            entries = self._in_format_1()
        except ValidationError:
            raise InputError(f"{folder / RECORD} is damaged or not ours; move it away") from None
        self._entries = {name: entry for name, entry in entries.items() if _stays_inside(name)}

    def made_by(self, makers: Collection[str]) -> list[str]:
        return [name for name, (maker, _) in self._entries.items() if maker in makers]

    def all_but(self, makers: Collection[str]) -> list[str]:
        return [name for name, (maker, _) in self._entries.items() if maker not in makers]

    def in_the_way(self, name: str) -> bool:
        """Whether something that is the user's has this name."""
        return os.path.lexists(self.folder / name) and not self._is_ours(name)

    def refuse_if_in_the_way(self, name: str) -> None:
        if self.in_the_way(name):
            raise InputError(
                f"{self.folder / name} is yours, or you have changed it, so it is not overwritten; "
                "rename it or move it away"
            )

    def remove(self, names: Collection[str]) -> None:
        """Delete those of some files that are still ours. The rest are the user's from now on."""
        self.replace(names, {}, {})

    def replace(self, old: Collection[str], drafts: Mapping[str, Path], new: Entries) -> None:
        """Remove some files, the latest first, and then move the drafts into place in order.

        After a crash there is part of one set or part of the other, and the record covers both.
        """
        if not old and not new:
            return
        affected = {*old, *new}
        ours = [name for name in self._entries if name in affected and self._is_ours(name)]
        to_delete = [name for name in ours if name in new or not is_input(self.folder / name)]
        old_or_new = {
            name: (maker, fingerprints + self._fingerprints(name))
            for name, (maker, fingerprints) in new.items()
        }
        self._save(self._entries | old_or_new)
        for name in reversed(to_delete):
            (self.folder / name).unlink()
        for name, draft in drafts.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(self.folder / name)
        unaffected = {name: entry for name, entry in self._entries.items() if name not in affected}
        self._entries = unaffected | new
        self._save(self._entries)
        self._remove_empty_parents(to_delete)

    def _remove_empty_parents(self, names: Collection[str]) -> None:
        parents = {parent for name in names for parent in Path(name).parents[:-1]}
        for parent in sorted(parents, reverse=True):
            with suppress(OSError):  # It is removed only if it is empty.
                (self.folder / parent).rmdir()

    def _fingerprints(self, name: str) -> list[str]:
        if name not in self._entries:
            return []
        _, fingerprints = self._entries[name]
        return fingerprints

    def _is_ours(self, name: str) -> bool:
        path = self.folder / name
        is_recorded_file = name in self._entries and path.is_file() and not path.is_symlink()
        return is_recorded_file and fingerprint(path) in self._fingerprints(name)

    def _save(self, entries: Entries) -> None:
        atomic_write(self.folder / RECORD, json.dumps(entries).encode())

    def _in_format_1(self) -> Entries:
        try:
            if read_manifest(self.folder)["format"] > 1:
                return {}
        except InputError:
            return {}
        paths = {
            path.relative_to(self.folder).as_posix(): path
            for path in sorted(self.folder.rglob("*"))
        }
        return {
            name: (maker, [fingerprint(path)])
            for name, path in paths.items()
            for maker, pattern in FORMAT_1_NAMES.items()
            if re.fullmatch(pattern, name) and path.is_file()
        }


def _stays_inside(name: str) -> bool:
    """A folder may come from anyone, and its record must not reach other files."""
    path = PurePosixPath(name)
    return not (path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name)
