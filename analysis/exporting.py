"""A run's tables as CSV."""

from os import PathLike
from pathlib import Path

import polars as pl

from ..environments import InputError
from ..scenarios.log import open_run
from ..scenarios.tables import TABLES

# A spreadsheet would run text that starts like this. An apostrophe before it keeps it text.
FORMULA = r"^('*\s*[=+\-@]|'*[\t\r])"


def export(run: str | PathLike[str], out: str | PathLike[str] | None = None) -> list[Path]:
    """Write each table that has rows to `out`, by default the folder `csv` inside the run."""
    run = open_run(run)
    folder = run.folder / "csv" if out is None else Path(out)
    tables = [table for table in TABLES if run.scan(table).head(1).collect().height]
    paths = [folder / f"{table}.csv" for table in tables]
    for path in paths:
        if path.exists():
            raise InputError(f"{path} exists already; remove it, or export to another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for table, path in zip(tables, paths, strict=True):
        write_csv(run.scan(table), path)
    return paths


def write_csv(table: pl.LazyFrame, path: Path) -> None:
    """Write a table whole or not at all, with its text safe to open in a spreadsheet."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        table.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}")).sink_csv(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
