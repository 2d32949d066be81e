"""Writing a run folder so that a crash loses nothing and two scenarios never mix."""

import os
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from uuid import uuid4
from zlib import crc32

import polars as pl
from pydantic_core import to_json

from ...environments import InputError
from ...environments.support.atomic import atomic_write
from ...environments.support.text import is_input
from ...environments.support.user_code import fingerprint
from ..spec.plan import Condition, manifest_of
from ..spec.scenario import Scenario
from .differences import other_run_in_words
from .fingerprint import digest, our_code
from .manifest import (
    MANIFEST,
    Manifest,
    identity,
    parts_by_condition,
    read_manifest,
    what_is_run,
)
from .outputs import FIT, FIT_PARTS, OutputRecord, locked
from .schema import TABLES
from .stores import checksums_path, damaged_file, is_intact, part_path, read_checksums

DAMAGED = "damaged"  # For files that have a part's name, but are not as they were written.
OWNER = ".epicycle.run"  # Holds the run's identity, which is quicker to read than its manifest.


def new_manifest(scenario: Scenario, conditions: list[Condition]) -> Manifest:
    """The manifest of a run in a folder, which must tell what code made each part."""
    codes = [
        digest(
            [our_code(), *map(fingerprint, condition.user_classes), _leaders_identity(condition)]
        )
        for condition in conditions
    ]
    return manifest_of(scenario, conditions) | {"code": digest(codes), "code_by_condition": codes}


def check_output_folder(folder: Path, manifest: Manifest, *, replace: bool) -> Manifest | None:
    """Refuse a folder that this run may not use. Gives the manifest of any run that is there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; choose a new folder for the run")
    # A run's manifest comes before its other files and never goes, so it is looked for last.
    occupied = folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
    if not (folder / MANIFEST).exists():
        if occupied:
            raise InputError(f"{folder} holds something other than a run; choose a new folder")
        return None
    existing = read_manifest(folder)
    if (
        replace
        or identity(existing) == identity(manifest)
        or _finished_parts_still_hold(folder, existing, manifest)
    ):
        return existing
    raise InputError(
        f"{folder} holds {other_run_in_words(existing, manifest)}; choose a new folder, or add "
        "--replace (in Python, replace=True) to delete that run"
    )


def prepare_output_folder(folder: Path, manifest: Manifest, *, replace: bool) -> None:
    """Make a folder ready for a run's parts, keeping any that this very run left there."""
    # Checked before locking too, because not even a lock may go into someone else's folder.
    check_output_folder(folder, manifest, replace=replace)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        existing = check_output_folder(folder, manifest, replace=replace)
        if replace or not existing or existing | {"complete": False} != manifest:
            # Whoever is still at work on what was here must not write again, even if we die now.
            atomic_write(folder / OWNER, b"", via=folder)
            outputs = OutputRecord(folder)
            # Fits are costly, and hold for as long as the run has the same identity.
            outputs.remove(outputs.all_but(() if replace else (FIT, FIT_PARTS)))
            if existing and replace:
                write_manifest(folder, existing | {"complete": False})
                for number in range(parts_by_condition(existing)[-1].stop):
                    _remove_part(folder, number)
            write_manifest(folder, manifest)
        for name in ("checksums", *TABLES):
            (folder / name).mkdir(exist_ok=True)
        atomic_write(folder / OWNER, identity(manifest).encode(), via=folder)


def encoded(tables: Mapping[str, pl.DataFrame]) -> dict[str, bytes]:
    """The files of one part."""
    files = {}
    for table, frame in tables.items():
        buffer = BytesIO()
        frame.write_parquet(buffer, compression="lz4")
        files[table] = buffer.getvalue()
    return files


def write_files(folder: Path, number: int, files: Mapping[str, bytes], run: str) -> None:
    """Write an encoded part, unless it is there already. It counts once all of it is there."""
    with locked(folder):
        _check_not_replaced(folder, run)
        if damaged_file(folder, number):
            outputs = OutputRecord(folder)
            outputs.remove(outputs.all_but((FIT, FIT_PARTS)))
            _remove_part(folder, number)
            for table, content in files.items():
                atomic_write(part_path(folder, table, number), content, via=folder)
            checksums = {table: crc32(content) for table, content in files.items()}
            atomic_write(checksums_path(folder, number), to_json(checksums), via=folder)


def finish(folder: Path, manifest: Manifest, parts: int) -> bool:
    """Mark a run as complete if every part is there, whoever wrote it."""
    with locked(folder):
        _check_not_replaced(folder, identity(manifest))
        complete = all(checksums_path(folder, number).exists() for number in range(parts))
        write_manifest(folder, manifest | {"complete": complete})
    return complete


def write_manifest(folder: Path, manifest: Manifest) -> None:
    # A part that a power cut tears can be made again, but not without the manifest.
    atomic_write(folder / MANIFEST, to_json(manifest, indent=1), durable=True, via=folder)


def _remove_part(folder: Path, number: int) -> None:
    """Delete a part's files. Any that are not as they were written are set aside instead."""
    checksums = read_checksums(folder, number)
    if checksums is None:
        _set_aside(checksums_path(folder, number), folder)
    for table in TABLES:
        path = part_path(folder, table, number)
        if checksums and is_intact(path, checksums[table]) and not is_input(path):
            path.unlink()
        else:
            _set_aside(path, folder)
    checksums_path(folder, number).unlink(missing_ok=True)


def _set_aside(path: Path, folder: Path) -> None:
    if os.path.lexists(path):
        (folder / DAMAGED).mkdir(exist_ok=True)
        path.replace(folder / DAMAGED / f"{path.parent.name}-{uuid4().hex[:8]}-{path.name}")


def _finished_parts_still_hold(folder: Path, existing: Manifest, manifest: Manifest) -> bool:
    """Whether only code that has yet to finish a part has changed, as when a model is mended."""
    if (
        what_is_run(existing) != what_is_run(manifest)
        or existing["versions"] != manifest["versions"]
    ):
        return False
    old_codes = existing.get("code_by_condition")
    new_codes = manifest.get("code_by_condition")
    if not old_codes or not new_codes or old_codes == new_codes:
        return False
    for parts, old, new in zip(parts_by_condition(existing), old_codes, new_codes, strict=True):
        if old != new and any(checksums_path(folder, number).exists() for number in parts):
            return False
    return True


def _check_not_replaced(folder: Path, run: str) -> None:
    if (folder / OWNER).read_text() != run:
        raise InputError(f"another run has replaced this one in {folder}")


def _leaders_identity(condition: Condition) -> str:
    return condition.leaders.identity if condition.leaders else ""
