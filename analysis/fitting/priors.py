"""What some plausible populations say of each participant's probits."""

from collections.abc import Sequence

import numpy as np

from ...environments import Floats
from .importance import WeightedDraws, log_sum
from .population import Populations
from .sites import Sites

NEGLIGIBLE = 10  # A log weight this far below the highest.
POINTS_AT_ONCE = 512


class MemberPriors:
    """Each population gives each participant a normal prior, and these are mixed equally.

    Where people differ by less than the mean is uncertain, those priors are spikes that no draw
    would hit. So there they are moved together and widened, in a way that keeps the mixture's mean
    and variance (Liu & West, 2001).
    """

    def __init__(self, populations: Populations, design: Floats) -> None:
        self._design = design
        self._variances = populations.sds**2
        mean_coefficients = populations.coefficients.mean(0)
        self._deviations = populations.coefficients - mean_coefficients
        products = np.einsum("pak,pbk->abk", self._deviations, self._deviations) / len(populations)
        self._mean_variances = np.einsum("ia,abk,ib->ik", design, products, design)
        # Of the mixture, as (participants, parameters).
        self.means: Floats = design @ mean_coefficients
        self.sds: Floats = np.sqrt(self._variances.mean(0) + self._mean_variances)

    @property
    def uncertainty(self) -> Floats:
        """For each parameter, the standard deviation of a typical participant's mean."""
        return np.asarray(np.sqrt(self._mean_variances.mean(0)))

    def log_density(self, member: int, sample: WeightedDraws) -> Floats:
        """At a participant's draws, given everyone else. It is scaled by their evidence.

        Each population is divided by that participant's evidence, so their data count only once.
        """
        logs = self._factors(member) @ _powers(sample.z - self.means[member])
        logs -= log_sum(logs + sample.logs)[:, None]
        return log_sum(logs.T)

    def log_corrections(self, samples: Sequence[WeightedDraws], sites: Sites) -> Floats:
        """For each population: its log evidence by the likelihoods, less that by the sites.

        Both come from the same draws, so gaps among the draws cancel.
        """
        corrections = np.zeros(len(self._variances))
        for member, sample in enumerate(samples):
            by_site = sample.logs - sample.folds.sum(1) + sites.log_likelihood(member, sample.z)
            both = np.array([sample.logs, by_site])
            nearby = both + log_normal(sample.z, self.means[member], 1.5 * self.sds[member])
            highest = nearby.max(1, keepdims=True)
            counts = (nearby > highest - NEGLIGIBLE).any(0)
            both = (both - highest)[:, counts]
            larger = both.max(0)
            weights = np.exp(np.maximum(both - larger, -30)).T.astype(np.float32)
            powers = _powers(sample.z[counts] - self.means[member])
            powers = np.vstack([powers, larger - larger.max()]).astype(np.float32)
            factors = np.pad(self._factors(member), [(0, 0), (0, 1)], constant_values=1)
            for start in range(0, len(factors), POINTS_AT_ONCE):
                some = slice(start, start + POINTS_AT_ONCE)
                logs = factors[some].astype(np.float32) @ powers
                logs -= logs.max(1, keepdims=True)
                sums = np.exp(np.maximum(logs, -30, out=logs), out=logs) @ weights
                corrections[some] += np.log(sums[:, 0] / sums[:, 1])
        return corrections

    def _factors(self, member: int) -> Floats:
        """(populations, powers): those of `_powers` in each one's log density, less a constant."""
        uncertainty = self._mean_variances[member]
        kept = np.minimum(1, self._variances.mean(0) / (2 * uncertainty + 1e-300))
        centres = np.sqrt(kept) * (self._design[member] @ self._deviations)
        variances = self._variances + (1 - kept) * uncertainty
        return np.hstack([centres / variances, -0.5 / variances])


def log_normal(z: Floats, mean: Floats, sd: Floats) -> Floats:
    return np.asarray(-(((z - mean) / sd) ** 2).sum(1) / 2 - np.log(sd * np.sqrt(2 * np.pi)).sum())


def _powers(deviations: Floats) -> Floats:
    return np.vstack([deviations.T, deviations.T**2])
