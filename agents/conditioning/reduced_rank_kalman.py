"""A Kalman filter with a covariance of low rank."""

import numpy as np

from ...environments import TIE, Bools, Floats, InputError, Option, Parameter
from .base import CHAPTER
from .gaussian import diagonal
from .kalman import Kalman


class ReducedRankKalman(Kalman):
    """A Kalman filter that keeps only the few directions in which it is surest."""

    name = "reduced_rank_kalman"
    citation = f"{CHAPTER}, section 5.1"

    rank = Parameter(2, 1, 1000, "Directions of the precision that are kept", whole=True)
    admits = Option(
        "when_shown",
        ("when_shown", "from_start"),
        "When a cue starts to compete for those directions. With 'from_start' the learner is told "
        "beforehand which cues it will be trained on",
    )
    most_cues = 100

    def start(self) -> None:
        super().start()
        self.trained = np.flatnonzero(self.codings[:, self.rules.trained].any((0, 1)))
        self.unseen = np.ones((self.subjects, len(self.trained)), bool)
        truncates = self.rank < len(self.trained)
        if (truncates & (self.drift_variance == 0)).any():
            raise InputError(
                f"drift_variance should be above 0 when rank is below the {len(self.trained)} "
                "cues that a design trains, or a direction once dropped is never learnt again"
            )

    def project(self, x: Floats) -> None:
        self.unseen &= x[:, self.trained] == 0
        admitted = ~self.unseen | (self.admits == "from_start")
        truncating = x.any(1) & (admitted.sum(1) > self.rank)
        if not truncating.any():
            return
        # Subjects who have admitted the same cues are truncated together.
        packed = np.packbits(admitted, 1)
        patterns = packed.view(f"V{packed.shape[1]}")[:, 0]
        for pattern in np.unique(patterns[truncating]):
            who = np.flatnonzero(truncating & (patterns == pattern))
            cues = admitted[who[0]]
            part = np.ix_(who, self.trained[cues], self.trained[cues])
            unseen = self.unseen[who][:, cues]
            self.covariance[part] = truncated(self.covariance[part], self.rank[who], unseen)


def truncated(covariance: Floats, rank: Floats, unseen: Bools) -> Floats:
    """Each covariance with only its `rank` smallest eigenvalues.

    Where the last place is tied, cues not yet seen come first, and equals share evenly. The result
    then does not depend on which eigenvectors the solver happens to give.
    """
    eigenvalues, vectors = np.linalg.eigh(covariance)
    cutoff = np.take_along_axis(eigenvalues, rank.astype(int)[:, None] - 1, 1)
    tied = abs(eigenvalues - cutoff) <= TIE * cutoff
    smaller = (eigenvalues < cutoff) & ~tied
    # A cue that is not yet seen is an eigenvector, and its variance is the eigenvalue.
    unseen_tied = unseen & (abs(diagonal(covariance) - cutoff) <= TIE * cutoff)

    places_left = rank - smaller.sum(1)
    unseen_count = unseen_tied.sum(1)
    unseen_share = np.minimum(places_left / np.maximum(unseen_count, 1), 1)[:, None]
    other_places = np.maximum(places_left - unseen_count, 0)
    other_count = np.maximum(tied.sum(1) - unseen_count, 1)
    other_share = (other_places / other_count)[:, None]
    new_eigenvalues = eigenvalues * (smaller + tied * other_share)
    result = (vectors * new_eigenvalues[:, None]) @ vectors.mT
    diagonal(result)[:] += unseen_tied * cutoff * (unseen_share - other_share)
    return np.asarray((result + result.mT) / 2)
