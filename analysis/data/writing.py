"""Writing imported tables as an ordinary run folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...environments.abilities import ExtraColumns
from ...environments.catalogue import task_type
from ...scenarios.storage.folder import encoded, finish, prepare_output_folder, write_files
from ...scenarios.storage.manifest import FORMAT, ConditionRecord, Manifest, identity
from ...scenarios.storage.schema import Tables, assemble


@dataclass(frozen=True)
class Imported:
    scenario: Mapping[str, Any]
    conditions: Sequence[tuple[ConditionRecord, Iterable[Tables]]]  # Each with its parts.
    columns: ExtraColumns
    notes: Sequence[str]  # What was read, and what was left out.
    code_folder: Path | None = None  # Where any task of the user's own is.


def write(imported: Imported, folder: Path, *, replace: bool) -> None:
    """The folder is touched only once every part has been made."""
    files: list[dict[str, bytes]] = []
    records, digest = list[ConditionRecord](), sha256()
    for record, parts in imported.conditions:
        task = task_type(record["task"], imported.code_folder).model_validate(record["task"])
        labels, before = {**record["cell"], "group": record["group"]}, len(files)
        for part in parts:
            frames = {table: [frame] for table, frame in part.items()}
            tables = assemble(frames, labels, task, imported.columns)
            files.append(encoded(tables))
            digest.update(b"".join(files[-1].values()))
        records.append({**record, "parts": len(files) - before})
    groups = {record["group"]: {"subjects": record["subjects"]} for record in records}
    defaults = {"task": records[0]["task"], "timing": records[0]["timing"], "groups": groups}
    manifest: Manifest = {
        "program": "epicycle",
        "format": FORMAT,
        "complete": False,
        "scenario": {**defaults, **imported.scenario, "data": digest.hexdigest()[:32]},
        "conditions": records,
        "columns": imported.columns,
        "versions": {"epicycle": version("epicycle")},
        "code": "",
        "imported": list(imported.notes),
    }
    prepare_output_folder(folder, manifest, replace=replace)
    run = identity(manifest)
    for number, part_files in enumerate(files):
        write_files(folder, number, part_files, run)
    finish(folder, manifest, len(files))
