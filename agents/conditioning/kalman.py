"""The Kalman filter, and the projections that make it approximate."""

import numpy as np

from ...environments import TIE, Bools, Floats, InputError, Parameter
from ...environments.conditioning.world import MAX_VARIANCE
from .base import CHAPTER
from .gaussian import GaussianLearner, diagonal, update


class Kalman(GaussianLearner):
    """Exact inference about weights that add up and drift."""

    name = "kalman"
    citation = f"{CHAPTER}, section 2.4"

    noise_variance = Parameter(
        0.5, 1e-6, MAX_VARIANCE, "Variance of the outcome about its mean", fit=(0.01, 20)
    )

    def start(self) -> None:
        self.covariance = self.prior()
        self.gain: Floats = np.zeros((self.subjects, len(self.rules.cues)))
        self.expected: Floats = np.zeros(self.subjects)  # The variance expected of the last error.

    def learn(self, x: Floats, r: Floats) -> None:
        self.gain, self.error, self.expected = update(
            self.weights, self.covariance, x, r, self.noise_variance
        )
        self.check(self.expected)
        self.project(x)

    def project(self, x: Floats) -> None:
        """Simplify the covariance of each subject who has just been shown some cues."""

    def state(self) -> dict[str, Floats]:
        rows = super().state() | {"error_variance": self.expected}
        return rows | self.by_cue("gain", self.gain) | self.uncertainty(self.covariance)


class DiagonalKalman(Kalman):
    """A Kalman filter that keeps each weight's variance and drops the covariances."""

    name = "diagonal_kalman"
    citation = f"{CHAPTER}, section 4.1"

    def project(self, x: Floats) -> None:
        self.covariance *= np.eye(x.shape[1])

    def memory(self) -> float:
        return self.held(self.weights) + len(self.rules.cues)

    def footprint(self) -> float:
        return super().footprint() + 8 * self.held(self.covariance)


class BlendedKalman(Kalman):
    """A Kalman filter whose covariances shrink on every trial."""

    name = "blended_kalman"
    citation = f"{CHAPTER}, section 5.2"

    blend = Parameter(0.7, 0, 1, "Share of each covariance that outlasts a trial", fit=(0, 1))

    def project(self, x: Floats) -> None:
        variances = diagonal(self.covariance).copy()
        self.covariance *= np.where(x.any(1), self.blend, 1)[:, None, None]
        diagonal(self.covariance)[:] = variances


class ReducedRankKalman(Kalman):
    """A Kalman filter that keeps only the few directions in which it is surest."""

    name = "reduced_rank_kalman"
    citation = f"{CHAPTER}, section 5.1"

    rank = Parameter(2, 1, 1000, "Directions of the precision that are kept", whole=True)
    most_cues = 100

    def start(self) -> None:
        super().start()
        self.trained = np.flatnonzero(np.isin(self.rules.cues, self.rules.trained))
        self.unseen = np.ones((self.subjects, len(self.trained)), bool)
        self.truncates = self.rank < len(self.trained)
        if (self.truncates & (self.drift_variance == 0)).any():
            raise InputError(
                f"drift_variance should be above 0 when rank is below the {len(self.trained)} "
                "cues that a design trains, or a direction once dropped is never learnt again"
            )

    def project(self, x: Floats) -> None:
        self.unseen &= x[:, self.trained] == 0
        if len(who := np.flatnonzero(self.truncates & x.any(1))):
            part = np.ix_(who, self.trained, self.trained)
            self.covariance[part] = truncated(
                self.covariance[part], self.rank[who], self.unseen[who]
            )


def truncated(covariance: Floats, rank: Floats, unseen: Bools) -> Floats:
    """Each covariance with only its `rank` smallest eigenvalues.

    Where the last place is tied, cues not yet seen come first, and equals share evenly. The result
    then does not depend on which eigenvectors the solver happens to give.
    """
    values, vectors = np.linalg.eigh(covariance)
    last = np.take_along_axis(values, rank.astype(int)[:, None] - 1, 1)
    tied = abs(values - last) <= TIE * last
    smaller = (values < last) & ~tied
    first = unseen & (abs(diagonal(covariance) - last) <= TIE * last)  # Each is an eigenvector.

    places, claims = rank - smaller.sum(1), first.sum(1)
    first_share = np.minimum(places / np.maximum(claims, 1), 1)[:, None]
    other_share = (np.maximum(places - claims, 0) / np.maximum(tied.sum(1) - claims, 1))[:, None]
    kept = (vectors * (values * (smaller + tied * other_share))[:, None]) @ vectors.mT
    diagonal(kept)[:] += first * last * (first_share - other_share)
    return np.asarray((kept + kept.mT) / 2)
