"""Fitting one model to everyone at once, as members of one population."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_json

from ...environments import Floats, InputError
from .candidates import Candidate, shift_name, with_entries
from .covariates import MEAN, design_of, yoked_sets
from .effects import SPREAD
from .histories import Histories
from .importance import IMPOSSIBLE, effective_draws, interval, median, shares
from .individual import bearing, fit_participants, rescored
from .inference import Inference, infer
from .likelihood import Likelihood
from .population import Populations
from .results import NO_CHANCE, NO_DATA, TOO_NOISY, Fitted, fitted, joined
from .sampling import LARGEST_ERROR, Mapper, Sampler, held_out_nll
from .store import POPULATION


def fit_population(
    candidate: Candidate,
    chunks: Sequence[Histories],
    covariates: Sequence[str],
    starts: int | None,
    held_out: bool,
    mapper: Mapper,
) -> Fitted:
    found = mapper(_bearing, [(candidate, chunk) for chunk in chunks])
    candidate = candidate.only(list(compress(candidate.free, np.any(list(found), 0))))
    if not candidate.free:
        parts = mapper(fit_participants, [(candidate, chunk, None, held_out) for chunk in chunks])
        alone = joined(list(parts))
        log_evidence = -pl.col("nll") if "nll" in alone.estimates else None
        estimates = alone.estimates.drop("aic", strict=False).with_columns(
            log_evidence=log_evidence
        )
        return replace(alone, estimates=estimates)

    pieces = [p for chunk in chunks for p in Likelihood(candidate, chunk, folded=held_out).split()]
    sampler = Sampler(pieces, starts, mapper)
    scored = np.concatenate([piece.observations for piece in pieces])
    possible = np.array([sample.logs.max() > IMPOSSIBLE / 2 for sample in sampler.samples])
    failure = np.select([scored == 0, ~possible], [NO_DATA, NO_CHANCE], "").astype(object)
    if not (kept := np.flatnonzero(failure == "").tolist()):
        raise InputError(f"nobody could be fitted: {failure[0]}")
    people = pl.concat([chunk.participants for chunk in chunks], how="diagonal_relaxed")
    design = design_of(people[kept], covariates)
    inference = infer(sampler, kept, design.matrix, yoked_sets(people[kept]))

    each = zip(kept, inference.targets, strict=True)
    rows = pl.DataFrame([_estimates(candidate, sampler.samples[w].z, logs) for w, logs in each])
    evidence = inference.evidence
    population_parameters = evidence.population.coefficients.size + evidence.population.sds.size
    penalty = population_parameters * np.log(len(kept)) / len(kept)
    rows = rows.with_columns(
        log_evidence=evidence.logs,
        log_evidence_error=evidence.errors,
        bic=penalty - 2 * evidence.logs,
    )
    columns = {name: np.full(len(people), np.nan) for name in rows.columns}
    for name, column in columns.items():
        column[kept] = rows[name]
    jobs, first = [], 0
    for piece, copies in zip(pieces, sampler.copies, strict=True):
        members = slice(first, first + len(piece))
        theirs = {name: column[members] for name, column in columns.items()}
        jobs.append((piece, theirs, failure[members], copies))
        first = members.stop
    return replace(
        joined(list(mapper(_finished, jobs))),
        population=_table(candidate, design.terms, inference),
        params=_as_params(candidate, inference),
    )


def _as_params(candidate: Candidate, inference: Inference) -> pl.DataFrame:
    """The population as its table gives it, at the participants' mean of every covariate."""
    posterior = inference.posterior
    weights = inference.weights
    if not len(posterior):
        posterior = inference.evidence.population
        weights = np.ones(1)
    drawn = {}
    for number, (name, (low, high)) in enumerate(candidate.free.items()):
        mean = median(posterior.coefficients[:, 0, number], weights)
        sd = median(posterior.sds[:, number], weights)
        drawn[name] = {"probitnorm": [mean, sd, low, high - low]}
    params = to_json(
        with_entries({}, {**candidate.settled, **candidate.fixed, **drawn}), inf_nan_mode="strings"
    )
    return pl.DataFrame({"model": candidate.name, "params": params.decode()})


def _bearing(candidate: Candidate, chunk: Histories) -> Any:
    return np.any([bearing(piece).any(0) for piece in Likelihood(candidate, chunk).split()], 0)


def _estimates(candidate: Candidate, z: Floats, logs: Floats) -> dict[str, float]:
    weights, row = shares(logs[0]), {"effective_draws": float(effective_draws(logs[0]))}
    if len(logs) > 1:
        row["held_out_nll"] = held_out_nll(logs)
    counts = weights > 1e-9
    for name, values in candidate.from_probits(z[counts]).items():
        row[name] = float(weights[counts] @ values)
        row[f"{name}_low"], row[f"{name}_high"] = interval(values, weights[counts])
    return row


def _finished(piece: Likelihood, columns: dict[str, Floats], failure: Any, copies: int) -> Fitted:
    """With the likelihood, the latent values and the check at each participant's posterior mean."""
    middle = piece.candidate.from_probits(np.zeros((len(piece), len(piece.candidate.sampled))))
    values = {name: np.where(failure == "", columns[name], own) for name, own in middle.items()}
    if piece.noisy.any():
        log, error = rescored(piece, values, copies)
        columns |= {"nll": np.array([-log]), "nll_error": np.array([error])}
        if error > LARGEST_ERROR and failure[0] == "":
            failure = np.array([TOO_NOISY], object)
    else:
        columns |= {"nll": -piece(np.arange(len(piece)), values)}
    return fitted(piece, values, {"n": piece.observations, **columns}, failure, copies)


def _table(candidate: Candidate, terms: list[str], inference: Inference) -> pl.DataFrame:
    counts = inference.weights > 0
    if not counts.any():
        return pl.DataFrame(schema=POPULATION)
    points = inference.posterior.take(np.flatnonzero(counts))
    weights = inference.weights[counts]
    rows = [
        (candidate.name, name, term, median(draws, weights), *interval(draws, weights))
        for name in candidate.free
        for term, draws in _draws_by_term(candidate, name, terms, points)
    ]
    return pl.DataFrame(rows, POPULATION, orient="row")


def _draws_by_term(
    candidate: Candidate, name: str, terms: list[str], points: Populations
) -> Iterator[tuple[str, Floats]]:
    """For one parameter. A covariate that differs within people has a spread of its own."""
    column = candidate.sampled.index(name)
    yield MEAN, candidate.from_probits(points.coefficients[:, 0])[name]
    yield SPREAD, points.sds[:, column]
    yield from zip(terms[1:], points.coefficients[:, 1:, column].T, strict=True)
    for within in candidate.shift_terms:
        column = candidate.sampled.index(shift_name(name, within))
        names = [within, *(f"{between} × {within}" for between in terms[1:])]
        yield from zip(names, points.coefficients[:, :, column].T, strict=True)
        yield f"{SPREAD} of {within}", points.sds[:, column]
