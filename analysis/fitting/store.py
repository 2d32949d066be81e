"""Fits, kept in the folder `fits` beside the run's tables, or with a run that is in memory."""

import re
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from ...environments import InputError
from ...scenarios.storage.outputs import FIT, FIT_EXPORT, FIT_NAME, REPORT, OutputRecord, fit_path
from ...scenarios.storage.run import Run, open_run
from ..report.tables import in_notebook
from ..saving import Outputs, output_folder

POPULATION = dict.fromkeys(["model", "parameter", "term"], pl.String) | dict.fromkeys(
    ["estimate", "low", "high"], pl.Float64
)
PARAMS = {"model": pl.String, "params": pl.String}


@dataclass(frozen=True)
class Fits:
    """One fit of some models to a run."""

    estimates: pl.DataFrame  # A row for each participant and model.
    latents: pl.LazyFrame  # A row for each of those, and each trial or probe, and each quantity.
    check: pl.DataFrame  # Each model's simulations beside the data.
    population: pl.DataFrame  # Of a pooled fit: a row for each model, parameter and term.
    params: pl.DataFrame  # Of a pooled fit: each model's population as a group's `params`, in JSON.
    models: pl.DataFrame  # A row for each model, the best first.

    def _repr_html_(self) -> str:
        return in_notebook("See also .estimates, .population, .latents and .check.", self.models)

    def write(self, run: Run, name: str | None = None) -> None:
        if run.in_memory:
            _IN_MEMORY.setdefault(run, {})[name] = self
            return
        # Whatever showed the last fit goes with it. `models` comes last, and marks a whole fit.
        with Outputs(run) as outputs:
            outputs.replace_earlier([FIT_EXPORT, report_maker(name)])
            for table, rows in vars(self).items():
                rows.lazy().sink_parquet(outputs.draft(fit_path(name, table), FIT))


_IN_MEMORY: WeakKeyDictionary[Run, dict[str | None, Fits]] = WeakKeyDictionary()


def report_maker(name: str | None) -> str:
    return f"{REPORT} {name}" if name else REPORT


def check_writable(run: Run, name: str | None) -> None:
    """Refuse now what would stop a fit from being saved."""
    for path in [fit_path(name, table.name) for table in fields(Fits)]:
        if not run.in_memory:
            OutputRecord(output_folder(run)).refuse_if_in_the_way(path)


def fits(run: str | PathLike[str], name: str | None = None) -> Fits:
    """A run's latest fit, or the one with a name.

    It has the tables `models`, `estimates`, `population`, `latents` (which is lazy) and `check`.
    """
    opened = open_run(run)
    result = stored_fits(opened, name)
    if result is None:
        named = ", ".join(filter(None, fit_names(opened)))
        which = f"has no fit named {name!r}" if name else "has no fit without a name"
        raise InputError(
            f"{run} {which}; it has {named}"
            if named
            else f"{run} has not been fitted; see `epicycle fit`"
        )
    return result


def fit_names(run: Run) -> list[str | None]:
    """The names that a run's fits may have, with None for the one that has none."""
    if run.in_memory:
        return list(_IN_MEMORY.get(run, ()))
    folders = {run.folder, output_folder(run)}
    paths = (path for folder in folders for path in folder.glob("fits/*/models.parquet"))
    names = {path.parent.name for path in paths}
    return [None, *sorted(name for name in names if re.fullmatch(FIT_NAME, name))]


def stored_fits(run: Run, name: str | None = None) -> Fits | None:
    if run.in_memory:
        return _IN_MEMORY.get(run, {}).get(name)
    folder = output_folder(run) if (output_folder(run) / fit_path(name)).exists() else run.folder
    if not (folder / fit_path(name)).exists():
        return None
    tables: dict[str, Any] = {  # Format 1 has neither.
        "population": pl.DataFrame(schema=POPULATION),
        "params": pl.DataFrame(schema=PARAMS),
    }
    try:
        for table in (field.name for field in fields(Fits)):
            path = folder / fit_path(name, table)
            if path.exists() or table not in tables:
                rows = pl.scan_parquet(path, glob=False)
                tables[table] = rows if table == "latents" else rows.collect()
    except OSError, pl.exceptions.PolarsError:
        raise InputError(f"{path.parent} is damaged; fit again to mend it") from None
    return Fits(**tables)
