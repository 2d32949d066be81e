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
from . import predictive_check
from .batches import Batch
from .candidates import Candidate, Target
from .comparison import WEAK, summary
from .covariates import design_of, differing_within_people, with_shift_terms
from .filtering import hidden_episodes
from .histories import Histories
from .ratings import Bounds, Ratings
from .remarks import with_remarks
from .replay import Replay
from .results import SCORES
from .rivals import Context, Freed, candidates, parsed_rival
from .scheduling import Method, fit_all, users_classes
from .store import Fits, check_writable
from .study_settings import ways_of_valuing, with_the_slopes_sign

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
    """Fit each model, and the baselines that learn nothing, and give a row for each.

    A model is a name, `name/policy`, `label=name` or a class. `fix` gives parameters values, and
    `free` names others to fit, perhaps with bounds; a key is `parameter` or `model.parameter`.
    Each participant is fitted separately unless the fit is `pooled`, which may have `covariates`.
    `held_out` also scores each part of the data as the rest predicts it. `fits(run)` then has the
    details; a fit with a `name` is kept beside the others, as `fits(run, name)`.
    """
    run = open_run(run)
    method = checked_method(pooled, covariates, held_out, starts)
    models = [model.strip() for model in models.split(",")] if isinstance(models, str) else models
    check_writable(run, name)
    conditions = read_histories(run, to, method)
    context = context_of(run, to, conditions)
    rivals = candidates(list(map(parsed_rival, models)), context, fix or {}, freed_names(free))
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


def freed_names(free: Freed | Sequence[str]) -> Freed:
    return free if isinstance(free, Mapping) else dict.fromkeys(_listed(free))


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
    answers = pl.n_unique("answer_order").over("who", "problem").max()
    most_answers = max(histories.judgements.select(answers).item() or 0 for histories in conditions)
    return Context(
        run.task,
        to,
        ratings=Ratings.of(run, conditions) if rated else None,
        answers_repeatedly=most_answers > 1,
        switched_off=off,
        folders=[run.code_folder] if run.code_folder else [],
    )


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
    _check_data(run, rivals, conditions)
    within = differing_within_people(run, conditions, method.covariates)
    conditions, shift_terms = with_shift_terms(conditions, within)
    between = tuple(name for name in method.covariates if name not in within)
    method = replace(method, covariates=between)
    for population in method.populations(conditions) if method.pooled else ():
        people = [histories.participants for histories in population]
        design_of(pl.concat(people, how="diagonal_relaxed"), between)
    rivals = [replace(rival, shift_terms=shift_terms) for rival in rivals]
    rivals = with_the_slopes_sign(rivals, conditions)

    def fitted_with(candidates: list[Candidate]) -> Fits:
        fitted = fit_all(run, candidates, conditions, method, workers, scheduler)
        estimates = _in_order(fitted.estimates, conditions[0].participants.drop("who").columns)
        models = with_remarks(summary(estimates, candidates, run.swept), candidates, conditions)
        params = fitted.params.clear() if method.by_group else fitted.params
        check = predictive_check.means(fitted.check)
        return Fits(estimates, fitted.latents, check, fitted.population, params, models)

    usual, *others = map(fitted_with, ways_of_valuing(rivals))
    better = (other for other in others if other.models["bic"][0] < usual.models["bic"][0] - WEAK)
    return next(better, usual)


def _check_data(run: Run, rivals: list[Candidate], conditions: Sequence[Histories]) -> None:
    unanswered = all(histories.judgements.is_empty() for histories in conditions)
    if unanswered and rivals[0].target != "interventions":
        raise InputError(
            "there are no judgements that every one of the models answers"
            + ("; to fit the choices, add --to interventions" if run.offers_choice else "")
        )
    results = {*SCORES, *OTHER_COLUMNS, "quantity", "value"}
    results = results.union(*(rival.free for rival in rivals))
    taken = set(conditions[0].participants.columns) & results
    if taken:
        raise InputError(f"the covariate {min(taken)!r} has the name of a result; rename it")


def _in_order(estimates: pl.DataFrame, who: Sequence[str]) -> pl.DataFrame:
    """With the columns that say who first, then the scores, and then the parameters."""
    parameters = estimates.drop(OTHER_COLUMNS, strict=False).columns
    names = dict.fromkeys([*who, "model", *SCORES, *parameters, *OTHER_COLUMNS])
    return estimates[[name for name in names if name in estimates]]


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
