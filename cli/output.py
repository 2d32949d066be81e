"""Printing tables: aligned for people, or as JSON for programs."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from ..analysis.report.view import View

UNLIMITED_WIDTH = 100_000  # A wide table runs on past the edge, and keeps every digit.
BLANK = "\N{BRAILLE PATTERN BLANK}"  # It looks like a space, but Rich does not strip it.
NARROWEST_WRAPPED_COLUMN = 30
WIDEST_PARAGRAPH = 100


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    is_numeric: bool
    is_in_grid: bool  # The columns that are not in a grid label its rows.

    @property
    def width(self) -> int:
        """In characters, with the gap between columns."""
        lines = [*self.heading.split("\n"), *self.cells]
        return 2 + max(map(len, lines))


def show(table: pl.DataFrame, json: bool, *, wrap: bool = False) -> None:
    """Print a table. Nothing is ever cut short; with `wrap`, the last column is folded to fit.

    A grid that is too wide for the terminal is printed in blocks of columns.
    """
    if json:
        print(table.write_json())
        return
    columns = _columns(table)
    terminal_width = _terminal_width()
    last_width = None
    if wrap:
        remaining_width = terminal_width - _total_width(columns[:-1])
        last_width = max(remaining_width, NARROWEST_WRAPPED_COLUMN)
    blocks = _split_into_blocks(columns, terminal_width)
    print("\n\n".join(_render(block, last_width) for block in blocks))


def _columns(table: pl.DataFrame) -> list[Column]:
    from ..analysis.report.tables import formatted

    headings, rows, numeric = formatted(table)
    columns = []
    for index, raw_heading in enumerate(headings):
        heading = printable(raw_heading)
        cells = [printable(row[index]) for row in rows]
        # A grid's headings end in a space. They are folded to the width of the numbers.
        is_in_grid = raw_heading.endswith(" ")
        if is_in_grid:
            longest = max(map(len, [*cells, *heading.split()]))
            heading = textwrap.fill(heading, longest)
        columns.append(Column(heading, cells, numeric[index], is_in_grid))
    return columns


def _split_into_blocks(columns: list[Column], max_width: int) -> list[list[Column]]:
    """Each block repeats the labels, and has as many of the grid's columns as fit, or else one."""
    labels = [column for column in columns if not column.is_in_grid]
    grid_columns = [column for column in columns if column.is_in_grid]
    blocks = [labels.copy()]
    for column in grid_columns:
        has_only_labels = len(blocks[-1]) == len(labels)
        if has_only_labels or _total_width(blocks[-1]) + column.width <= max_width:
            blocks[-1].append(column)
        else:
            blocks.append([*labels, column])
    return blocks


def _total_width(columns: list[Column]) -> int:
    return sum(column.width for column in columns)


def _terminal_width() -> int:
    return shutil.get_terminal_size((100, 24)).columns


def _render(columns: list[Column], last_width: int | None) -> str:
    """Columns as aligned text. The last is folded to `last_width`, if that is given."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(Text(column.heading), justify="right" if column.is_numeric else "left")
    for row in zip(*(column.cells for column in columns), strict=True):
        # A space that ends a cell keeps its place, so that numbers line up beside marked ones.
        table.add_row(*(Text(re.sub(" $", BLANK, cell)) for cell in row))
    table.columns[-1].max_width = last_width
    table.columns[-1].overflow = "fold"
    console = Console(width=UNLIMITED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    lines = captured.get().replace(BLANK, " ").splitlines()
    return "\n".join(line.rstrip() for line in lines)


def show_parts(parts: Iterable[pl.DataFrame], json: bool) -> None:
    """Print a table that may be too long to hold, with tabs between its columns."""
    has_begun = False
    for part in filter(len, parts):
        if json:
            rows_without_brackets = part.write_json()[1:-1]
            print("," if has_begun else "[", rows_without_brackets, sep="", end="")
        else:
            print(part.write_csv(separator="\t", include_header=not has_begun), end="")
        has_begun = True
    if json:
        print("]" if has_begun else "[]")


def show_view(view: View, json: bool) -> None:
    """Print a run's answer and its tables."""
    if json:
        show(view.table, json)
        return
    say(view.answer())
    tables = view.printed()
    if view.contrasts and view.contrasts.table is not None:
        tables.append(("", view.contrasts.table))
    for note, table in tables:
        print()
        show(table, json)
        if note:
            print()
            say(note)


def say(text: str, indent: str = "") -> None:
    """Print a paragraph of the result."""
    width = min(_terminal_width(), WIDEST_PARAGRAPH)
    print(textwrap.fill(printable(text), width, initial_indent=indent, subsequent_indent=indent))


def tell(text: str) -> None:
    """Print to stderr a remark that is not part of the result."""
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


def printable(text: str) -> str:
    """Text with no control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)
