"""Reading a user's file of contingency tables, which has one table to a row."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ..support.arrays import Ints, first_true
from ..support.errors import InputError, at, unknown
from ..support.numbers import MISSING, CellError, refuse_missing_codes
from ..support.table_reader import Sheet, read_sheet
from .rules import CELLS
from .tables import Direction, checked_count

MAX_TABLES = 10_000
COLUMNS = (*CELLS, "name", "direction", "rating")


def read_tables(
    path: Path, renamed: Mapping[str, str], missing: Sequence[float] | None
) -> dict[str, dict[str, Any]]:
    """The tables in a file with one to a row. `renamed` gives the file's names for our columns."""
    names = {column: renamed.get(column, column) for column in COLUMNS}
    required = [names[column] for column in COLUMNS if column in CELLS or column in renamed]
    sheet = read_sheet(path, required, list(names.values()))
    if not 0 < len(sheet.rows) <= MAX_TABLES:
        raise InputError(f"{path}: should have 1 to {MAX_TABLES:,} tables, not {len(sheet.rows):,}")
    _refuse_near_misses(sheet, names)

    counts = np.array([_counts_in(sheet, names[cell]) for cell in CELLS]).T
    _refuse_totals(sheet, names, counts)
    keys: dict[str, list[Any]] = {"counts": counts.tolist()}
    if names["direction"] in sheet.cells:
        keys["direction"] = _directions_in(sheet, names["direction"])
    if names["rating"] in sheet.cells:
        keys["rating"] = _ratings_in(sheet, names["rating"], missing)
    return {
        name: {key: values[index] for key, values in keys.items()}
        for index, name in enumerate(_names_in(sheet, names["name"]))
    }


def check_columns(renamed: object) -> dict[str, str]:
    """The task's `columns` key, once it is known to give each of our columns a different name."""
    with at("columns"):
        if not isinstance(renamed, dict) or not all(type(name) is str for name in renamed.values()):
            raise InputError(f"should be a table such as {{ rating = 'mean' }}, not {renamed!r}")
        for column in renamed:
            if column not in COLUMNS:
                raise unknown("column", column, COLUMNS)
        names = [renamed.get(column, column) for column in COLUMNS]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"{name!r} would be read as two of our columns")
    return renamed


def _refuse_near_misses(sheet: Sheet, names: Mapping[str, str]) -> None:
    """A misspelt optional column would otherwise go unread, and unnoticed."""
    read = {name.casefold() for name in names.values()}
    spare = {written.strip().casefold() for written in sheet.header} - read
    for column, name in names.items():
        if name in sheet.cells:
            continue
        near = get_close_matches(name, spare, n=1, cutoff=0.85)
        if near:
            raise InputError(
                f"{sheet.path}: has no column {name!r}, but has {near[0]!r}; rename it, "
                f"or set columns = {{ {column} = {near[0]!r} }}"
            )


def _refuse_totals(sheet: Sheet, names: Mapping[str, str], counts: Ints) -> None:
    """A last row of totals is no table, unless its name says that it is meant as one."""
    name = sheet.cells[names["name"]][-1] if names["name"] in sheet.cells else None
    adds_up = len(counts) > 2 and (counts[-1] == counts[:-1].sum(0)).all()
    if adds_up and (name is None or re.search(r"\b(totals?|sum)\b", name, re.IGNORECASE)):
        message = "this row is the total of the others; delete it, or name it 'pooled' to keep it"
        raise sheet.fault(len(counts) - 1, names["a"], message)


def _counts_in(sheet: Sheet, column: str) -> list[int]:
    counts = []
    for index, number in enumerate(sheet.numbers(column)):
        if number is None:
            raise sheet.fault(index, column, "the count is missing; write 0 for no cases")
        text = sheet.cells[column][index]
        if re.fullmatch(r"[1-9]\d{0,2}[.,]000", text):
            raise sheet.fault(index, column, f"{text!r} is ambiguous; write it in digits alone")
        try:
            counts.append(checked_count(number))
        except InputError as error:
            raise sheet.fault(index, column, str(error)) from None
    return counts


def _ratings_in(sheet: Sheet, column: str, missing: Sequence[float] | None) -> list[float | None]:
    ratings = sheet.numbers(column).replace(list(missing or ()), None)
    if missing != []:
        try:
            refuse_missing_codes(ratings.to_numpy())
        except CellError as error:
            raise sheet.fault(error.index, column, str(error)) from None
    return ratings.to_list()


def _directions_in(sheet: Sheet, column: str) -> list[str | None]:
    words = sheet.cells[column].replace(MISSING, None).str.to_lowercase()
    index = first_true(~words.is_in(get_args(Direction)))
    if index is not None:
        error = unknown("direction", words[index], get_args(Direction))
        raise sheet.fault(index, column, str(error))
    return words.to_list()


def _names_in(sheet: Sheet, column: str) -> list[str]:
    """A table with no name is called by its place in the file."""
    given = sheet.cells[column] if column in sheet.cells else [None] * len(sheet.rows)
    rows: dict[str, int] = {}
    for index, (row, given_name) in enumerate(zip(sheet.rows, given, strict=True)):
        name = given_name or f"table {index + 1}"
        if rows.setdefault(name, row) != row:
            raise sheet.fault(index, column, f"{name!r} is the name of row {rows[name]} too")
    return list(rows)
