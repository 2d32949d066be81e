"""Writing a run folder so that a crash loses nothing and two scenarios never mix."""

import inspect
import json
import shutil
from collections.abc import Iterable, Mapping
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4
from zlib import crc32

import polars as pl
from filelock import FileLock
from pydantic_core import to_json, to_jsonable_python

from ..environments import InputError
from .log import FORMAT, MANIFEST, part_path, read_manifest, receipt_path
from .plan import Condition
from .scenario import Scenario
from .tables import TABLES

PACKAGES = ("epicycle", "numpy", "scipy", "simpy", "networkx", "numba", "polars")
LOCK = ".lock"
DERIVED = ("report.html", "figures", "fits")  # What analysis writes beside the tables.


def new_manifest(scenario: Scenario, conditions: list[Condition]) -> dict[str, Any]:
    resolved = to_jsonable_python(
        scenario.model_dump(mode="json", exclude_none=True, fallback=_by_name),
        inf_nan_mode="strings",
    )
    described = json.loads(to_json([c.describe() for c in conditions], inf_nan_mode="strings"))
    own_code = {model for condition in conditions for model in condition.own_code}
    sources = [condition.leaders.identity for condition in conditions if condition.leaders]
    return {
        "program": "epicycle",
        "format": FORMAT,
        "complete": False,
        "scenario": resolved,
        "conditions": described,
        "versions": _versions(),
        "code": _digest([_our_code(), *sorted(map(_source, own_code)), *sources]),
    }


def identity(manifest: Mapping[str, Any]) -> str:
    """The same for two manifests only if their parts can stand in for each other."""
    return _digest([_what(manifest), manifest["code"], json.dumps(manifest["versions"])])


def claim(folder: Path, manifest: dict[str, Any], *, replace: bool) -> None:
    """Make a folder ready for a run's parts, keeping any that this very run left there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; choose a new folder for the run")
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if any(not name.startswith(".") for name in names) and not names & {MANIFEST, LOCK}:
        raise InputError(f"{folder} holds something other than a run; choose a new folder")
    if MANIFEST in names:
        read_manifest(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK):
        if (folder / MANIFEST).exists():
            found = read_manifest(folder)
            if replace:
                _clear(folder, found)
            elif identity(found) != identity(manifest):
                differs = (
                    "of another scenario" if _what(found) != _what(manifest) else "by other code"
                )
                raise InputError(
                    f"{folder} holds a run {differs}; choose a new folder, or add --replace "
                    "(in Python, replace=True) to delete that run"
                )
        elif any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(f"{folder} holds something other than a run; choose a new folder")
        write_manifest(folder, manifest)
        for name in (*TABLES, "checksums"):
            (folder / name).mkdir(exist_ok=True)


def write_part(folder: Path, number: int, tables: Mapping[str, pl.DataFrame], run: str) -> None:
    """Write one part of the run with this identity. It counts only once all of it is there."""
    contents = {}
    for table, frame in tables.items():
        frame.write_parquet(buffer := BytesIO(), compression="lz4")
        contents[table] = buffer.getvalue()
    with FileLock(folder / LOCK):
        _still_ours(folder, run)
        for table, content in contents.items():
            write_whole(part_path(folder, table, number), content, folder)
        sums = {table: crc32(content) for table, content in contents.items()}
        write_whole(receipt_path(folder, number), to_json(sums), folder)


def finish(folder: Path, manifest: dict[str, Any], parts: int) -> bool:
    """Mark a run as complete if every part is there, whoever wrote it."""
    with FileLock(folder / LOCK):
        _still_ours(folder, identity(manifest))
        complete = all(receipt_path(folder, number).exists() for number in range(parts))
        write_manifest(folder, manifest | {"complete": complete})
    return complete


def write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    write_whole(folder / MANIFEST, to_json(manifest, indent=1), folder)
    write_whole(folder / ".run", identity(manifest).encode(), folder)


def write_whole(path: Path, content: bytes, folder: Path) -> None:
    """Write a file so that it appears whole or not at all. The folder's lock must be held."""
    draft = folder / ".draft"
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _still_ours(folder: Path, run: str) -> None:
    if (folder / ".run").read_text() != run:
        raise InputError(f"another run has replaced this one in {folder}")


def _clear(folder: Path, manifest: dict[str, Any]) -> None:
    """Delete a run, and leave whatever else its owner has put beside it."""
    write_manifest(folder, manifest | {"complete": False})
    for name in ("checksums", *TABLES, *DERIVED):
        if (folder / name).is_dir():
            shutil.rmtree(folder / name)
        (folder / name).unlink(missing_ok=True)


def _what(manifest: Mapping[str, Any]) -> str:
    return json.dumps([manifest["scenario"] | {"title": ""}, manifest["conditions"]])


def _by_name(value: object) -> str:
    return f"{value.__module__}:{value.__qualname__}" if isinstance(value, type) else repr(value)


def _digest(texts: Iterable[str]) -> str:
    return sha256("\0".join(texts).encode()).hexdigest()[:32]


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}


@cache
def _our_code() -> str:
    root = Path(__file__).parent.parent
    folders = ("environments", "agents", "scenarios")
    files = sorted(path for folder in folders for path in (root / folder).rglob("*.py"))
    return _digest(path.read_text("utf-8") for path in files)


def _source(model: type) -> str:
    """The file that defines a user's class. Without one, no two runs can be known to agree."""
    try:
        return Path(inspect.getfile(model)).read_text("utf-8", "replace")
    except (OSError, TypeError):
        return uuid4().hex
