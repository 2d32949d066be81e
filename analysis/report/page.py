"""One self-contained page about a run."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl
from jinja2 import Environment, StrictUndefined
from pydantic_core import to_json

from ...environments.support.errors import unknown
from ...scenarios.spec.cells import place
from ...scenarios.storage.outputs import PLANS, fit_path
from ...scenarios.storage.run import Run, open_run
from ..fitting.sections import fit_headline, fit_sections
from ..fitting.store import fits, report_maker, stored_fits
from ..saving import Outputs
from .fit_methods import fit_in_words
from .measured import MeasuredView, measure_sections
from .methods import methods
from .plots.style import Plot
from .tables import formatted
from .view import Section, View
from .views import view
from .wording import sentence

Format = Literal["svg", "pdf", "png"]
MOST_ROWS = 300  # Of any one table, so that the page stays small.
TEMPLATE = Path(__file__).with_name("page.html.jinja")


class Figures(dict[str, Plot]):
    def _repr_html_(self) -> str:
        sources = {name: b64encode(figure.svg()).decode() for name, figure in self.items()}
        image = '<h4>{}</h4><img src="data:image/svg+xml;base64,{}">'
        return "".join(image.format(*pair) for pair in sources.items())


def figures(run: str | PathLike[str], *, name: str | None = None) -> Figures:
    """The report's figures by name, to restyle or save. `name` is that of a fit."""
    _, sections = _contents(open_run(run), name)
    return Figures({section.name: section.figure for section in sections if section.figure})


def report(run: str | PathLike[str], *, format: Format = "svg", name: str | None = None) -> Path:
    """Write `report.html` into a run's folder, and each figure into `figures/` beside it.

    For the fit with a `name`, the page is `report-NAME.html`.
    """
    if format not in ("svg", "pdf", "png"):
        raise unknown("format", format, ["svg", "pdf", "png"])
    run = open_run(run)
    with Outputs(run, uses=fit_path(name)) as outputs:
        headline, sections = _contents(run, name)
        if name:
            sections = (replace(each, name=f"{name}/{each.name}") for each in sections)
        page = f"report-{name}" if name else "report"
        return _draft_page(outputs, page, report_maker(name), headline, sections, format)


def write_page(
    run: Run, name: str, headline: str, sections: Iterable[Section], folder: Path | None = None
) -> Path:
    """Write a page about the planning of a study, by default in the run's own folder."""
    with Outputs(run, folder) as outputs:
        return _draft_page(outputs, name, PLANS, headline, chain(sections, [_origin(run)]), "svg")


def _draft_page(
    outputs: Outputs,
    name: str,
    maker: str,
    headline: str,
    sections: Iterable[Section],
    format: Format,
) -> Path:
    run = outputs.run
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = environment.from_string(TEMPLATE.read_text("utf-8")).render(
        title=run.title,
        headline=re.split(r"(?<=\.) (?=[A-Z“])", headline, maxsplit=1),
        sections=[_rendered(section, outputs, maker, format) for section in sections],
        scenario=to_json(run.manifest["scenario"], indent=2).decode(),
        versions=", ".join(f"{name} {number}" for name, number in run.manifest["versions"].items()),
    )
    outputs.draft(f"{name}.html", maker).write_text(page, "utf-8")
    return outputs.folder / f"{name}.html"


def _contents(run: Run, name: str | None) -> tuple[str, Iterable[Section]]:
    """The answer and the sections. A fit, if there is one, comes first."""
    shown = view(run)
    sections = shown.sections()
    if not isinstance(shown, MeasuredView):
        sections = chain(sections, measure_sections(shown))
    if shown.contrasts:
        sections = chain(islice(sections, shown.leading), [shown.contrasts], sections)
    fitted = fits(run, name) if name else stored_fits(run)
    if not fitted:
        return shown.answer(), chain(sections, _ending(shown, ""))
    data = Section("data", "The data", shown.answer())
    ending = _ending(shown, fit_in_words(fitted, run))
    headline = f"{fit_headline(fitted)} {data.text}" if run.scored else fit_headline(fitted)
    return headline, chain(fit_sections(fitted), [data], sections, ending)


def _ending(shown: View, fit: str) -> Iterator[Section]:
    tests = [shown.tests_in_words(), shown.contrasts_in_words(), fit]
    text = methods(shown.run, shown.task_in_words(), " ".join(filter(None, tests)))
    yield _origin(shown.run)
    yield Section("methods", "For a methods section", text)


def _rendered(section: Section, outputs: Outputs, maker: str, format: str) -> dict[str, Any]:
    image = table = None
    if figure := section.figure:
        path = outputs.draft(f"figures/{section.name}.{format}", maker, optional=True)
        figure.savefig(path, format=format, dpi=200)
        image = b64encode(path.read_bytes() if format == "svg" else figure.svg()).decode()
    if section.table is not None:
        table = (*formatted(section.table.head(MOST_ROWS)), max(0, len(section.table) - MOST_ROWS))
    return vars(section) | {"image": image, "table": table}


def _origin(run: Run) -> Section:
    if "imported" in run.manifest and run.has_people:
        return Section("import", "Import", f"Read {'; '.join(run.manifest['imported'])}.")
    rows = [
        {
            "group": condition.group,
            "role": role,
            "n": condition.subjects,
            "model": spec["model"],
            "policy": " + ".join(spec["policy"]) or None,
            "parameters": ", ".join(
                f"{name} = {'as told' if value is None else value}".replace("Infinity", "inf")
                for name, value in spec["params"].items()
            ),
        }
        for condition in run.conditions
        if condition.cell == run.conditions[0].cell
        for role, spec in condition.roles.items()
    ]
    cell = run.conditions[0].cell
    text = sentence(place(cell)) if cell else ""
    table = pl.DataFrame(rows, infer_schema_length=None)
    return Section("models", "Models", text, table=table, folded=True)
