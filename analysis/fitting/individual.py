"""Fitting one model to each of some participants separately, by maximum likelihood."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...environments import Array, Bools, Floats, InputError
from ...environments.responses import TREND
from ...scenarios.engine.model_errors import report_model_errors
from .candidates import Candidate, Values
from .histories import Histories
from .importance import log_mean_exp, normalised_weights
from .likelihood import Likelihood
from .profile import ChoiceProfile
from .rating_profile import SLOPE
from .results import (
    NO_CHANCE,
    NO_DATA,
    TOO_FEW,
    TOO_NOISY,
    FitTables,
    failure_tables,
    fit_tables,
    join_tables,
)
from .sampling import (
    FIRST_PARTICLES,
    LARGEST_FILTER_SD,
    enough_particles,
    held_out_nll,
    posterior_log_weights,
    sample_under_uniform_prior,
    uniform_log_prior,
)
from .search import minimise, two_local_minima

FINAL_REPEATS = 8  # Evaluations of a noisy likelihood at the estimates.
FEWEST_FINAL_PARTICLES = 512
ROUGH_STEP = 0.03  # Of the finite differences, where fixed draws leave the likelihood rough.
TEST_POINTS = 3  # At which each parameter is moved, to see whether it has any influence.


@dataclass(frozen=True)
class _Maximum:
    """The maximum of each participant's likelihood."""

    log_likelihoods: Floats
    values: Values
    is_determined: Bools  # (participants, free parameters): false where the likelihood is flat.
    standard_error: float | None = None  # Of a noisy log likelihood, which is one participant's.
    particles: int = 1


def fit_participants(
    candidate: Candidate, histories: Histories, starts: int | None, held_out: bool
) -> FitTables:
    """Fit each participant. After an error they are halved, until it is traced to one of them."""
    count = len(histories)
    try:
        with report_model_errors(candidate.spec.user_classes):
            likelihoods = Likelihood(candidate, histories, folded=held_out).split()
            return join_tables([_fit(likelihood, starts) for likelihood in likelihoods])
    except (InputError, np.linalg.LinAlgError) as error:
        if count == 1:
            return failure_tables(candidate, histories, str(error))
    halves = histories.between(0, count // 2), histories.between(count // 2, count)
    return join_tables([fit_participants(candidate, half, starts, held_out) for half in halves])


def influential_parameters(likelihood: Likelihood) -> Bools:
    """Which parameters can change whose likelihood, as (participants, free parameters).

    This is tested at arbitrary points, since at the best fit one parameter may happen to leave the
    others with no effect.
    """
    candidate = likelihood.candidate
    dimensions = len(candidate.searched)
    test_points = np.random.default_rng(0).uniform(0.1, 0.6, (TEST_POINTS, dimensions))
    participants = np.arange(len(likelihood)).repeat(TEST_POINTS)
    points = np.tile(test_points, (len(likelihood), 1))

    def evaluate(points: Floats) -> tuple[Floats, Values]:
        values = candidate.from_unit_cube(points)
        return likelihood.with_best_rating_parameters(
            participants, values, any_slope=True, particles=8
        )

    before, values = evaluate(points)
    has_effect = {name: np.ones(len(participants), bool) for name in candidate.profiled}
    if SLOPE in has_effect:
        has_effect[SLOPE] = values[SLOPE] != 0
    if TREND in has_effect:
        has_effect[TREND] = likelihood.has_trend.take(participants)
    for name, step in zip(candidate.searched, 0.25 * np.eye(dimensions), strict=True):
        after, _ = evaluate(points + step)
        has_effect[name] = ~np.isclose(after, before, rtol=1e-10, atol=1e-7)
    by_parameter = [has_effect[name] for name in candidate.free]
    return np.asarray(np.reshape(by_parameter, (-1, len(likelihood), TEST_POINTS)).any(2).T)


def fresh_log_likelihood(
    likelihood: Likelihood, values: Values, particles: int
) -> tuple[float, float]:
    """One participant's noisy log likelihood from new random numbers, and its standard error.

    The estimate that chose `values` is biased upward, since it was the highest of many.
    """
    particles = min(max(2 * particles, FEWEST_FINAL_PARTICLES), likelihood.most_particles)
    participant = np.zeros(1, int)
    seeds = range(1000, 1000 + FINAL_REPEATS)
    repeats = np.array([likelihood(participant, values, seed, particles)[0] for seed in seeds])
    is_finite = np.isfinite(repeats)
    if not is_finite.any():
        return -np.inf, np.inf
    if not is_finite.all():  # The responses are possible, but some runs lost every particle.
        return float(log_mean_exp(repeats)), np.inf
    return float(log_mean_exp(repeats)), float(repeats.std(ddof=1) / FINAL_REPEATS**0.5)


def _fit(likelihood: Likelihood, starts: int | None) -> FitTables:
    """Fit some participants whose likelihood is exact, or one whose likelihood is noisy."""
    observations = likelihood.observations
    is_influential = influential_parameters(likelihood) & (observations > 0)[:, None]
    parameter_counts = is_influential.sum(1)
    lacks_data = [observations == 0, observations <= parameter_counts]
    failures = np.select(lacks_data, [NO_DATA, TOO_FEW], "").astype(object)
    if (failures != "").all():
        return failure_tables(likelihood.candidate, likelihood.histories, failures.tolist())

    maximise = _noisy_maximum if likelihood.is_noisy.any() else _exact_maximum
    maximum = maximise(likelihood, starts, is_influential)
    if maximum.standard_error is not None:
        sd = maximum.standard_error * FINAL_REPEATS**0.5
        if sd > 2 * LARGEST_FILTER_SD and maximum.log_likelihoods[0] > -np.inf:
            failures[0] = TOO_NOISY
    failures[(failures == "") & ~np.isfinite(maximum.log_likelihoods)] = NO_CHANCE

    columns = _score_columns(maximum, observations, parameter_counts)
    if likelihood.folds:
        columns["held_out_nll"] = _cross_validated_nll(likelihood, starts, columns["nll"])
    columns |= _estimate_columns(likelihood.candidate, maximum)
    return fit_tables(likelihood, maximum.values, columns, failures, maximum.particles)


def _score_columns(
    maximum: _Maximum, observations: Array, parameter_counts: Array
) -> dict[str, Array]:
    log_likelihoods = maximum.log_likelihoods
    columns = {"n": observations, "parameters": parameter_counts, "nll": -log_likelihoods}
    if maximum.standard_error is not None:
        columns["nll_error"] = np.array([maximum.standard_error])
    columns["aic"] = 2 * parameter_counts - 2 * log_likelihoods
    columns["bic"] = parameter_counts * np.log(observations.clip(1)) - 2 * log_likelihoods
    return columns


def _estimate_columns(candidate: Candidate, maximum: _Maximum) -> dict[str, Array]:
    """The estimates that the data determine, and the names of those that are on a bound."""
    columns: dict[str, Array] = {}
    is_on_bound = np.zeros_like(maximum.is_determined)
    for index, (name, (low, high)) in enumerate(candidate.free.items()):
        estimates = maximum.values[name]
        columns[name] = np.where(maximum.is_determined[:, index], estimates, np.nan)
        tolerance = 1e-9 if name in candidate.profiled else 1e-4 * (high - low)
        is_on_bound[:, index] = np.minimum(abs(estimates - low), abs(estimates - high)) < tolerance
    is_on_bound &= maximum.is_determined
    columns["on_bound"] = np.array([" ".join(compress(candidate.free, row)) for row in is_on_bound])
    return columns


def _exact_maximum(likelihood: Likelihood, starts: int | None, is_influential: Bools) -> _Maximum:
    """Search the profile likelihood, and then find the parameters in which its maximum is flat."""
    candidate = likelihood.candidate
    everyone = np.arange(len(likelihood))
    profile = ChoiceProfile(likelihood)
    points, lowest_nll = minimise(
        profile.nll, len(everyone), len(profile.candidate.searched), starts
    )
    _, best_values = profile.at(everyone, points)
    values = {name: best_values[name] for name in candidate.searched}

    def fits_as_well(name: str, other_values: Floats) -> Bools:
        log_likelihoods, _ = likelihood.with_best_rating_parameters(
            everyone, values | {name: other_values}
        )
        return np.isclose(-log_likelihoods, lowest_nll, rtol=0, atol=1e-7)

    is_determined = is_influential.copy()
    test_values = [
        candidate.from_unit_cube(np.full((len(everyone), len(values)), coordinate))
        for coordinate in (0.1, 0.45, 0.8)
    ]
    for name in candidate.searched:
        index = list(candidate.free).index(name)
        is_flat = np.all([fits_as_well(name, others[name]) for others in test_values], 0)
        is_determined[:, index] &= ~is_flat
        # It may trade off with a rating's line, whose estimates are then those for its default.
        default = np.full(len(everyone), candidate.default(name))
        takes_default = ~is_determined[:, index] & fits_as_well(name, default)
        values[name] = np.where(takes_default, default, values[name])
    log_likelihoods, estimates = likelihood.with_best_rating_parameters(everyone, values)
    return _Maximum(log_likelihoods, estimates, is_determined)


def _noisy_maximum(likelihood: Likelihood, starts: int | None, is_influential: Bools) -> _Maximum:
    """The maximum for one participant, whose likelihood is a Monte Carlo estimate."""
    candidate = likelihood.candidate
    if not likelihood.needs_filter.any():
        minima = two_local_minima(likelihood.nll, 1, len(candidate.searched), starts, ROUGH_STEP)
        searched_values = candidate.from_unit_cube(minima[:, 0])
        _, values = likelihood.with_best_rating_parameters(np.zeros(1, int), searched_values)
        particles = 1
    elif candidate.free:
        values, particles = _best_of_powered_sample(likelihood, starts)
    else:
        values = {}
        particles = enough_particles(likelihood, np.empty(0), FIRST_PARTICLES, seed=1)
    log_likelihood, standard_error = fresh_log_likelihood(likelihood, values, particles)
    return _Maximum(np.array([log_likelihood]), values, is_influential, standard_error, particles)


def _best_of_powered_sample(
    likelihood: Likelihood, starts: int | None
) -> tuple[dict[str, Floats], int]:
    """One participant's approximate maximum under a particle filter, and the particles it needs.

    A filter is too rough for Newton's method. So the likelihood is raised to powers, which gather
    an importance sample at its peak. The means under those powers and the five likeliest draws are
    then evaluated four times more, and the best on average is chosen.
    """
    candidate = likelihood.candidate
    sampler = sample_under_uniform_prior(likelihood, starts, effective_size=30, most_rounds=16)
    (sample,) = sampler.samples

    def powered_log_weights(power: int) -> Floats:
        log_weights = sample.log_weights + uniform_log_prior(sample)
        return np.asarray(log_weights + (power - 1) * sample.log_likelihoods)

    sampler.add_round({0: powered_log_weights(3)}, {})
    means = {
        power: normalised_weights(powered_log_weights(power)) @ sample.probits
        for power in (1, 2, 4)
    }
    likeliest_draws = sample.probits[sample.log_likelihoods.argsort()[-5:]]
    finalists = np.vstack([*means.values(), likeliest_draws])
    seed = 99
    particles = enough_particles(likelihood, means[2], sampler.particles[0], seed)
    values = candidate.from_probits(finalists.repeat(4, 0))
    log_likelihoods = likelihood(np.zeros(4 * len(finalists), int), values, seed, particles)
    best = log_likelihoods.reshape(-1, 4).mean(1).argmax()
    return candidate.from_probits(finalists[[best]]), particles


def _cross_validated_nll(likelihood: Likelihood, starts: int | None, nll: Floats) -> Floats:
    """Each participant's held-out score under a uniform prior, or `nll` if nothing is free.

    A fold's likelihood is averaged over the posterior that the other folds give, and no maximum is
    refitted. `fit` only reports this score, and ranks by BIC. `recover` picks its winners by it.
    """
    if not likelihood.candidate.free:
        return nll
    effective_size = 20 if likelihood.is_noisy.any() else 100
    sampler = sample_under_uniform_prior(
        likelihood, starts, effective_size=effective_size, most_rounds=12
    )
    scores = [
        held_out_nll(posterior_log_weights(sample, uniform_log_prior(sample)))
        for sample in sampler.samples
    ]
    return np.array(scores)
