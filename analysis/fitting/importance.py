"""Adaptive multiple importance sampling, in which every draw ever made is kept and used.

Weights are held as logarithms, and are not normalised unless their name says so.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import lgamma, log, pi

import numpy as np
from scipy.special import gammaincinv, ndtri
lazy from scipy.stats import qmc

from ...environments import Floats

DEGREES_OF_FREEDOM = 5  # Heavy tails keep the weights bounded.
EFFECTIVE_DRAWS_PER_DIMENSION = 5  # That a proposal's covariance is estimated from, at least.
LOG_LIKELIHOOD_FLOOR = -1e12  # Stands for the logarithm of 0, so that folds can be subtracted.


@dataclass(frozen=True)
class MultivariateT:
    """A multivariate t distribution, whose scale matrix is axes · diag(scales²) · axesᵀ."""

    centre: Floats
    axes: Floats  # Orthonormal, in columns.
    scales: Floats  # Along each axis.

    @classmethod
    def from_scale_matrix(cls, centre: Floats, scale_matrix: Floats) -> MultivariateT:
        eigenvalues, axes = np.linalg.eigh(scale_matrix)
        return cls(centre, axes, np.sqrt(eigenvalues.clip(1e-12)))

    @classmethod
    def from_draws(cls, draws: Floats, log_weights: Floats) -> MultivariateT:
        """Centred on the draws' weighted mean, with their covariance as its scale matrix.

        The weights are tempered if the effective sample size is too small for that.
        """
        weights = tempered_weights(log_weights, EFFECTIVE_DRAWS_PER_DIMENSION * draws.shape[1])
        return cls.from_scale_matrix(*weighted_moments(draws, weights))

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Quasi-random draws, from Sobol points with a random shift modulo 1."""
        dimensions = len(self.centre)
        shifted = _sobol_points(dimensions + 1, count) + random.random(dimensions + 1)
        uniforms = (shifted % 1).clip(1e-12, 1 - 1e-12)
        # A t variate is a normal one times √(ν / χ²), and χ² / 2 is a gamma variate.
        gammas = gammaincinv(DEGREES_OF_FREEDOM / 2, uniforms[:, :1])
        standard_draws = ndtri(uniforms[:, 1:]) * np.sqrt(DEGREES_OF_FREEDOM / 2 / gammas)
        return np.asarray(self.centre + standard_draws * self.scales @ self.axes.T)

    def log_density(self, points: Floats) -> Floats:
        dimensions = len(self.centre)
        power = (DEGREES_OF_FREEDOM + dimensions) / 2
        log_constant = lgamma(power) - lgamma(DEGREES_OF_FREEDOM / 2)
        log_constant -= dimensions / 2 * log(DEGREES_OF_FREEDOM * pi)
        standardised = (points - self.centre) @ (self.axes / self.scales)
        squared_distances = np.einsum("ki,ki->k", standardised, standardised)
        log_kernel: Floats = -power * np.log1p(squared_distances / DEGREES_OF_FREEDOM)
        return log_kernel + float(log_constant - np.log(self.scales).sum())


class ImportanceSample:
    """One participant's draws from several proposals, weighted as if all came from their mixture.

    A draw's weight is its likelihood over Σ n·q, where each proposal q made n of the draws. No
    prior is included, so the same draws serve for any. Multiplied by a prior's density, the weights
    are those of the posterior, and their sum estimates the evidence.
    """

    def __init__(self, dimensions: int) -> None:
        self.probits: Floats = np.empty((0, dimensions))  # The draws.
        self.fold_log_likelihoods: Floats = np.empty((0, 1))  # (draws, folds)
        self.log_weights: Floats = np.empty(0)
        self._components: list[tuple[MultivariateT, int]] = []  # Each q, with its n.
        self._log_mixture: Floats = np.empty(0)  # The log of Σ n·q at each draw.

    @property
    def log_likelihoods(self) -> Floats:
        return np.asarray(self.fold_log_likelihoods.sum(1))

    def add(
        self, proposals: Sequence[MultivariateT], probits: Floats, fold_log_likelihoods: Floats
    ) -> None:
        """Take in new draws, of which the proposals made equal numbers, and weight all afresh."""
        new_components = [(proposal, len(probits) // len(proposals)) for proposal in proposals]
        log_old_mixture = np.append(self._log_mixture, _log_mixture(self._components, probits))
        self.probits = np.vstack([self.probits, probits])
        log_new_mixture = _log_mixture(new_components, self.probits)
        self._log_mixture = np.logaddexp(log_old_mixture, log_new_mixture)
        self._components += new_components
        fold_log_likelihoods = fold_log_likelihoods.clip(LOG_LIKELIHOOD_FLOOR)
        if len(self.log_weights):
            fold_log_likelihoods = np.vstack([self.fold_log_likelihoods, fold_log_likelihoods])
        self.fold_log_likelihoods = fold_log_likelihoods
        self.log_weights = self.log_likelihoods - self._log_mixture

    def adapted_proposals(
        self, proposals: Sequence[MultivariateT], log_weights: Floats
    ) -> list[MultivariateT]:
        """Each proposal refitted to the weighted draws, as in a step of EM for a mixture."""
        log_densities = np.array([proposal.log_density(self.probits) for proposal in proposals])
        log_responsibilities = log_densities - log_sum_exp(log_densities.T)
        return [
            MultivariateT.from_draws(self.probits, log_weights + log_responsibility)
            for log_responsibility in log_responsibilities
        ]


def draws_from(proposals: Sequence[MultivariateT], count: int, *seed: int) -> Floats:
    """Up to `count` draws, with an equal number from each proposal."""
    random = np.random.default_rng(seed)
    return np.vstack([proposal.draw(count // len(proposals), random) for proposal in proposals])


def log_sum_exp(logs: Floats) -> Floats:
    """log Σ exp along the last axis, which trades some precision for speed."""
    highest = logs.max(-1)
    # Single precision is enough for shares of a sum, and exp is slow where it underflows.
    terms = np.exp(np.maximum(logs - highest[..., None], -60).astype(np.float32))
    return np.asarray(highest + np.log(terms.sum(-1, float)))


def log_mean_exp(logs: Floats) -> Floats:
    """The log of the mean of some numbers along the last axis, from their logs."""
    return np.asarray(log_sum_exp(logs) - np.log(logs.shape[-1]))


def normalised_weights(log_weights: Floats) -> Floats:
    """Weights that sum to 1 along the last axis."""
    weights = np.exp(log_weights - log_weights.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def effective_sample_size(log_weights: Floats) -> Floats:
    """How many equally weighted draws would be as informative (Kish, 1965)."""
    return np.asarray(1 / (normalised_weights(log_weights) ** 2).sum(-1))


def tempered_weights(log_weights: Floats, effective_size: int) -> Floats:
    """Normalised weights, raised to the first of 1, 0.6, 0.6², … that gives an effective size."""
    power = 1.0
    weights = normalised_weights(log_weights)
    while weights @ weights > 1 / effective_size and power > 1e-14:
        power *= 0.6
        weights = normalised_weights(power * log_weights)
    return weights


def weighted_moments(draws: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance of some draws, whose weights sum to 1."""
    mean = weights @ draws
    deviations = draws - mean
    return mean, deviations.T * weights @ deviations


def credible_interval(values: Floats, weights: Floats) -> tuple[float, float]:
    """The central 95% of some weighted values."""
    low, high = _weighted_quantiles(values, weights, [0.025, 0.975])
    return low, high


def weighted_median(values: Floats, weights: Floats) -> float:
    return _weighted_quantiles(values, weights, [0.5])[0]


def _weighted_quantiles(values: Floats, weights: Floats, levels: list[float]) -> list[float]:
    order = values.argsort()
    cumulative = weights[order].cumsum() - weights[order] / 2
    return [float(value) for value in np.interp(levels, cumulative, values[order])]


def log_mixture_density(proposals: Sequence[MultivariateT], points: Floats) -> Floats:
    """The log density of an equal mixture of some proposals."""
    return _log_mixture([(proposal, 1) for proposal in proposals], points) - log(len(proposals))


def _log_mixture(components: Sequence[tuple[MultivariateT, int]], points: Floats) -> Floats:
    """The log of the sum, over some proposals, of each one's density times its count."""
    if not components:
        return np.full(len(points), -np.inf)
    terms = [proposal.log_density(points) + log(count) for proposal, count in components]
    return log_sum_exp(np.array(terms).T)


@cache
def _sobol_points(dimensions: int, count: int) -> Floats:
    return qmc.Sobol(dimensions, scramble=False).random_base2((count - 1).bit_length())[:count]
