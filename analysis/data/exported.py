"""Reading back the CSV files that `export` writes."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ...environments import InputError
from ...environments.catalogue import task_type
from ...environments.support.arrays import first_true
from ...environments.support.table_reader import Sheet, read_sheet
from ...environments.support.text import FORMULA, read_text
from ...scenarios.spec.scenario import checked
from ...scenarios.storage.migration import NEW_IN_FORMAT_2, format_1_columns, migrated_tables
from ...scenarios.storage.schema import TABLES, rows_of, schema
from .exporting import DESCRIPTION
from .writing import Imported

KEYS = {  # What tells one row from the rest. Judgements may repeat, since probes can.
    "subjects": ["member", "subject", "role"],
    "problems": ["member", "subject", "role", "problem"],
    "events": ["member", "subject", "role", "problem", "trial", "event"],
}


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
    try:
        described = json.loads(read_text(folder / DESCRIPTION))
        conditions, version = described["conditions"], described.get("format", 1)
        columns = described["columns"] if version > 1 else format_1_columns(described["parameters"])
        first, written, scenario = conditions[0], described["tables"], described["scenario"]
    except ValueError, LookupError, TypeError:
        raise InputError(f"{folder / DESCRIPTION} is damaged; export the run again") from None

    task = checked(task_type(first["task"]), first["task"])
    labels = pl.DataFrame([{**c["cell"], "group": c["group"]} for c in conditions])
    tables: dict[str, pl.DataFrame] = {}
    for table in TABLES:
        types = schema(table, task, columns, first["cell"])
        if version == 1 and table == "judgements":
            types = {name: dtype for name, dtype in types.items() if name not in NEW_IN_FORMAT_2}
        tables[table] = pl.DataFrame(schema=types)
        if table in written:
            sheet = read_sheet(folder / f"{table}.csv", list(types))
            optional = [*columns.get(table, ()), *described.get("absent", {}).get(table, ())]
            tables[table] = frame = pl.DataFrame(
                _typed(sheet, *pair, optional) for pair in types.items()
            )
            parent = {"subjects": labels, "problems": tables["subjects"]}.get(table)
            _check(
                sheet,
                frame,
                table,
                labels.columns,
                tables["problems"] if parent is None else parent,
            )
            if table == "events":
                _check_trials(sheet, frame, conditions)
    notes = [f"{len(frame):,} rows of {table}" for table, frame in tables.items() if len(frame)]
    if version == 1:
        conditions, tables = migrated_tables(scenario, conditions, tables)
    parts = [(record, [rows_of(record, tables)]) for record in conditions]
    return Imported(scenario, parts, columns, notes)


def _typed(sheet: Sheet, column: str, dtype: Any, optional: Collection[str]) -> pl.Series:
    text = sheet.cells[column]
    if dtype == pl.String:
        guarded = text.str.starts_with("'") & text.str.slice(1).str.contains(FORMULA)
        text = text.zip_with(~guarded.fill_null(False), text.str.slice(1))
        return text if column in optional else text.fill_null("")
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
