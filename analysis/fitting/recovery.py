"""Whether a fit can find the parameters and the model that made the data."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...agents.capabilities import ConditionsOnReport
from ...agents.policy import MixedChoice
from ...environments import Draws, InputError, Parameter
from ...environments.responses import HABITS
from ...environments.support.distributions import distribution
from ...environments.support.parameters import ByName
from ...environments.support.protocols import provides
from ...scenarios import Run, Scenario, load, run
from ...scenarios.spec.cells import cells
from ...scenarios.spec.loading import Source
from ...scenarios.spec.role_spec import RoleSpec
from ...scenarios.spec.scenario import Group
from ..report.page import write_page
from ..report.tables import in_notebook
from ..report.view import Section
from .candidates import Candidate, Target
from .comparison import TIE, compared
from .figures import confusion_matrices, recovered
from .fit import checked_method, context_of, fit_candidates, freed_names, read_histories
from .ratings import Bounds
from .rivals import Context, Freed, Rival, candidates, free_by_default, setting_of, spec_of
from .sections import POPULATION
from .study_settings import SHARES


@dataclass(frozen=True)
class Recovery:
    parameters: pl.DataFrame  # For each that was drawn: bias, error, r with the truth, coverage.
    correlations: pl.DataFrame  # Among each model's estimates.
    models: pl.DataFrame  # The confusion and inversion matrices, a row for each cell.
    points: pl.DataFrame  # Each subject's true and fitted values.
    headline: str
    page: Path

    def _repr_html_(self) -> str:
        return in_notebook(self.headline, self.parameters, self.models)


def recover(
    scenario: Source,
    out: str | PathLike[str] | None = None,
    *,
    to: Target | None = None,
    fix: Mapping[str, Any] | None = None,
    free: Freed | Sequence[str] = (),
    pooled: bool = False,
    covariates: str | Sequence[str] = (),
    held_out: bool = False,
    starts: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    replace: bool = False,
) -> Recovery:
    """Run a scenario, fit every group's model to every group, and write `recovery.html`.

    The fit is the one that `fit` would make, with its baselines, its free parameters and its
    options, except that each group is `pooled` by itself. A parameter that a group draws is free
    too. One to which it gives a value keeps that value only if a fit would not free it, or if that
    is what tells two groups of one model apart. Choices are fitted too if a parameter of
    choice is drawn.
    """
    scenario = load(scenario)
    if scenario.sweep:
        raise InputError("sweep: recovery takes one cell at a time; choose it with --set")
    if any(
        cell.scenario.groups[name].params != group.params
        for cell in cells(scenario)
        for name, group in scenario.groups.items()
    ):
        raise InputError("arms: recovery needs each group to have the same parameters in every arm")
    drawn = {name for group in scenario.groups.values() for name in _drawn(group)}
    to = to or ("both" if drawn & set(MixedChoice.settings()) else "judgements")
    method = dataclasses.replace(
        checked_method(pooled, covariates, held_out, starts), by_group=True
    )
    context = Context(scenario.task, to, folders=[scenario.folder])
    specs = [_spec(name, scenario, context) for name in scenario.groups]
    logged = load(scenario, log=answers_logged(scenario, specs))
    made = run(logged, out, workers=workers, scheduler=scheduler, replace=replace)
    conditions = read_histories(made, to, method)
    context = dataclasses.replace(context_of(made, to, conditions), folders=context.folders)
    named = [_rival(name, scenario, context) for name in scenario.groups]
    rivals = candidates(named, context, fix or {}, freed_names(free))
    fitted = fit_candidates(made, rivals, conditions, method, workers, scheduler)
    fitted.write(made)
    estimates = fitted.estimates
    who = _who(made)
    # A model that cannot fit a subject at all has simply lost it.
    failures = estimates["failure"].count()
    estimates = compared(estimates).filter(pl.col("failure").is_null())
    own = estimates.filter(pl.col("model") == pl.col("group"))

    points = _points(made, own, rivals)
    error = pl.col("fitted") - pl.col("true")
    parameters = points.group_by("model", "parameter", maintain_order=True).agg(
        n=pl.count("fitted"),
        r=pl.corr("true", "fitted").fill_nan(None),
        bias=error.mean(),
        rmse=(error**2).mean().sqrt(),
        on_bound=pl.mean("on_bound"),
        coverage=pl.mean("covered"),
    )
    pairs = [
        (rival.name, a, b, own.filter(model=rival.name).select(pl.corr(a, b).fill_nan(None)).item())
        for rival in rivals[: len(scenario.groups)]
        for a, b in combinations([name for name in rival.free if name in own], 2)
    ]
    schema = {"model": pl.String, "parameter": pl.String, "other": pl.String, "r": pl.Float64}
    correlations = pl.DataFrame(pairs, schema, orient="row")
    loss = "held_out_nll" if held_out else "bic"
    models = _confusions(estimates, who, list(scenario.groups), [r.name for r in rivals], loss)
    headline = _headline(parameters, models) + (f" {failures} fits failed." if failures else "")
    sections = [
        Section("confusion", "", MATRICES, confusion_matrices(models), models)
        if len(rivals) > 1
        else None,
        Section("recovery", "Parameters", POINTS, recovered(points), parameters)
        if len(points)
        else None,
        Section("correlations", "Correlations among the estimates", "", table=correlations)
        if pairs
        else None,
        Section("population", "Each group as a population", POPULATION, table=fitted.population)
        if pooled
        else None,
    ]
    page = write_page(made, "recovery", headline, filter(None, sections))
    return Recovery(parameters, correlations, models, points, headline, page)


MATRICES = (
    "Each subject counts for the model or baseline with the lowest BIC, or the best held-out score "
    "if there is one. The first matrix (confusion) says which model wins for each kind of subject. "
    "The second (inversion) says which kind a subject was, given the winner, if the kinds are "
    "equally common."
)
POINTS = "Each point is a subject, fitted by its own model. A perfect estimate is on the line."


def _spec(name: str, scenario: Scenario, context: Context) -> RoleSpec:
    group = scenario.groups[name]
    if group.follows or group.autonomous or group.follower or group.observer:
        raise InputError(f"groups.{name}: recovery needs one model and one set of parameters")
    return spec_of(name, Group(model=group.model, policy=group.policy), context)


def _rival(name: str, scenario: Scenario, context: Context) -> Rival:
    group = scenario.groups[name]
    spec = _spec(name, scenario, context)
    # A fit finds these out for itself, and is told none of them.
    found_out = {*free_by_default(spec, context), *HABITS, SHARES}
    variants = [
        _by_entry(other.params, spec)
        for other in scenario.groups.values()
        if (other.model, other.policy) == (group.model, group.policy)
    ]
    fixed = {}
    freed: dict[str, Bounds | None] = {}
    for key, value in _by_entry(group.params, spec).items():
        setting = setting_of(spec, key)
        if isinstance(setting, Parameter) and isinstance(value, dict):
            if key not in found_out or key in HABITS:
                freed[key] = None if setting.fit or setting.bounds else _span(value)
        elif key not in found_out or any(variant.get(key) != value for variant in variants):
            fixed[key] = value
    return Rival(name, Group(model=group.model, policy=group.policy), fixed, freed)


def _by_entry(params: Mapping[str, Any], spec: RoleSpec) -> dict[str, Any]:
    """Parameters, with each entry of a table under a name of its own, such as `saliences.A`."""
    entries: dict[str, Any] = {}
    for name, value in params.items():
        if isinstance(spec.settings[name], ByName):
            entries |= {f"{name}.{entry}": each for entry, each in value.items()}
        else:
            entries[name] = value
    return entries


def _drawn(group: Group) -> dict[str, Any]:
    return {name: value for name, value in group.params.items() if isinstance(value, dict)}


def _span(drawn: dict[str, Any]) -> tuple[float, float]:
    """Bounds for a parameter that declares none: all but the far tails of its distribution."""
    low, high = distribution(drawn).ppf([1e-4, 1 - 1e-4])
    return float(low), float(high)


def answers_logged(scenario: Scenario, specs: Iterable[RoleSpec]) -> str:
    """The `log` with which subjects answer when participants would.

    That is at a design's probes if it has any, and after every trial if the scenario says so or a
    model needs it.
    """
    reports = scenario.log == "beliefs" or any(
        provides(s.learner, ConditionsOnReport) for s in specs
    )
    task, first = scenario.task, Draws(np.ones(1, int))
    if reports and not any(task.apparatus(problem, first).probes for problem in task.problems):
        return "beliefs"
    return "events"


def best_fitting(estimates: pl.DataFrame, who: list[str], loss: str) -> pl.DataFrame:
    """The row of each subject's best model. Models that fit equally well each have a `share`."""
    best = estimates.filter(pl.col(loss) < pl.min(loss).over(who) + TIE)
    return best.with_columns(share=1 / pl.len().over(who))


def _who(made: Run) -> list[str]:
    return [*made.conditions[0].labels, "subject", "role"]


def _points(made: Run, own: pl.DataFrame, rivals: list[Candidate]) -> pl.DataFrame:
    who, subjects = _who(made), made.subjects
    schema = {"model": pl.String, "parameter": pl.String, "subject": pl.Int64, "role": pl.String}
    numbers = {"true": pl.Float64, "fitted": pl.Float64}
    frames = [pl.DataFrame(schema=schema | numbers | {"on_bound": bool, "covered": bool})]
    for rival in rivals:
        theirs = subjects.filter(group=rival.name)
        for name in rival.free:
            if name not in theirs or name not in own or theirs[name].n_unique() == 1:
                continue
            both = own.join(theirs.select(*who, true=name), who, maintain_order="left")
            if f"{name}_low" in own:
                last = pl.col("true").is_between(f"{name}_low", f"{name}_high").alias("covered")
            else:
                last = pl.col("on_bound").str.split(" ").list.contains(name)
            columns = pl.lit(name).alias("parameter"), "subject", "role", "true"
            frames.append(both.select("model", *columns, last, fitted=name))
    return pl.concat(frames, how="diagonal")


def _confusions(
    estimates: pl.DataFrame, who: list[str], groups: list[str], models: list[str], loss: str
) -> pl.DataFrame:
    won = best_fitting(estimates, who, loss).group_by(simulated="group", fitted="model")
    cells = pl.DataFrame(list(product(groups, models)), ["simulated", "fitted"], orient="row")
    table = cells.join(
        won.agg(subjects=pl.sum("share")), cells.columns, "left", maintain_order="left"
    )
    count, confusion = pl.col("subjects").fill_null(0), pl.col("confusion")
    table = table.with_columns(
        count, confusion=(count / count.sum().over("simulated")).fill_nan(None)
    )
    return table.with_columns(inversion=(confusion / confusion.sum().over("fitted")).fill_nan(None))


def _headline(parameters: pl.DataFrame, models: pl.DataFrame) -> str:
    right = models.filter(pl.col("simulated") == pl.col("fitted")).drop_nulls("confusion")
    sentences = []
    if len(models) > 1 and len(right):
        worst = right.sort("confusion", maintain_order=True).row(0, named=True)
        least = f", and least often for “{worst['simulated']}” ({worst['confusion']:.0%})"
        sentences.append(
            f"The generating model fitted best for {right['confusion'].to_numpy().mean():.0%} of "
            f"subjects{least if worst['confusion'] < 1 < len(right) else ''}."
        )
    if len(known := parameters.drop_nulls("r").sort("r")):
        weakest = known.row(0, named=True)
        correlation = "weakest correlation" if len(known) > 1 else "correlation"
        sentences.append(
            f"The {correlation} of estimates with true values is "
            f"{weakest['r']:.2f}, for {weakest['parameter']} in “{weakest['model']}”."
        )
    if len(covering := parameters.drop_nulls("coverage")):
        share = np.average(covering["coverage"], weights=covering["n"])
        sentences.append(f"The 95% intervals covered {share:.0%} of the true values.")
    return (
        " ".join(sentences)
        or "There is nothing to recover: add a second group, or draw a parameter."
    )
