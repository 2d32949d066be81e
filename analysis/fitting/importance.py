"""Adaptive importance sampling, in which every draw ever made is kept and used."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import lgamma, log, pi

import numpy as np
from scipy.special import gammaincinv, ndtri

from ...environments import Floats

DEGREES = 5  # Of freedom. Heavy tails keep the weights bounded.
DRAWS_A_PARAMETER = 5  # That must count before a covariance is taken from them.
IMPOSSIBLE = -1e12  # Stands for the logarithm of 0, so that folds can be subtracted.


@dataclass(frozen=True)
class Student:
    """A multivariate t distribution."""

    centre: Floats
    axes: Floats  # Orthonormal, in columns.
    widths: Floats  # Along each.

    @classmethod
    def of(cls, centre: Floats, covariance: Floats) -> Student:
        variances, axes = np.linalg.eigh(covariance)
        return cls(centre, axes, np.sqrt(variances.clip(1e-12)))

    @classmethod
    def around(cls, z: Floats, logs: Floats) -> Student:
        """With the mean and covariance of some draws. Their weights are flattened if few count."""
        weights = flattened(logs, DRAWS_A_PARAMETER * z.shape[1])
        apart = z - (centre := weights @ z)
        return cls.of(centre, apart.T * weights @ apart)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """From Sobol points with a random shift, which cover it more evenly than chance."""
        size = len(self.centre)
        uniform = ((_sobol(size + 1, count) + random.random(size + 1)) % 1).clip(1e-12, 1 - 1e-12)
        spread = np.sqrt(DEGREES / 2 / gammaincinv(DEGREES / 2, uniform[:, :1]))
        return np.asarray(self.centre + ndtri(uniform[:, 1:]) * spread * self.widths @ self.axes.T)

    def log_density(self, z: Floats) -> Floats:
        size, standard = len(self.centre), (z - self.centre) @ (self.axes / self.widths)
        constant = lgamma((DEGREES + size) / 2) - lgamma(DEGREES / 2) - size / 2 * log(DEGREES * pi)
        distance = np.einsum("ki,ki->k", standard, standard)
        logs: Floats = -(DEGREES + size) / 2 * np.log1p(distance / DEGREES)
        return logs + float(constant - np.log(self.widths).sum())


class WeightedDraws:
    """Draws from several proposals, each weighted as if it came from their mixture."""

    def __init__(self, size: int) -> None:
        self.z: Floats = np.empty((0, size))
        self.folds: Floats = np.empty((0, 1))  # Each draw's log likelihood, fold by fold.
        self.logs: Floats = np.empty(
            0
        )  # With a log prior added, their exponents sum to the evidence.
        self._proposals: list[tuple[Student, int]] = []
        self._mixture: Floats = np.empty(0)

    def add(self, proposals: Sequence[Student], z: Floats, folds: Floats) -> None:
        """Take in draws, of which the proposals made equal shares, with their log likelihoods."""
        new = [(proposal, len(z) // len(proposals)) for proposal in proposals]
        mixture = np.append(self._mixture, _log_mixture(self._proposals, z))
        self.z = np.vstack([self.z, z])
        self._mixture = np.logaddexp(mixture, _log_mixture(new, self.z))
        self._proposals += new
        folds = folds.clip(IMPOSSIBLE)
        self.folds = np.vstack([self.folds, folds]) if len(self.logs) else folds
        self.logs = self.folds.sum(1) - self._mixture

    def adapted(self, proposals: Sequence[Student], logs: Floats) -> list[Student]:
        """Each proposal moved to the draws that are nearest to it, given their log weights."""
        near = np.array([proposal.log_density(self.z) for proposal in proposals])
        return [Student.around(self.z, logs + own) for own in near - log_sum(near.T)]


def draws_from(proposals: Sequence[Student], count: int, *seed: int) -> Floats:
    random = np.random.default_rng(seed)
    return np.vstack([proposal.draw(count // len(proposals), random) for proposal in proposals])


def log_sum(logs: Floats) -> Floats:
    """The logarithm of the sum of exponents along the last axis."""
    top = logs.max(-1)
    # Single precision is enough for shares of a sum, and exp is slow where it underflows.
    terms = np.exp(np.maximum(logs - top[..., None], -60).astype(np.float32))
    return np.asarray(top + np.log(terms.sum(-1, float)))


def log_mean(logs: Floats) -> Floats:
    """The log evidence, from the log likelihoods of equally weighted draws along the last axis."""
    return np.asarray(log_sum(logs) - np.log(logs.shape[-1]))


def shares(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def effective_draws(logs: Floats) -> Floats:
    """How many equally weighted draws would be as informative (Kish, 1965)."""
    return np.asarray(1 / (shares(logs) ** 2).sum(-1))


def flattened(logs: Floats, count: int) -> Floats:
    """Weights raised to the largest of a series of powers at which `count` draws count."""
    power = 1.0
    while (weights := shares(power * logs)) @ weights > 1 / count and power > 1e-14:
        power *= 0.6
    return weights


def interval(values: Floats, weights: Floats) -> tuple[float, float]:
    """The central 95% of some weighted values."""
    low, high = _quantiles(values, weights, [0.025, 0.975])
    return low, high


def median(values: Floats, weights: Floats) -> float:
    return _quantiles(values, weights, [0.5])[0]


def _quantiles(values: Floats, weights: Floats, levels: list[float]) -> list[float]:
    order = values.argsort()
    places = weights[order].cumsum() - weights[order] / 2
    return [float(value) for value in np.interp(levels, places, values[order])]


def log_mixture_density(proposals: Sequence[Student], z: Floats) -> Floats:
    """Of an equal mixture."""
    return _log_mixture([(proposal, 1) for proposal in proposals], z) - log(len(proposals))


def _log_mixture(proposals: Sequence[tuple[Student, int]], z: Floats) -> Floats:
    if not proposals:
        return np.full(len(z), -np.inf)
    return log_sum(np.array([own.log_density(z) + log(count) for own, count in proposals]).T)


@cache
def _sobol(size: int, count: int) -> Floats:
    from scipy.stats import qmc

    return qmc.Sobol(size, scramble=False).random_base2((count - 1).bit_length())[:count]
