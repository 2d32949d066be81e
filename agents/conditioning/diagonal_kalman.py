"""A Kalman filter without covariances."""

import numpy as np

from ...environments import Floats
from .base import CHAPTER
from .kalman import Kalman


class DiagonalKalman(Kalman):
    """A Kalman filter that keeps each weight's variance and drops the covariances."""

    name = "diagonal_kalman"
    citation = f"{CHAPTER}, section 4.1"

    def project(self, x: Floats) -> None:
        self.covariance *= np.eye(x.shape[1])

    def memory(self) -> float:
        return self.numbers_per_subject(self.weights) + len(self.rules.cues)

    def bytes_per_subject(self) -> float:
        return super().bytes_per_subject() + 8 * self.numbers_per_subject(self.covariance)
