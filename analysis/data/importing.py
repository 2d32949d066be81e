"""Making a run folder from people's data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ...environments import InputError
from ...environments.support.table_reader import JSON, PARQUET, Sheet, frame_sheet, read_sheets
from ...environments.support.workbooks import WORKBOOKS
from ...scenarios.storage.run import Run
from ..measures.contrasts import declared_tests
from ..report.wording import listed
from .exported import read_exported
from .map import Map, MapSource, load_map
from .people import importer_for, read_people
from .rows import MappedRows
from .served import is_study, read_study
from .writing import encode

File = str | PathLike[str]
SPREADSHEETS = (".csv", ".tsv", ".txt", *WORKBOOKS)
OTHER_TABLES = (*JSON, PARQUET)  # Beside spreadsheets, these are copies or descriptions of them.
MOST_NAMED = 20  # Of the files that were not read.


def import_data(
    files: Any, out: File, *, map: MapSource | None = None, replace: bool = False
) -> Run:
    """Read tables of trials into the run folder `out`.

    `files` is a file, a folder of files, a polars or pandas frame, or a list of any of these.
    `map` says what the columns hold: a TOML file, a bundled name, or a dict. Without it, the files
    must be the folder of a study that was served, or ones that `export` wrote. The run's
    `manifest["imported"]` says what was left out.
    """
    sources = [files] if _is_frame(files) or isinstance(files, str | PathLike) else list(files)
    if not sources:
        raise InputError("name at least one file to import")
    studies = [source for source in sources if not _is_frame(source) and is_study(Path(source))]
    if studies:
        if len(sources) > 1 or map is not None:
            raise InputError(f"{studies[0]} is a study; import it alone, and with no map")
        imported = read_study(Path(studies[0]))
    elif map is not None:
        mapping = load_map(map)
        importer = importer_for(mapping)
        imported = read_people(_rows(sources, mapping), importer)
    elif any(_is_frame(source) for source in sources):
        raise InputError("map: a frame needs one, to say what its columns hold")
    else:
        imported = read_exported([Path(source) for source in sources])
    run = encode(imported)
    if map is not None:
        _check_contrasts(run.opened(imported.code_folder))
    run.write(Path(out), replace=replace)
    return Run(out, imported.code_folder)


def _check_contrasts(run: Run) -> None:
    try:
        declared_tests(run, {}, effects=False)
    except InputError as error:
        raise InputError(f"the map's {error}") from None


def _is_frame(source: object) -> bool:
    return hasattr(type(source), "columns")


def _rows(sources: Sequence[Any], mapping: Map) -> MappedRows:
    sheets: list[Sheet] = []
    read: set[Path] = set()
    unread: list[str] = []
    for number, source in enumerate(sources, 1):
        if _is_frame(source):
            name = f"frame {number}" if len(sources) > 1 else "frame"
            sheets.append(frame_sheet(source, name, mapping.file_columns))
            continue
        for path in _tables_in(Path(source), unread):
            if path.resolve() not in read:
                read.add(path.resolve())
                sheets += read_sheets(path, mapping.file_columns, encoding=mapping.encoding)
    rows = MappedRows(sheets, mapping)
    rows.notes += _encoding_notes(sheets, mapping)
    if unread:
        rows.notes.append(f"nothing from {listed(unread, MOST_NAMED)}")
    return rows


def _encoding_notes(sheets: Sequence[Sheet], mapping: Map) -> Iterator[str]:
    """Text that is not Unicode does not say what it is, so the user should check its names."""
    files = defaultdict(list)
    for sheet in sheets:
        if sheet.encoding and not sheet.encoding.startswith("utf"):
            files[sheet.encoding].append(sheet.path.name)
    advice = "" if mapping.encoding else " (if names look wrong, give the map an `encoding`)"
    for encoding, names in files.items():
        yield f"{listed(names)} in the encoding {encoding}{advice}"


def _tables_in(path: Path, unread: list[str]) -> list[Path]:
    """A file, or the tables in a folder. Whatever else the folder shows is added to `unread`."""
    if not path.is_dir():
        return [path]
    shown = [inner for inner in sorted(path.iterdir()) if inner.name[0] not in ".~"]
    for endings in (SPREADSHEETS, OTHER_TABLES):
        tables = [inner for inner in shown if inner.suffix.lower() in endings and inner.is_file()]
        if tables:
            unread += [inner.name for inner in shown if inner not in tables]
            return tables
    raise InputError(f"{path} has no files that end in {', '.join(SPREADSHEETS + OTHER_TABLES)}")
