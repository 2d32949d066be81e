"""Gaussian stand-ins for participants' likelihoods, as in expectation propagation (Minka, 2001).

A participant's site is the Gaussian that has the same effect as their likelihood on what is known
of them from everyone else: it gives the same posterior mean and covariance. Draws alone cannot say
how the evidence changes where people hardly differ, since none falls close enough. Sites can.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...environments import Floats
from .importance import WeightedDraws, effective_draws, flattened, shares

DRAWS_A_TERM = 2  # That must count in the regression, for each of its terms.
DRAWS_A_MOMENT = 4  # That must count before moments are trusted, for each parameter.
LARGEST_GAIN = 10  # In log likelihood, that a site may promise beyond the draws in any direction.
NEGLIGIBLE = 10  # A log weight this far below the highest.


@dataclass(frozen=True)
class Sites:
    """Participant i's log likelihood is taken as z·shifts[i] − z·precisions[i]·z / 2."""

    precisions: Floats  # (participants, parameters, parameters)
    shifts: Floats

    @classmethod
    def fitted(cls, samples: Sequence[WeightedDraws], means: Floats, sds: Floats) -> Self:
        """Given a normal prior for each participant, with a row of `means` and one of `sds`."""
        precisions, shifts = zip(*map(_site, samples, means, sds, strict=True), strict=True)
        return cls(np.array(precisions), np.array(shifts))

    def toward(self, other: Self, share: float) -> Self:
        precisions = self.precisions + share * (other.precisions - self.precisions)
        return type(self)(precisions, self.shifts + share * (other.shifts - self.shifts))

    def log_likelihood(self, who: int, z: Floats) -> Floats:
        return _log_site(self.precisions[who], self.shifts[who], z)

    def slopes(self, z: Floats) -> Floats:
        """The gradient of each participant's site, at (..., participants, parameters)."""
        return self.shifts - times(self.precisions, z)

    def standard_covariances(self, sds: Floats) -> Floats:
        """Each one's posterior covariance under a normal prior, in units of that prior's `sds`."""
        scaled = self.precisions * sds[..., :, None] * sds[..., None, :]
        return np.asarray(np.linalg.inv(scaled + np.eye(sds.shape[-1])))

    def posteriors(self, means: Floats, sds: Floats) -> tuple[Floats, Floats]:
        """Each participant's posterior mean and covariance under a normal prior."""
        covariances = self.standard_covariances(sds) * sds[..., :, None] * sds[..., None, :]
        return means + times(covariances, self.slopes(means)), covariances


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each of some matrices times its own vector."""
    return np.asarray(np.einsum("...ij,...j->...i", matrices, vectors))


def _site(sample: WeightedDraws, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """One participant's precision and shift. The work is done where the prior is standard."""
    z = (sample.z - mean) / sd
    log_likelihoods = sample.folds.sum(1)
    log_weights = sample.logs - (z**2).sum(1) / 2
    centre, covariance = _by_regression(z, log_likelihoods, log_weights)
    precision, shift = _site_that_gives(centre, covariance)

    enough = DRAWS_A_MOMENT * len(mean) + 10
    if effective_draws(log_weights) >= enough:
        # The same draws estimate the regression's known moments, which shows their error.
        control_weights = log_weights - log_likelihoods + _log_site(precision, shift, z)
        known_covariance = np.linalg.inv(precision + np.eye(len(mean)))
        centre, covariance = _moments(z, shares(log_weights))
        if effective_draws(control_weights) >= enough:
            control_centre, control_covariance = _moments(z, shares(control_weights))
            correction = _root(known_covariance) @ np.linalg.inv(_root(control_covariance))
            centre = centre + known_covariance @ shift - control_centre
            covariance = correction @ covariance @ correction.T
        precision, shift = _site_that_gives(centre, covariance)
    precision = precision / np.outer(sd, sd)
    return precision, shift / sd + precision @ mean


def _by_regression(
    z: Floats, log_likelihoods: Floats, log_weights: Floats
) -> tuple[Floats, Floats]:
    """The posterior's mean and covariance, if the log likelihood is its best-fitting quadratic."""
    size = z.shape[1]
    first, second = np.triu_indices(size)
    terms = 1 + size + len(first)
    enough = DRAWS_A_TERM * terms + 10
    lowest = np.sort(log_weights)[-3 * enough :][0]
    counts = log_weights >= min(lowest, log_weights.max() - NEGLIGIBLE)
    z = z[counts]
    weights = flattened(log_weights[counts], enough)
    centre, covariance = _moments(z, weights)
    whitening = np.linalg.inv(_root(covariance))
    x = (z - centre) @ whitening
    features = np.column_stack([np.ones(len(x)), x, x[:, first] * x[:, second]])
    weighted = features.T * weights
    heights = log_likelihoods[counts] - weights @ log_likelihoods[counts]
    coefficients = np.linalg.solve(weighted @ features + 1e-9 * np.eye(terms), weighted @ heights)

    half = np.zeros((size, size))
    half[first, second] = coefficients[1 + size :]
    curvatures, axes = np.linalg.eigh(-whitening @ (half + half.T) @ whitening)
    posterior = (axes / (1 + curvatures.clip(0))) @ axes.T
    gradient = whitening @ coefficients[1 : 1 + size] - centre
    step = posterior @ gradient
    # The quadratic says nothing of what lies far beyond the draws.
    distance = np.linalg.norm(whitening @ step) / np.sqrt(size)
    return centre + step / max(1, float(distance) / 2), posterior


def _site_that_gives(centre: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """With a standard normal prior. If no site gives so wide a posterior, the mean is kept."""
    variances, axes = np.linalg.eigh(covariance)
    offsets = centre @ axes
    precisions = np.maximum(1 / variances.clip(1e-14) - 1, offsets**2 / (2 * LARGEST_GAIN))
    return (axes * precisions) @ axes.T, axes @ ((1 + precisions) * offsets)


def _log_site(precision: Floats, shift: Floats, z: Floats) -> Floats:
    return np.asarray(((shift - z @ precision / 2) * z).sum(1))


def _moments(z: Floats, weights: Floats) -> tuple[Floats, Floats]:
    centre = weights @ z
    deviations = z - centre
    return centre, deviations.T * weights @ deviations


def _root(covariance: Floats) -> Floats:
    """The symmetric square root."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray((axes * np.sqrt(variances.clip(1e-14))) @ axes.T)
