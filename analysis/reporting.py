"""One self-contained page about a run."""

from base64 import b64encode
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl
from jinja2 import Environment, StrictUndefined
from pydantic_core import to_json

from ..environments.errors import unknown
from ..scenarios.log import Run, open_run
from .display import cells
from .plots.style import Plot, save
from .views.view import Section, view

Format = Literal["svg", "pdf", "png"]
MOST_ROWS = 300  # Of any one table, so that the page stays small.
TEMPLATE = Path(__file__).with_name("report.html.jinja")


def figures(run: str | PathLike[str]) -> dict[str, Plot]:
    """The report's figures by name, to restyle or save."""
    sections = view(open_run(run)).sections()
    return {section.name: section.figure for section in sections if section.figure}


def report(run: str | PathLike[str], *, format: Format = "svg") -> Path:
    """Write `report.html` into a run's folder, and each figure into `figures/` beside it."""
    if format not in ("svg", "pdf", "png"):
        raise unknown("format", format, ["svg", "pdf", "png"])
    run = open_run(run)
    shown = view(run)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = environment.from_string(TEMPLATE.read_text("utf-8")).render(
        title=run.title,
        headline=shown.headline(),
        sections=[_rendered(section, run, format) for section in [*shown.sections(), _models(run)]],
        scenario=to_json(run.manifest["scenario"], indent=2).decode(),
        versions=", ".join(f"{name} {number}" for name, number in run.manifest["versions"].items()),
    )
    path = run.folder / "report.html"
    path.write_text(page, "utf-8")
    return path


def _rendered(section: Section, run: Run, format: str) -> dict[str, Any]:
    image = table = None
    if section.figure:
        path = save(section.figure, run.folder / "figures", section.name, format)
        image = b64encode(path.read_bytes() if format == "svg" else section.figure.svg()).decode()
    if section.table is not None:
        table = (*cells(section.table.head(MOST_ROWS)), max(0, len(section.table) - MOST_ROWS))
    return {"heading": section.heading, "text": section.text, "image": image, "table": table}


def _models(run: Run) -> Section:
    rows = [
        {
            "group": sample.group,
            "role": role,
            "n": sample.subjects,
            "model": cast["model"],
            "policy": " + ".join(cast["policy"]) or None,
            "parameters": ", ".join(
                f"{name} = {'as told' if value is None else value}".replace("Infinity", "inf")
                for name, value in cast["params"].items()
            ),
        }
        for sample in run.samples
        if sample.cell == run.samples[0].cell
        for role, cast in sample.roles.items()
    ]
    text = "In the first cell of the sweep." * bool(run.swept)
    return Section("models", "Models", text, table=pl.DataFrame(rows, infer_schema_length=None))
