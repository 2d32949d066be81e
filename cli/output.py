"""Printing tables: aligned for people, or as JSON for programs."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    import polars as pl

    from ..analysis.report.view import View

UNLIMITED = 100_000  # Columns. A wide table runs on past the edge, and keeps every digit.
BLANK = "\N{BRAILLE PATTERN BLANK}"
Replace = Annotated[bool, Parameter(help="Delete the run that is in the folder already.")]
Json = Annotated[bool, Parameter(help="Print only a JSON list of rows.")]
Workers = Annotated[int | None, Parameter(help="How many cores to use. By default, all.")]
Scheduler = Annotated[str | None, Parameter(help="The address of a Dask scheduler to use instead.")]


def show(table: pl.DataFrame, json: bool, *, wrap: bool = False) -> None:
    """Print a table. Nothing is ever cut short; with `wrap`, the last column is folded to fit.

    A grid that is too wide for the terminal is printed in blocks of columns.
    """
    if json:
        print(table.write_json())
        return
    from ..analysis.report.tables import formatted

    headings, rows, numeric = formatted(table)
    columns = [[printable(row[n]) for row in rows] for n in range(len(headings))]
    # A grid's headings end in a space. They are folded to the width of the numbers.
    cells = [n for n, heading in enumerate(headings) if heading.endswith(" ")]
    headings = [printable(heading) for heading in headings]
    for n in cells:
        room = max(map(len, [*columns[n], *headings[n].split()]))
        headings[n] = textwrap.fill(headings[n], room)
    widths = [2 + max(map(len, [*headings[n].split("\n"), *own])) for n, own in enumerate(columns)]
    room = shutil.get_terminal_size((100, 24)).columns
    blocks = [labels := [n for n in range(len(headings)) if n not in cells]]
    for n in cells:
        if blocks[-1] != labels and sum(widths[k] for k in [*blocks[-1], n]) > room:
            blocks.append(labels)
        blocks[-1] = [*blocks[-1], n]
    last = max(room - sum(widths[:-1]), 30) if wrap else None
    drawn = (_drawn([(headings[n], columns[n], numeric[n]) for n in own], last) for own in blocks)
    print("\n\n".join(drawn))


def _drawn(columns: list[tuple[str, list[str], bool]], last_width: int | None) -> str:
    """Each column has its heading, its cells, and whether they are numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, _, is_number in columns:
        table.add_column(Text(heading), justify="right" if is_number else "left")
    for row in zip(*(cells for _, cells, _ in columns), strict=True):
        # A space that ends a cell keeps its place, so that numbers line up beside marked ones.
        table.add_row(*(Text(re.sub(" $", BLANK, cell)) for cell in row))
    table.columns[-1].max_width, table.columns[-1].overflow = last_width, "fold"
    console = Console(width=UNLIMITED)
    with console.capture() as captured:
        console.print(table)
    return "\n".join(line.rstrip() for line in captured.get().replace(BLANK, " ").splitlines())


def show_parts(parts: Iterable[pl.DataFrame], json: bool) -> None:
    """Print a table that may be too long to hold, with tabs between its columns."""
    written = False
    for part in filter(len, parts):
        if json:
            print("," if written else "[", part.write_json()[1:-1], sep="", end="")
        else:
            print(part.write_csv(separator="\t", include_header=not written), end="")
        written = True
    if json:
        print("]" if written else "[]")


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
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    print(textwrap.fill(printable(text), width, initial_indent=indent, subsequent_indent=indent))


def tell(text: str) -> None:
    """Print a remark that is not part of the result."""
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


def printable(text: str) -> str:
    """Text with no control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
