"""Reading back the CSV files that `export` writes."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from ...environments import InputError
from ...environments.abilities import ExtraColumns
from ...environments.catalogue import task_type
from ...environments.support.arrays import first_true
from ...environments.support.errors import at
from ...environments.support.table_reader import Sheet, read_sheet
from ...environments.support.text import FORMULA, read_text
from ...scenarios.spec.scenario import checked
from ...scenarios.storage.manifest import ConditionRecord
from ...scenarios.storage.migration import NEW_IN_FORMAT_2, format_1_columns, migrated_tables
from ...scenarios.storage.schema import TABLES, Schema, Tables, rows_of, schema
from ..report.wording import counted
from .exporting import DESCRIPTION
from .writing import Imported

KEYS = {  # What tells one row from the rest. Judgements may repeat, since probes can.
    "subjects": ["member", "subject", "role"],
    "problems": ["member", "subject", "role", "problem"],
    "events": ["member", "subject", "role", "problem", "trial", "event"],
}


@dataclass(frozen=True)
class Description:
    """What an export says of itself."""

    version: int
    scenario: Mapping[str, Any]
    conditions: list[ConditionRecord]
    columns: ExtraColumns
    tables: Collection[str]  # Those that have a file.
    rows: Mapping[str, int]  # How many each table had.
    trials: int | None  # The events that were outcomes, if they were counted.
    absent: Mapping[str, Sequence[str]]  # Each table's columns of text that have no values.


def read_exported(files: Sequence[Path]) -> Imported:
    """Any of an export's files, or their folder, stands for all of them."""
    folders = {(path if path.is_dir() else path.parent).resolve() for path in files}
    folder = files[0] if files[0].is_dir() else files[0].parent
    ours = all(path.is_dir() or path.stem in (*TABLES, Path(DESCRIPTION).stem) for path in files)
    if len(folders) > 1 or not ours or not (folder / DESCRIPTION).is_file():
        raise InputError(
            f"{files[0]}: give --map to say what its columns hold. Without one, only a folder "
            f"that `epicycle export` wrote can be read, with its {DESCRIPTION}"
        )
    described = _description(folder)
    conditions = described.conditions
    task = checked(task_type(conditions[0]["task"]), conditions[0]["task"])
    tables: dict[str, pl.DataFrame] = {}
    for table in TABLES:
        types = schema(table, task, described.columns, conditions[0]["cell"])
        if described.version == 1 and table == "judgements":
            types = {name: dtype for name, dtype in types.items() if name not in NEW_IN_FORMAT_2}
        tables[table] = pl.DataFrame(schema=types)
        if table in described.tables:
            tables[table] = _read_table(folder / f"{table}.csv", types, described, tables)
    notes = [
        f"{counted(len(frame), 'row')} of {name}" for name, frame in tables.items() if len(frame)
    ]
    if described.version == 1:
        conditions, tables = migrated_tables(described.scenario, conditions, tables)
    parts = [(record, [rows_of(record, tables)]) for record in conditions]
    return Imported(described.scenario, parts, described.columns, notes)


def _description(folder: Path) -> Description:
    try:
        with at(folder / DESCRIPTION):
            text = read_text(folder / DESCRIPTION)
        found = json.loads(text)
        version = found.get("format", 1)
        described = Description(
            version=version,
            scenario=found["scenario"],
            conditions=found["conditions"],
            columns=found["columns"] if version > 1 else format_1_columns(found["parameters"]),
            tables=found["tables"],
            rows=found.get("rows", {}),
            trials=found.get("trials"),
            absent=found.get("absent", {}),
        )
        _ = described.conditions[0]["task"]
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError(f"{folder / DESCRIPTION} is damaged; export the run again") from None
    return described


def _read_table(path: Path, types: Schema, described: Description, earlier: Tables) -> pl.DataFrame:
    table = path.stem
    sheet = read_sheet(path, list(types))
    optional = [*described.columns.get(table, ()), *described.absent.get(table, ())]
    frame = pl.DataFrame(_typed(sheet, name, dtype, optional) for name, dtype in types.items())
    labels = pl.DataFrame([{**c["cell"], "group": c["group"]} for c in described.conditions])
    parent = labels
    if table != "subjects":
        parent = earlier["subjects" if table == "problems" else "problems"]
    _check(sheet, frame, table, labels.columns, parent)
    _check_order(sheet, frame, labels.columns)
    if table == "events":
        _check_trials(sheet, frame, described.conditions)
    _check_count(path, len(frame), described.rows.get(table), "row")
    if table == "events" and described.trials is not None:  # A model may name any other event.
        _check_count(path, len(frame.filter(event="outcome")), described.trials, "outcome")
    return frame


def _check_count(path: Path, count: int, exported: int | None, noun: str) -> None:
    """A spreadsheet drops the rows past its limit, and a copy that is cut short looks whole."""
    if count == exported or (count and exported is None):
        return
    then = "some" if exported is None else f"{exported:,}"
    raise InputError(
        f"{path} has {counted(count, noun)}, but was exported with {then}; export the run again"
    )


def _check_order(sheet: Sheet, frame: pl.DataFrame, labels: list[str]) -> None:
    """Refuse a table that was sorted, so that a subject's trials or answers are out of turn."""
    episode = pl.struct(pl.selectors.by_name(*labels, *KEYS["problems"], require_all=False))
    for column in (name for name in ("trial", "answer_order") if name in frame):
        rows = frame.with_row_index()
        if "event" in frame:
            rows = rows.filter(event="outcome")
        backwards = rows.filter(pl.col(column).diff().over(episode) < 0)["index"]
        if len(backwards):
            message = "this row is out of its order; import the table as it was exported, unsorted"
            raise sheet.fault(backwards[0], column, message)


def _typed(sheet: Sheet, column: str, dtype: Any, optional: Collection[str]) -> pl.Series:
    text = sheet.cells[column]
    if dtype == pl.String:
        guarded = text.str.starts_with("'") & text.str.slice(1).str.contains(FORMULA)
        text = text.zip_with(~guarded.fill_null(False), text.str.slice(1))
        if column not in optional:
            return text.fill_null("")
        # A program that took a column of labels for numbers may have saved 1 as 1.0.
        return text.str.strip_suffix(".0") if text.str.contains(r"^\d+\.0$").all() else text
    if dtype == pl.Boolean:
        meanings = {"true": True, "false": False, "1": True, "0": False}
        values = text.str.to_lowercase().replace_strict(meanings, default=None)
        wrong, expected = values.is_null() & text.is_not_null(), "true or false"
    else:
        infinite = text.str.to_lowercase().eq_missing("inf")
        finite = replace(sheet, cells=text.set(infinite, None).to_frame())
        values = finite.numbers(column).set(infinite, float("inf"))
        wrong, expected = (values % 1).ne_missing(0) & (dtype == pl.Int64), "a whole number"
        wrong &= values.is_not_null() | (column in ("subject", "trial", "trials"))
    if (row := first_true(wrong)) is not None:
        raise sheet.fault(row, column, f"should be {expected}, not {text[row] or ''!r}")
    return values.cast(dtype)


def _check(
    sheet: Sheet, frame: pl.DataFrame, table: str, labels: list[str], parent: pl.DataFrame
) -> None:
    """Refuse a row that is there twice, or that belongs to nobody."""
    if table in KEYS:
        keys = frame.select(
            pl.struct(pl.selectors.by_name(*labels, *KEYS[table], require_all=False))
        ).to_series()
        once = frame["event"] == "outcome" if table == "events" else True
        if (row := first_true(~keys.is_first_distinct() & once)) is not None:
            raise sheet.fault(row, KEYS[table][-1 - (table == "events")], "this row is there twice")
    shared = [key for key in [*labels, *KEYS["problems"]] if key in parent and key in frame]
    if len(strays := frame.select(shared).with_row_index().join(parent, shared, "anti")):
        row = strays["index"].sort()[0]
        raise sheet.fault(
            row, shared[-1], "this row belongs to no group, subject or problem of the run"
        )


def _check_trials(sheet: Sheet, events: pl.DataFrame, conditions: Sequence[Any]) -> None:
    """Refuse a trial that the task cannot have."""
    outcomes = events.with_row_index().filter(event="outcome")
    for condition in conditions:
        task = checked(task_type(condition["task"]), condition["task"])
        labels = {**condition["cell"], "group": condition["group"]}
        own = outcomes.filter(pl.selectors.by_name(key) == value for key, value in labels.items())
        for (problem,), rows in own.partition_by("problem", as_dict=True).items():
            rules = task.rules_of(problem)
            kinds = rows.unique(list(task.trial_columns), keep="first", maintain_order=True)
            try:
                rules.read(kinds)
            except InputError:
                for row in kinds.iter_slices(1):
                    try:
                        rules.read(row)
                    except InputError as error:
                        column = list(task.trial_columns)[-1]
                        raise sheet.fault(row["index"][0], column, str(error)) from None
