"""The Kalman filter."""

import numpy as np

from ...environments import Floats, Parameter
from ...environments.conditioning.world import MAX_VARIANCE
from .base import CHAPTER
from .gaussian import GaussianLearner, update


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
        self.error_variance: Floats = np.zeros(self.subjects)  # As expected before the last trial.

    def learn(self, x: Floats, r: Floats) -> None:
        self.gain, self.error, self.error_variance = update(
            self.weights, self.covariance, x, r, self.noise_variance
        )
        self.check_variance(self.error_variance)
        self.project(x)

    def project(self, x: Floats) -> None:
        """Simplify the covariance of each subject who has just been shown some cues."""

    def state(self) -> dict[str, Floats]:
        rows = super().state() | {"error_variance": self.error_variance}
        return rows | self.by_cue("gain", self.gain) | self.uncertainty(self.covariance)
