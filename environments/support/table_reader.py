"""Reading the tables that users bring: delimited text, a workbook, JSON or Parquet."""

import csv
import json
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO, StringIO, TextIOWrapper
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .arrays import Ints
from .errors import InputError, at
from .headers import (
    NumberedRows,
    column_places,
    find_headers,
    lacking_columns,
    no_header_error,
    places_of,
    top_rows,
    without_export_rows,
)
from .numbers import CellError, read_numbers
from .text import NO_BREAK_SPACE, decoded, read_input
from .workbooks import WORKBOOKS, worksheets

MAX_BYTES = 10**9
BATCH_ROWS = 20_000
DELIMITERS = (",", "\t", ";", " ")  # A space comes last, since any title has some.
JSON = (".json", ".jsonl", ".ndjson")
PARQUET = ".parquet"
OTHER_FORMATS = {
    **dict.fromkeys([".sav", ".zsav"], "an SPSS file"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "an R file"),
    **dict.fromkeys([".pkl", ".pickle", ".psydat", ".npy", ".npz"], "a file of Python objects"),
    **dict.fromkeys([".feather", ".arrow"], "an Arrow file"),
    **dict.fromkeys([".edat", ".edat2", ".edat3"], "an E-Prime file"),
    **dict.fromkeys([".zip", ".gz", ".7z"], "a compressed file"),
    **dict.fromkeys([".pdf", ".doc", ".docx", ".html", ".xml"], "a document"),
    **dict.fromkeys([".h5", ".hdf5"], "an HDF5 file"),
    ".mat": "a MATLAB file",
    ".dta": "a Stata file",
    ".sas7bdat": "a SAS file",
    ".jasp": "a JASP file",
    ".omv": "a jamovi file",
    ".numbers": "a Numbers file",
    ".xlsb": "a binary workbook",
}


@dataclass(frozen=True, eq=False)
class Sheet:
    """The columns that were asked for, from every row below the header that is not empty."""

    path: Path
    cells: pl.DataFrame  # Stripped text, and null where there is none.
    rows: Ints  # As a spreadsheet numbers them.
    header: Sequence[str]  # Every column's name, as it is written.
    delimiter: str | None = None  # None unless the file is text.
    worksheet: str | None = None  # Its name, if the file has several with these columns.
    encoding: str | None = None  # None unless the file is text.

    @property
    def name(self) -> str:
        return f"{self.path}, worksheet {self.worksheet}" if self.worksheet else str(self.path)

    def numbers(self, column: str) -> pl.Series:
        """A column as floats, with null where a cell has no value."""
        try:
            return read_numbers(self.cells[column], among_semicolons=self.delimiter == ";")
        except CellError as error:
            raise self.fault(error.index, column, str(error)) from None

    def fault(self, index: int, column: str, message: str) -> InputError:
        """The error for one cell. `index` counts the rows of `cells` from 0."""
        return self.fault_in_row(int(self.rows[index]), column, message)

    def fault_in_row(self, row: int, column: str, message: str) -> InputError:
        written = [self.header[place] for place in places_of(column, self.header)] or [column]
        return InputError(f"{self.name}, row {row}, column {written[0].strip()!r}: {message}")


def read_sheet(
    path: str | PathLike[str], required: Sequence[str], optional: Sequence[str] = ()
) -> Sheet:
    """Read some columns of one table as text. The header is the first row with the required names.

    Names match whatever their letter case and stray spaces, and keep the caller's spelling.
    """
    sheet, *others = read_sheets(Path(path), required, optional)
    if others:
        names = ", ".join(str(table.worksheet) for table in (sheet, *others))
        raise InputError(f"{path}: the worksheets {names} all have these columns; keep one")
    return replace(sheet, cells=sheet.cells.cast(pl.String))


def read_sheets(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), encoding: str | None = None
) -> list[Sheet]:
    """Read some columns of every table in a file that has them. Cells may be categorical."""
    ending = path.suffix.lower()
    with at(path):
        if not path.is_file():
            raise InputError("is a folder" if path.is_dir() else "there is no such file")
        if ending in OTHER_FORMATS:
            raise InputError(
                f"is {OTHER_FORMATS[ending]}, which Epicycle does not read; save its table as CSV"
            )
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a table may take up to {MAX_BYTES // 10**9} GB; split it")
        try:
            if ending in WORKBOOKS:
                return _read_workbook(path, required, optional)
            if ending == PARQUET:
                return [_sheet_of(_read_parquet(path), path, required, optional)]
            if ending in JSON:
                return [_read_json(path, required, optional, encoding)]
            return [_read_delimited(path, required, optional, encoding)]
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror or error}") from None


def frame_sheet(frame: Any, name: str, required: Sequence[str]) -> Sheet:
    """Read some columns of a polars or a pandas frame."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame) and any(frame.index.names):
        frame = frame.reset_index()
    with at(name):
        return _sheet_of(frame, Path(name), required, ())


def _sheet_of(frame: Any, path: Path, required: Sequence[str], optional: Sequence[str]) -> Sheet:
    """A frame has no header among its rows, so they count from 1."""
    header = [str(column) for column in frame.columns]
    if lacking_columns(required, header):
        raise no_header_error(required, [(0, header)])
    places = column_places(header, [*required, *optional])
    columns = {name: _as_text(frame[frame.columns[place]]) for name, place in places.items()}
    return Sheet(path, _tidied(pl.DataFrame(columns)), np.arange(len(frame)) + 1, header)


def _as_text(column: Any) -> pl.Series:
    if not isinstance(column, pl.Series):
        return pl.Series(
            column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String
        )
    if column.dtype.is_nested():
        texts = (
            None if value is None else json.dumps(value, default=str, ensure_ascii=False)
            for value in column.to_list()
        )
        return pl.Series(list(texts), dtype=pl.String)
    return column.cast(pl.String)


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(read_input(path))
    except pl.exceptions.PolarsError:
        raise InputError("is not a Parquet file that can be read") from None


def _read_json(
    path: Path, required: Sequence[str], optional: Sequence[str], encoding: str | None
) -> Sheet:
    """A list of rows, or a row on each line. As in jsPsych, a key's values may differ in type."""
    content = decoded(path, encoding)
    text = content.text.strip()
    try:
        if text.startswith("[") or path.suffix.lower() == ".json":
            rows = json.loads(content.text)
        else:
            rows = [json.loads(line) for line in StringIO(text, newline=None) if line.strip()]
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not JSON: {error}") from None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError('should be a list of rows, as in [{"trial": 1}, {"trial": 2}]')
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = {key: [_json_text(row.get(key)) for row in rows] for key in keys}
    frame = pl.DataFrame(columns, dict.fromkeys(keys, pl.String))
    return replace(_sheet_of(frame, path, required, optional), encoding=content.encoding)


def _json_text(value: object) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def _read_delimited(
    path: Path, required: Sequence[str], optional: Sequence[str], encoding: str | None
) -> Sheet:
    decoding = decoded(path, encoding)
    encoding = decoding.encoding
    content = decoding.text.encode()  # A stream over a string would take four times the memory.
    del decoding
    tops = {mark: top_rows(_split(content, mark, strict=False)) for mark in DELIMITERS}
    delimiter, (number, header) = next(iter(find_headers(tops, required).items()))
    rows = _split(content, delimiter, skip=number)
    cells, numbers = _body(rows, number, header, [*required, *optional], delimiter)
    return Sheet(path, cells, numbers, header, delimiter, encoding=encoding)


def _read_workbook(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Sheet]:
    tables = worksheets(path)
    tops = {name: top_rows(_cells(table)) for name, table in tables.items()}
    headers = find_headers(tops, required)
    return [
        Sheet(
            path,
            *_body(_cells(tables[name]), number, header, [*required, *optional], None),
            header,
            worksheet=name if len(headers) > 1 else None,
        )
        for name, (number, header) in headers.items()
    ]


def _split(content: bytes, delimiter: str, *, strict: bool = True, skip: int = 0) -> NumberedRows:
    """Text as rows. If strict, a stray quote is refused, and cannot swallow the rows after it."""
    csv.field_size_limit(MAX_BYTES)  # jsPsych can put a whole recording in one cell.
    with TextIOWrapper(BytesIO(content), "utf-8", newline="") as file:
        lines = map(str.strip, file) if delimiter == " " else file
        reader = partial(csv.reader, lines, delimiter=delimiter, skipinitialspace=True)
        rows = chain(islice(reader(), skip), reader(strict=strict))
        number = 0
        try:
            for number, row in enumerate(rows, 1):
                yield number, row
        except csv.Error:
            raise InputError(
                f"row {number + 1} has a quotation mark that does not close at the end of its cell"
            ) from None


def _cells(worksheet: pl.DataFrame) -> NumberedRows:
    return enumerate(worksheet.cast(pl.String).fill_null("").iter_rows(), 1)


def _aligned(rows: NumberedRows, header: Sequence[str], delimiter: str | None) -> NumberedRows:
    """Rows whose cells stand under their names.

    A row may be wider than the header only if it is as wide as the first row, and only by a row
    name on the left or by blank cells on the right.
    """
    first = next(rows, None)
    if first is None:
        return
    first_number, first_row = first
    width = len(first_row)
    last_named = max(place for place, name in enumerate(header, 1) if name.strip() or place == 1)
    # R gives its row names no heading. Among commas, a decimal comma looks just the same.
    has_row_names = width == len(header) + 1 and delimiter != ","
    has_row_names &= delimiter == " " or bool(first_row[-1].strip())
    for number, row in chain([first], rows):
        if has_row_names and len(row) == width:
            yield number, row[1:]
        elif not has_row_names and (
            last_named <= len(row) <= len(header)
            or (len(row) == width > len(header) and not "".join(row[len(header) :]).strip())
        ):
            yield number, row
        else:
            cells = "1 cell" if len(row) == 1 else f"{len(row)} cells"
            if has_row_names:
                raise InputError(f"row {number} has {cells}, but row {first_number} has {width}")
            raise InputError(f"row {number} has {cells}, but the header has {last_named}")


def _body(
    rows: NumberedRows,
    header_number: int,
    header: Sequence[str],
    names: Sequence[str],
    delimiter: str | None,
) -> tuple[pl.DataFrame, Ints]:
    """The cells of some columns in the filled rows below the header, and those rows' numbers."""
    places = column_places(header, names)
    filled = (row for row in rows if row[0] > header_number and "".join(row[1]).strip())
    aligned = _aligned(without_export_rows(filled), header, delimiter)
    numbers = array("I")
    columns: dict[str, list[str]] = {name: [] for name in places}
    frames = []
    while True:
        batch = list(islice(aligned, 500))  # Few enough to spare the garbage collector.
        numbers.extend(number for number, _ in batch)
        for name, place in places.items():
            columns[name] += [row[place] for _, row in batch]
        if not batch or len(numbers) % BATCH_ROWS == 0:
            frames.append(_tidied(pl.DataFrame(columns, dict.fromkeys(places, pl.String))))
            columns = {name: [] for name in places}
        if not batch:
            return stacked(frames), np.asarray(numbers)


def _tidied(cells: pl.DataFrame) -> pl.DataFrame:
    """Cells with no stray spaces. Columns whose values repeat become categories, to save memory."""
    text = pl.all().str.strip_chars().str.normalize("NFC").str.replace_all(NO_BREAK_SPACE, " ")
    cells = cells.select(text.replace("", None))
    repetitive = [column.name for column in cells if column.n_unique() < BATCH_ROWS // 2]
    return cells.cast(dict.fromkeys(repetitive, pl.Categorical))


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Tidied cells, one below another. A column that is text in any frame becomes text in all."""
    varied: dict[Any, Any] = {
        column.name: pl.String for frame in frames for column in frame if column.dtype == pl.String
    }
    return pl.concat([frame.cast(varied) for frame in frames], rechunk=True)
