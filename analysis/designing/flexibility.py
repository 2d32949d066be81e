"""How much of a model's parameter space gives each effect, whatever its defaults do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl

from ...environments import Floats, InputError, Parameter
from ...environments.abilities import effect_terms
from ...environments.support.errors import at
from ...scenarios import Run, load
from ...scenarios.contract.checking import check_conditions
from ...scenarios.engine.model_errors import report_model_errors
from ...scenarios.execution.workers import parallel_map
from ...scenarios.spec.loading import Source
from ...scenarios.spec.plan import Condition, manifest_of, plan
from ...scenarios.spec.role_spec import RoleSpec
from ..fitting.candidates import START
from ..measures.summaries import labelled
from ..report.page import write_page
from ..report.tables import in_notebook
from ..report.view import Section
from ..report.wording import condition_name, listed, settings_in_words
from . import figures
from .priors import drawn_names, sobol_points
from .shared_trials import answers, learns_by_chance, orders_differ

REPEATS = 8  # Of each point, if the trials or the model are left to chance.
CHUNK = 256  # Points in a job.
COMMON = 0.01  # A pattern counts if it holds this share of the space.


@dataclass(frozen=True)
class Flexibility:
    table: pl.DataFrame  # For each group and effect: `present`, `absent`, `reversed` and `failed`.
    models: pl.DataFrame  # For each group: `every_effect`, its `patterns`, and its `parameters`.
    headline: str
    page: Path

    def _repr_html_(self) -> str:
        return in_notebook(self.headline, self.models)


def flexibility(
    scenario: Source = "battery",
    out: str | PathLike[str] | None = None,
    *,
    threshold: float = 0.01,
    points: int = 1024,
    workers: int | None = None,
) -> Flexibility:
    """The share of each group's parameter space in which each of the task's `effects` appears.

    A parameter is fixed if the group gives it a number, drawn if the group gives it a distribution,
    and otherwise uniform between its fitting bounds. An effect is `present` if it reaches the
    `threshold`, and `reversed` if it does so in the other direction. A pattern is the signs of all
    the effects together, and `patterns` counts those that hold at least 1% of the space. The
    shares are null for an effect whose designs the model skips.
    """
    scenario = load(scenario)
    conditions = plan(scenario)
    check_conditions(conditions)
    table, models = shares(conditions, threshold, points, workers)
    swept = [key for key in conditions[0].cell if key in scenario.sweep]
    headline = _headline(table, models, swept)
    labels = [", ".join(map(str, own)) for own in table[:, : table.columns.index("effect")].rows()]
    figure = figures.flexibility_grid(table.with_columns(label=pl.Series(labels)))
    sections = [
        Section("flexibility", "", GRID.format(threshold), figure),
        Section("patterns", "Each model as a whole", PATTERNS, table=models),
        Section("shares", "The shares", "", table=table, folded=True),
    ]
    described = Run.of_tables(manifest_of(scenario, conditions), [])
    folder = Path(mkdtemp(prefix="epicycle-") if out is None else out)
    page = write_page(described, "flexibility", headline, sections, folder)
    return Flexibility(table, models, headline, page)


def shares(
    conditions: list[Condition], threshold: float, points: int, workers: int | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The two tables of `flexibility`."""
    if not all(effect_terms(own.scenario.task) for own in conditions):
        raise InputError("task.effects: the scenario names no effects, so none can be looked for")
    if not 0 < threshold < np.inf:
        raise InputError(f"threshold: should be a number above 0, not {threshold}")
    if not 2 <= points <= 2**20:
        raise InputError(f"points: should be from 2 to {2**20:,}, not {points}")
    starts = range(0, points, CHUNK)
    jobs = [(own, points, start) for start in starts for own in conditions]
    own_code = {model for own in conditions for model in own.own_code}
    found = dict(parallel_map(_sizes, jobs, [1] * len(jobs), workers, own_code))
    tables, models = [], []
    for number, condition in enumerate(conditions):
        sizes = np.hstack([found[job] for job in range(number, len(jobs), len(conditions))])
        signs = np.sign(sizes) * (abs(sizes) >= threshold - 1e-12)
        kinds = {"present": signs == 1, "absent": signs == 0, "reversed": signs == -1}
        each = {name: own.mean(1) for name, own in (kinds | {"failed": np.isnan(signs)}).items()}
        labels = {**condition.cell, "group": condition.group}
        every = pl.DataFrame({"effect": list(effect_terms(condition.scenario.task))})
        taken = pl.DataFrame(
            {"effect": pl.Series(list(_effects(condition)), dtype=pl.String), **each}
        )
        tables.append(labelled(every.join(taken, "effect", "left", maintain_order="left"), labels))
        sound = signs[:, ~np.isnan(signs).any(0)]
        spec = _varied(condition)
        row = {
            "every_effect": (signs == 1).all(0).mean() if len(taken) == len(every) else 0.0,
            "patterns": int(
                (np.unique(sound, axis=1, return_counts=True)[1] >= COMMON * points).sum()
            ),
            "parameters": settings_in_words(
                {n: spec.values[n.partition(".")[0]] for n in drawn_names(spec)}
            ),
        }
        models.append(labelled(pl.DataFrame([row]), labels))
    return pl.concat(tables), pl.concat(models)


def _varied(condition: Condition) -> RoleSpec:
    """With a distribution for every parameter of learning that the group leaves open."""
    (spec,), given = condition.role_specs, condition.scenario.groups[condition.group].params
    uniform = {
        name: {"uniform": [setting.fit[0], setting.fit[1] - setting.fit[0]]}
        for name, setting in spec.learner.settings().items()
        if isinstance(setting, Parameter) and setting.fit
        if name not in (START, *spec.learner.fixed, *given)
    }
    return replace(spec, values={**spec.values, **uniform})


def _effects(condition: Condition) -> dict[str, Sequence[Sequence[tuple[int, str, str]]]]:
    """Those whose designs the model can take."""
    return {
        effect: parts
        for effect, parts in effect_terms(condition.scenario.task).items()
        if not any(problem in condition.skipped for terms in parts for _, problem, _ in terms)
    }


def _sizes(condition: Condition, points: int, start: int) -> Floats:
    """(effects, some of the points). A size is NaN where the model broke down."""
    scenario, spec = condition.scenario.model_copy(update={"log": "judgements"}), _varied(condition)
    rows = np.arange(start, min(start + CHUNK, points))
    params = sobol_points(spec, points, scenario.seed)
    with at(f"groups.{condition.group}"), report_model_errors(condition.own_code):
        by_chance = learns_by_chance(scenario.task, condition.problems, spec, params)
    repeats = REPEATS if by_chance or orders_differ(scenario.task) else 1
    effects, last = _effects(condition), {}
    for problem in {p for parts in effects.values() for terms in parts for _, p, _ in terms}:
        with at(f"groups.{condition.group}"), report_model_errors(condition.own_code):
            made = answers(
                scenario, spec, params, problem, np.tile(rows, (repeats, 1)), may_fail=True
            )
        questions, size = scenario.task.rules_of(problem).questions, made.values.shape[2]
        values = np.full((repeats, len(questions) // size, len(rows), size), np.nan)
        for (order, *_, item), own in zip(made.keys, made.values, strict=True):
            values[order, item] = own
        means = np.where(np.reshape(made.failed.any(0), (-1, 1)), np.nan, values.mean(0))
        last[problem] = dict(
            zip(questions, means.swapaxes(1, 2).reshape(-1, len(rows)), strict=True)
        )
    return np.array(
        [
            np.min([np.sum([sign * last[p][q] for sign, p, q in terms], 0) for terms in parts], 0)
            for parts in effects.values()
        ]
    ).reshape(-1, len(rows))


def _headline(table: pl.DataFrame, models: pl.DataFrame, swept: list[str]) -> str:
    count = table["effect"].n_unique()
    every = "the effect" if count == 1 else f"all {count} effects together"
    able = models.filter(pl.col("every_effect") > 0).sort("every_effect", descending=True)
    names = [
        f"{condition_name(row, swept)} ({row['every_effect']:.1%} of its parameter space)"
        if number == 0
        else f"{condition_name(row, swept)} ({row['every_effect']:.1%})"
        for number, row in enumerate(able.iter_rows(named=True))
    ]
    text = f"No model gives {every} anywhere in its parameter space."
    if names:
        text = f"{listed(names, 5)} can give {every}."
    if len(models) == 1 or count == 1:
        return text
    ranked = models.sort("patterns", maintain_order=True)
    fewest, most = ranked.row(0, named=True), ranked.row(-1, named=True)
    return (
        f"{text} The number of patterns of results that a model commonly gives runs from "
        f"{fewest['patterns']} for {condition_name(fewest, swept)} to {most['patterns']} for "
        f"{condition_name(most, swept)}. The more patterns, the less a good fit says for the model."
    )


GRID = (
    "Each bar is one model's whole parameter space, and the number is the share (%) in which the "
    "effect is present. An effect counts from a size of {:g}. “n/a” marks a design that the model "
    "cannot take."
)
PATTERNS = (
    "A pattern is the signs of all the effects together. The table gives the share of the space in "
    "which every effect is present, and the number of patterns that hold 1% of it or more. Shares "
    "depend on the ranges of the parameters, which are in the last column."
)
