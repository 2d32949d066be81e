"""The cells of a workbook as text, as its owner sees them.

The library gives each cell's value. It gives nothing for an error or for a formula that was never
worked out, and 0.92 for 92%, so those three are looked up in the file itself.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse
from zipfile import BadZipFile, ZipFile, is_zipfile

import polars as pl

from .errors import InputError
from .text import read_input

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
UNCALCULATED = "#UNCALCULATED!"  # Stands for a formula that has no value.
PERCENT_FORMATS = {"9", "10"}  # Those that Excel has built in.
NOT_A_FORMAT = r'"[^"]*"|\\.'  # In a number's format, a % that is quoted multiplies nothing.


@dataclass(frozen=True)
class Cell:
    """A cell that shows something other than its value. Rows and columns count from 0."""

    row: int
    column: int
    text: str


def worksheets(path: Path) -> dict[str, pl.DataFrame]:
    """Every worksheet from its first row and column, with null for an empty cell."""
    from fastexcel import FastExcelError  # Only workbooks need it.

    content = read_input(path)
    try:
        sheets = pl.read_excel(
            content,
            sheet_id=0,
            has_header=False,
            infer_schema_length=0,
            read_options={"skip_rows": 0},  # Empty rows at the top count too.
            drop_empty_rows=False,
            drop_empty_cols=False,
            raise_if_empty=False,
        )
        for name, first_column, cells in _special_cells(content):
            sheets[name] = _with_cells(sheets[name], first_column, cells)
    except FastExcelError, BadZipFile, ParseError, KeyError:
        raise InputError(
            "is not a workbook that can be read; save it again as .xlsx or as CSV"
        ) from None
    return sheets


def _special_cells(content: bytes) -> Iterator[tuple[str, int, list[Cell]]]:
    """For each worksheet of an .xlsx file: its name, first column in use, and special cells."""
    if not is_zipfile(BytesIO(content)):
        return
    with ZipFile(BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        workbook = fromstring(archive.read("xl/workbook.xml"))
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        files = {link.get("Id"): link.get("Target", "") for link in links}
        percent_styles = _percent_styles(archive)
        # A program that writes formulas and cannot work them out asks Excel to do so.
        stale = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            file = files[link][1:] if files[link].startswith("/") else f"xl/{files[link]}"
            first_column, cells = _scanned(archive, file, percent_styles, stale)
            if cells:
                yield sheet.attrib["name"], first_column, cells


def _percent_styles(archive: ZipFile) -> set[str]:
    """The numbers of the styles that show a value as a percentage."""
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = PERCENT_FORMATS | {
        custom.get("numFmtId")
        for custom in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in re.sub(NOT_A_FORMAT, "", custom.get("formatCode", ""))
    }
    numbered = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number) for number, style in numbered if style.get("numFmtId") in formats}


def _scanned(
    archive: ZipFile, file: str, percent_styles: set[str], stale: bool
) -> tuple[int, list[Cell]]:
    """A worksheet's first column that has a value, and its special cells."""
    used_columns = set()
    cells = []
    row = 0
    with archive.open(file) as stream:
        for _, element in iterparse(stream):
            if not element.tag.endswith("}row"):
                continue
            row = int(element.get("r", row + 1))
            column = 0
            for cell in element:
                column = _column_number(cell.get("r", "")) or column + 1
                if any(cell.itertext()):
                    used_columns.add(column - 1)
                text = _shown(cell, percent_styles, stale)
                if text is not None:
                    cells.append(Cell(row - 1, column - 1, text))
            element.clear()
    return min(used_columns, default=0), cells


def _shown(cell: Element, percent_styles: set[str], stale: bool) -> str | None:
    """What a cell shows, if the library would give something else."""
    kind = cell.get("t", "n")
    is_percentage = kind == "n" and cell.get("s", "0") in percent_styles
    if kind != "e" and not is_percentage and len(cell) < 2 and not _is_formula(cell):
        return None
    value = cell.findtext("{*}v")
    if kind == "e":
        return value or "#VALUE!"
    if _is_formula(cell) and kind != "str" and (not value or (stale and value == "0")):
        return UNCALCULATED
    if is_percentage and value:
        return f"{Decimal(f'{float(value):.15g}').scaleb(2):f}%"
    return None


def _is_formula(cell: Element) -> bool:
    return len(cell) > 0 and cell[0].tag.endswith("}f")


def _column_number(reference: str) -> int:
    """The column of a cell such as AB7, from 1, or 0 if the reference is empty."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _with_cells(sheet: pl.DataFrame, first_column: int, cells: list[Cell]) -> pl.DataFrame:
    """The library leaves out any empty columns on the left, and any empty rows at the end."""
    height = max(sheet.height, 1 + max(cell.row for cell in cells))
    columns = [
        column.cast(pl.String).extend_constant(None, height - len(column)) for column in sheet
    ]
    for place, column in enumerate(columns):
        special = [cell for cell in cells if cell.column == first_column + place]
        if special:
            column.scatter([cell.row for cell in special], [cell.text for cell in special])
    return pl.DataFrame(columns)
