"""The competitive mixture, with uncertainty about each quantity."""

import numpy as np

from ...environments import Floats, Parameter
from ...environments.conditioning.world import MAX_VARIANCE
from .base import CHAPTER
from .mixture import Mixture


class MixtureEnsemble(Mixture):
    """The competitive mixture, with a distribution over each weight and each proportion."""

    name = "mixture_ensemble"
    citation = f"{CHAPTER}, section 6.2"

    prior_variance = Parameter(
        1, 1e-6, MAX_VARIANCE, "Variance of each weight before any trial", fit=(0.01, 5)
    )
    prior_count = Parameter(1, 0, 1e6, "Both counts of the beta prior on mixing", above=True)

    def start(self) -> None:
        self.variance = np.ones(self.shape) * self.prior_variance[:, None, None]
        # Each mixing proportion is Beta(a, b).
        self.credited = np.ones(self.shape) * self.prior_count[:, None, None]  # a
        self.shown = 2 * self.credited  # a + b
        self.mixing = self.credited / self.shown

    def learn(self, x: Floats, r: Floats) -> None:
        cue_error = r[..., None] - self.weights
        responsibility = self.responsibilities(x, r, cue_error**2 + self.variance)
        added_precision = responsibility / self.noise_variance[:, None, None]
        self.variance /= 1 + self.variance * added_precision
        self.weights += self.variance * added_precision * cue_error
        self.credited += responsibility
        self.shown += x[:, None]
        self.mixing = self.credited / self.shown

    def state(self) -> dict[str, Floats]:
        return super().state() | self.by_cue("variance", self.variance)

    def memory(self) -> float:
        return self.numbers_per_subject(self.weights, self.variance, self.credited, self.shown)
