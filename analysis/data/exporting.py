"""A run's tables as CSV, plain or laid out as a Psych-DS dataset."""

import re
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic_core import to_json

from ...environments.support.errors import unknown
from ...environments.support.text import FORMULA
from ...scenarios.storage.manifest import FORMAT
from ...scenarios.storage.outputs import EXPORT, FIT_EXPORT
from ...scenarios.storage.run import Run, open_run
from ...scenarios.storage.schema import TABLES
from ..fitting.store import fit_names, stored_fits
from ..saving import Outputs

DESCRIPTION = "run.json"  # What the tables alone do not say, so that they can be imported.
Format = Literal["csv", "psych-ds"]


def export(
    run: str | PathLike[str], out: str | PathLike[str] | None = None, *, format: Format = "csv"
) -> list[Path]:
    """Write each table that has rows, and any fitted estimates, to the folder `out`.

    By default that is inside the run, and named after the format. An earlier export there is
    replaced, but no file that you made or changed ever is.
    """
    if format not in ("csv", "psych-ds"):
        raise unknown("format", format, ["csv", "psych-ds"])
    run = open_run(run)
    inside = out is None or (
        not run.in_memory and Path(out).resolve() == (run.folder / format).resolve()
    )
    prefix, folder = (f"{format}/", None) if inside else ("", Path(out or ""))
    with Outputs(run, folder, uses="fits/**/models.parquet") as outputs:
        tables = {
            name: run.scan(name) for name in TABLES if run.scan(name).head(1).collect().height
        }
        for fit_name in fit_names(run):
            fitted = sorted(vars(fits).items()) if (fits := stored_fits(run, fit_name)) else []
            for name, rows in fitted:
                if name not in ("population", "params") or len(rows):
                    tables[f"{fit_name}-{name}" if fit_name else name] = rows.lazy()
        if format == "csv":
            files = [f"{prefix}{name}.csv" for name in tables]
            about, description = prefix + DESCRIPTION, _description(run, list(tables))
        else:
            files = [
                f"{prefix}data/task-{_letters(run.kind)}_description-{_letters(n)}_data.csv"
                for n in tables
            ]
            about, description = prefix + "dataset_description.json", _dataset(run, tables)
        for file, (name, table) in zip(files, tables.items(), strict=True):
            safe = table.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}"))
            draft = outputs.draft(file, EXPORT if name in TABLES else FIT_EXPORT)
            safe = safe.rename(lambda column: re.sub(FORMULA, r"'\1", column))
            # Excel takes text for UTF-8 only after this mark, which Psych-DS does not allow for.
            safe.sink_csv(draft, include_bom=format == "csv")
        outputs.draft(about, EXPORT).write_bytes(to_json(description, indent=1))
        outputs.replace_earlier([EXPORT, FIT_EXPORT], prefix)
    return [outputs.folder / file for file in (*files, about)]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _description(run: Run, tables: list[str]) -> dict[str, Any]:
    return {
        "scenario": run.manifest["scenario"],
        "conditions": run.manifest["conditions"],
        "format": FORMAT,
        "columns": run.extra_columns,
        "tables": tables,
        "rows": {name: run.scan(name).select(pl.len()).collect().item() for name in TABLES},
        "trials": run.scan("events").filter(event="outcome").select(pl.len()).collect().item(),
        # In CSV these would look like empty text, such as a trial on which no light came on.
        "absent": {name: _absent(run.scan(name)) for name in ("problems", "events")},
    }


def _absent(table: pl.LazyFrame) -> list[str]:
    flags = table.select(pl.col(pl.String).is_null().all()).collect()
    return [column.name for column in flags if column.item()]


def _dataset(run: Run, tables: dict[str, pl.LazyFrame]) -> dict[str, Any]:
    people = all(condition.people for condition in run.conditions)
    origin = "Participants' data, imported into" if people else "Simulated data, made with"
    columns = [name for table in tables.values() for name in table.collect_schema().names()]
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": run.title,
        "description": f"{origin} Epicycle {run.manifest['versions']['epicycle']}: "
        f"the {run.kind} task.",
        "variableMeasured": list(dict.fromkeys(columns)),
    }
