"""Fitting one model to each of some participants separately, by maximum likelihood."""

from itertools import compress

import numpy as np

from ...environments import Bools, Floats, InputError
from ...environments.responses import TREND
from ...scenarios.engine.model_errors import report_model_errors
from .candidates import Candidate, Values
from .histories import Histories
from .importance import log_mean, shares
from .likelihood import Likelihood
from .profile import Profile
from .rating_profile import SLOPE
from .results import NO_CHANCE, NO_DATA, TOO_FEW, TOO_NOISY, Fitted, failed, fitted, joined
from .sampling import (
    FIRST_COPIES,
    LARGEST_ERROR,
    enough_copies,
    held_out_nll,
    sampled_alone,
    targets,
    uniform_prior,
)
from .search import local_minima, minimise

RESCORINGS, FINAL_COPIES = 8, 512
ROUGH_STEP = 0.03  # Of the finite differences, where fixed draws leave the likelihood rough.


def fit_participants(
    candidate: Candidate, histories: Histories, starts: int | None, held_out: bool
) -> Fitted:
    """One participant's failure costs nobody else theirs."""
    count = len(histories)
    try:
        with report_model_errors(candidate.spec.own_code):
            pieces = Likelihood(candidate, histories, folded=held_out).split()
            return joined([_fit(piece, starts) for piece in pieces])
    except (InputError, np.linalg.LinAlgError) as error:
        if count == 1:
            return failed(candidate, histories, str(error))
    halves = histories.between(0, count // 2), histories.between(count // 2, count)
    return joined([fit_participants(candidate, half, starts, held_out) for half in halves])


def bearing(likelihood: Likelihood) -> Bools:
    """(participants, free parameters): those that can change a participant's likelihood.

    This is tested away from the best fit, at which one parameter may happen to silence the rest.
    """
    candidate, size = likelihood.candidate, len(likelihood.candidate.searched)
    bases = np.random.default_rng(0).uniform(0.1, 0.6, (3, size))
    who, points = np.arange(len(likelihood)).repeat(3), np.tile(bases, (len(likelihood), 1))

    def at(points: Floats) -> tuple[Floats, Values]:
        return likelihood.with_best_response(
            who, candidate.in_cube(points), any_slope=True, copies=8
        )

    logs, values = at(points)
    changes = {name: np.ones(len(who), bool) for name in candidate.solved}
    if SLOPE in changes:
        changes[SLOPE] = values[SLOPE] != 0
    if TREND in changes:
        changes[TREND] = likelihood.has_trend.take(who)
    for name, moved in zip(candidate.searched, 0.25 * np.eye(size), strict=True):
        changes[name] = ~np.isclose(at(points + moved)[0], logs, 1e-10, 1e-7)
    table = np.reshape([changes[name] for name in candidate.free], (-1, len(likelihood), 3))
    return np.asarray(table.any(2).T)


def rescored(likelihood: Likelihood, values: Values, copies: int) -> tuple[float, float]:
    """One participant's noisy log likelihood from fresh draws, with its standard error."""
    copies = min(max(2 * copies, FINAL_COPIES), likelihood.most_copies)
    one = np.zeros(1, int)
    logs = np.array([likelihood(one, values, 1000 + n, copies)[0] for n in range(RESCORINGS)])
    if not np.isfinite(logs).all():
        return -np.inf, np.inf
    return float(log_mean(logs)), float(logs.std(ddof=1) / RESCORINGS**0.5)


def _fit(likelihood: Likelihood, starts: int | None) -> Fitted:
    candidate, scored = likelihood.candidate, likelihood.observations
    bears = bearing(likelihood) & (scored > 0)[:, None]
    size, copies, error = bears.sum(1), 1, None
    failure = np.select([scored == 0, scored <= size], [NO_DATA, TOO_FEW], "").astype(object)
    if (failure != "").all():
        return failed(candidate, likelihood.histories, failure.tolist())
    if likelihood.noisy.any():
        values, copies = _noisy_optimum(likelihood, starts)
        log, error = rescored(likelihood, values, copies)
        logs, determined = np.array([log]), bears
        if error * RESCORINGS**0.5 > 2 * LARGEST_ERROR and log > -np.inf:
            failure[0] = TOO_NOISY
    else:
        logs, values, determined = _optima(likelihood, starts, bears)
    failure[(failure == "") & ~np.isfinite(logs)] = NO_CHANCE

    columns = {"n": scored, "parameters": size, "nll": -logs}
    if error is not None:
        columns["nll_error"] = np.array([error])
    columns |= {"aic": 2 * size - 2 * logs, "bic": size * np.log(scored.clip(1)) - 2 * logs}
    if likelihood.folds:
        columns["held_out_nll"] = _held_out(likelihood, starts, -logs)
    on_bound = np.zeros_like(determined)
    for number, (name, (low, high)) in enumerate(candidate.free.items()):
        columns[name] = np.where(determined[:, number], values[name], np.nan)
        near = 1e-9 if name in candidate.solved else 1e-4 * (high - low)
        on_bound[:, number] = np.minimum(abs(values[name] - low), abs(values[name] - high)) < near
    bounded = [" ".join(compress(candidate.free, row)) for row in on_bound & determined]
    return fitted(likelihood, values, columns | {"on_bound": np.array(bounded)}, failure, copies)


def _optima(
    likelihood: Likelihood, starts: int | None, bears: Bools
) -> tuple[Floats, dict[str, Floats], Bools]:
    """The highest log likelihoods, the values there, and which of those make any difference."""
    candidate, everyone = likelihood.candidate, np.arange(len(likelihood))

    profile, determined = Profile(likelihood), bears.copy()
    points, lowest = minimise(profile.nll, len(everyone), len(profile.candidate.searched), starts)
    found = profile.at(everyone, points)[1]
    values = {name: found[name] for name in candidate.searched}
    cube = np.ones((len(everyone), len(values)))

    def level(changed: Values) -> Bools:
        return np.isclose(
            -likelihood.with_best_response(everyone, {**values, **changed})[0], lowest, 0, 1e-7
        )

    for name in candidate.searched:
        column = list(candidate.free).index(name)
        others = [candidate.in_cube(u * cube)[name] for u in (0.1, 0.45, 0.8)]
        determined[:, column] &= ~np.all([level({name: other}) for other in others], 0)
        # It may trade off with the line, whose estimates are then those for its default.
        default = np.full(len(everyone), candidate.default(name))
        values[name] = np.where(
            ~determined[:, column] & level({name: default}), default, values[name]
        )
    return *likelihood.with_best_response(everyone, values), determined


def _noisy_optimum(likelihood: Likelihood, starts: int | None) -> tuple[dict[str, Floats], int]:
    """One participant's best values, and the copies that a filter needs there."""
    candidate = likelihood.candidate
    if not likelihood.filtered.any():
        best = local_minima(likelihood.nll, 1, len(candidate.searched), starts, ROUGH_STEP)[:, 0]
        return likelihood.with_best_response(np.zeros(1, int), candidate.in_cube(best))[1], 1
    if not candidate.free:
        return {}, enough_copies(likelihood, np.empty(0), FIRST_COPIES, 1)[0]

    # Newton's method fails on a filter. Powers of the likelihood gather the draws at its peak.
    sampler = sampled_alone(likelihood, starts, 30, 16)
    (sample,) = sampler.samples

    def raised(power: int) -> Floats:
        return np.asarray(sample.logs + uniform_prior(sample) + (power - 1) * sample.folds.sum(1))

    sampler.add_round({0: raised(3)}, {})
    means = [shares(raised(power)) @ sample.z for power in (1, 2, 4)]
    finalists = np.vstack([*means, sample.z[sample.folds.sum(1).argsort()[-5:]]])
    copies = enough_copies(likelihood, means[1], sampler.copies[0], 99)[0]
    again = candidate.from_probits(finalists.repeat(4, 0))
    logs = likelihood(np.zeros(4 * len(finalists), int), again, 99, copies).reshape(-1, 4).mean(1)
    return candidate.from_probits(finalists[[logs.argmax()]]), copies


def _held_out(likelihood: Likelihood, starts: int | None, nll: Floats) -> Floats:
    """Each fold's negative log likelihood, averaged over what the other folds leave plausible."""
    if not likelihood.candidate.free:
        return nll
    samples = sampled_alone(likelihood, starts, 20 if likelihood.noisy.any() else 100, 12).samples
    return np.array([held_out_nll(targets(sample, uniform_prior(sample))) for sample in samples])
