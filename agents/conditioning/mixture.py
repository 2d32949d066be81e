"""Cues that compete: on each trial one of them, or the background, produces the whole outcome."""

from typing import ClassVar

import numpy as np

from ...environments import Floats, Parameter
from ...environments.conditioning.world import MAX_VARIANCE
from .base import ConditioningLearner


class Mixture(ConditioningLearner):
    """Each cue has a weight, and a mixing proportion: its chance of producing the outcome.

    This is equation 3 of Daw, Courville & Dayan (2008).
    """

    takes: ClassVar = ()
    initial_weight = None
    noise_variance = Parameter(
        0.5, 1e-6, MAX_VARIANCE, "Variance of the outcome about a weight", fit=(0.01, 5)
    )
    mixing: Floats

    def responsibilities(self, x: Floats, r: Floats, squared_error: Floats) -> Floats:
        """The E step, from each cue's expected squared error. It also notes the trial's error."""
        total_mixing = self.summed(x, self.mixing)
        self.error = r - self.summed(x, self.mixing * self.weights) / np.maximum(total_mixing, 1)
        twice_variance = 2 * self.noise_variance[:, None]
        with np.errstate(divide="ignore"):
            log_joint = np.log(x[:, None] * self.mixing) - squared_error / twice_variance[..., None]
            # Proportions that sum to 1 but for rounding leave the background nothing.
            background_mixing = np.where(total_mixing < 1 - 1e-12, 1 - total_mixing, 0)
            log_background = np.log(background_mixing) - r**2 / twice_variance
        largest = np.maximum(log_joint.max(2), log_background)
        joint = np.exp(log_joint - largest[..., None])
        return np.asarray(joint / (joint.sum(2) + np.exp(log_background - largest))[..., None])

    def predict(self, x: Floats) -> Floats:
        total_mixing = np.tensordot(self.mixing, x, (2, 1))
        weighted_sum = np.tensordot(self.mixing * self.weights, x, (2, 1))
        return np.asarray(weighted_sum / total_mixing.clip(1))

    def state(self) -> dict[str, Floats]:
        return super().state() | self.by_cue("mixing", self.mixing)
