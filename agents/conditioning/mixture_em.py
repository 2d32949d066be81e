"""The competitive mixture, with one estimate of each quantity."""

import numpy as np

from ...environments import Floats, Parameter
from .base import CHAPTER
from .mixture import Mixture


class MixtureEM(Mixture):
    """Online expectation-maximisation for cues that compete to explain the outcome."""

    name = "mixture_em"
    citation = f"{CHAPTER}, section 4.2"

    rate = Parameter(0.1, 0, 1, "Learning rate of weights and proportions, η", fit=(0, 1))
    prior_mixing = Parameter(0.5, 0, 1, "Each cue's mixing proportion at the start")

    def start(self) -> None:
        self.mixing = np.ones(self.shape) * self.prior_mixing[:, None, None]

    def learn(self, x: Floats, r: Floats) -> None:
        cue_error = r[..., None] - self.weights
        rate = self.rate[:, None, None]
        responsibility = self.responsibilities(x, r, cue_error**2)
        self.weights += rate * responsibility * cue_error
        self.mixing += rate * x[:, None] * (responsibility - self.mixing)

    def memory(self) -> float:
        return self.numbers_per_subject(self.weights, self.mixing)
