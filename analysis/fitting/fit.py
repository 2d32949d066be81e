"""Fitting several models to everyone in a run, and comparing them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...agents.capabilities import Abstains
from ...environments import InputError
from ...environments.responses import Rating
from ...environments.support.errors import ModelError, unknown
from ...environments.support.protocols import provides
from ...scenarios.contract.checking import check_model_before_use, check_task_before_use
from ...scenarios.engine.model_errors import report_model_errors
from ...scenarios.execution.workers import check_workers
from ...scenarios.storage.run import Run, open_run
from . import checking
from .batches import Batch
from .candidates import Candidate, Context, Target, candidates
from .comparison import summary
from .filtering import hidden_episodes
from .histories import Histories
from .pooled import design_matrix
from .ratings import Bounds, Ratings
from .replay import Replay
from .results import SCORES
from .scheduling import Method, fit_all, users_classes
from .store import Fits, check_writable

MAX_PARTICIPANTS = 20_000  # Their histories are held in memory,
MAX_POOLED = 5000  # and so are thousands of draws for each of these.
OTHER_COLUMNS = ("on_bound", "failure", "problem", "trial", "answer_order", "file", "row")


def fit(
    run: str | PathLike[str],
    models: str | Sequence[str | type],
    *,
    to: Target = "judgements",
    fix: Mapping[str, Any] | None = None,
    free: Mapping[str, Bounds | None] | Sequence[str] = (),
    pooled: bool = False,
    covariates: str | Sequence[str] = (),
    held_out: bool = False,
    name: str | None = None,
    starts: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pl.DataFrame:
    """Fit each model, and a baseline that learns nothing, and give a row for each.

    A model is a name, `name/policy`, `label=name` or a class. `fix` gives parameters values, and
    `free` names others to fit, perhaps with bounds; a key is `parameter` or `model.parameter`.
    Each participant is fitted separately unless the fit is `pooled`, which may have `covariates`.
    `held_out` also scores each part of the data as the rest predicts it. `fits(run)` then has the
    details; a fit with a `name` is kept beside the others, as `fits(run, name)`.
    """
    run, method = open_run(run), checked_method(pooled, covariates, held_out, starts)
    models = [own.strip() for own in models.split(",")] if isinstance(models, str) else models
    freed = free if isinstance(free, Mapping) else dict.fromkeys(_listed(free))
    check_writable(run, name)
    conditions = read_histories(run, to, method)
    rivals = candidates(models, context_of(run, to, conditions), fix or {}, freed)
    found = fit_candidates(run, rivals, conditions, method, workers, scheduler)
    found.write(run, name)
    return found.models


def checked_method(
    pooled: bool, covariates: str | Sequence[str], held_out: bool, starts: int | None
) -> Method:
    if starts is not None and not 1 <= starts <= 100:
        raise InputError(f"starts: should be from 1 to 100, not {starts}")
    if covariates and not pooled:
        raise InputError("a covariate acts on the population, so it needs a pooled fit (--pooled)")
    return Method(pooled, tuple(dict.fromkeys(_listed(covariates))), held_out, starts)


def read_histories(run: Run, to: Target, method: Method) -> list[Histories]:
    if to not in ("judgements", "interventions", "both"):
        raise unknown("thing to fit", to, ["judgements", "interventions", "both"])
    if to != "judgements" and not run.offers_choice:
        raise InputError("this task has no interventions to fit")
    if run.log_level == "judgements":
        raise InputError(f"{run} logged no trials to fit; run it with log = 'beliefs'")
    if method.pooled and run.swept:
        raise InputError("a sweep's cells hold the same subjects, so they cannot be pooled")
    count = sum(own.subjects * len(own.roles) for own in run.conditions)
    if count > (most := MAX_POOLED if method.pooled else MAX_PARTICIPANTS):
        raise InputError(f"such a fit takes up to {most:,} participants, not {count:,}")
    conditions, first = [], 0
    for condition in run.conditions:
        conditions.append(Histories.read(condition, first, method.covariates))
        first += len(conditions[-1])
    return conditions


def context_of(run: Run, to: Target, conditions: Sequence[Histories]) -> Context:
    rated = issubclass(run.task.response, Rating) and to != "interventions"
    roles = [role for condition in run.conditions for role in condition.roles.values()]
    off = {name for role in roles for name, value in role["params"].items() if value == "none"}
    ratings = Ratings.of(conditions) if rated else None
    return Context(run.task, to, ratings, off, [run.code_folder] if run.code_folder else [])


def fit_candidates(
    run: Run,
    rivals: list[Candidate],
    conditions: Sequence[Histories],
    method: Method,
    workers: int | None,
    scheduler: str | None,
) -> Fits:
    check_workers(workers, scheduler)
    with report_model_errors(list(users_classes(run, rivals))):
        _check_users_code(run, rivals, conditions)
        conditions = [_comparable(own, rivals) for own in conditions]
    if rivals[0].target != "interventions" and all(own.judgements.is_empty() for own in conditions):
        raise InputError(
            "there are no judgements that every one of the models answers"
            + ("; to fit the choices, add --to interventions" if run.offers_choice else "")
        )
    ours = {*SCORES, *OTHER_COLUMNS, "quantity", "value"}.union(*(own.free for own in rivals))
    if taken := set(conditions[0].participants.columns) & ours:
        raise InputError(f"the covariate {min(taken)!r} has the name of a result; rename it")
    for population in method.populations(conditions) if method.pooled else ():
        people = pl.concat([own.participants for own in population], how="diagonal_relaxed")
        design_matrix(people, method.covariates)

    fitted = fit_all(run, rivals, conditions, method, workers, scheduler)
    first = [*conditions[0].participants.drop("who").columns, "model", *SCORES]
    names = [*first, *fitted.estimates.drop(OTHER_COLUMNS, strict=False).columns, *OTHER_COLUMNS]
    estimates = fitted.estimates[[own for own in dict.fromkeys(names) if own in fitted.estimates]]
    models = summary(estimates, rivals, run.swept)
    params = fitted.params.clear() if method.by_group else fitted.params
    check = checking.means(fitted.check)
    return Fits(estimates, fitted.latents, check, fitted.population, params, models)


def _check_users_code(run: Run, rivals: list[Candidate], conditions: Sequence[Histories]) -> None:
    folder = run.code_folder or Path.cwd()
    task = conditions[0].task
    check_task_before_use(task, folder)
    for rival in rivals:
        if not rival.spec.own_code:
            continue
        # The fit counts an exception against the model, for each participant whom it touches.
        with suppress(ModelError), report_model_errors(rival.spec.own_code):
            batches = (batch for condition in conditions for batch in condition.batches)
            filtered = any(hidden_episodes(rival, batch).any() for batch in batches)
            check_model_before_use(rival.spec, task, folder, free=rival.free, is_resampled=filtered)


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _comparable(histories: Histories, rivals: list[Candidate]) -> Histories:
    """Without the judgements for which some model has no answer, so all face the same data."""
    undefined = [
        row
        for rival in rivals
        if provides(rival.spec.learner, Abstains)
        for batch in histories.batches
        for row in _undefined(rival, batch)
    ]
    return replace(
        histories, judgements=histories.judgements.filter(~pl.col("place").is_in(undefined))
    )


def _undefined(rival: Candidate, batch: Batch) -> Iterator[int]:
    replay = Replay(rival, batch, np.arange(len(batch.episodes)), rival.middle(len(batch.episodes)))
    for moment in replay.moments(scoring=False):
        for own, values in replay.asked_at(moment):
            yield from own.row[np.isnan(values).any(1) & (own.item >= 0)].tolist()
