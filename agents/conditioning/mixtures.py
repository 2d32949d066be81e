"""Cues that compete: on each trial one of them, or the background, produces the whole outcome."""

import numpy as np

from ...environments import Floats, Parameter
from ...environments.conditioning.world import MAX_VARIANCE
from .base import CHAPTER, ConditioningLearner


class Mixture(ConditioningLearner):
    """Equation 3. Each cue has a weight, and a mixing proportion: its chance of being the one."""

    noise_variance = Parameter(
        0.5, 1e-6, MAX_VARIANCE, "Variance of the outcome about a weight", fit=(0.01, 5)
    )
    mixing: Floats

    def responsibilities(self, x: Floats, r: Floats, misfit: Floats) -> Floats:
        """The E step, from each cue's expected squared error. It also notes the trial's error."""
        claimed = self.summed(x, self.mixing)
        self.error = r - self.summed(x, self.mixing * self.weights) / np.maximum(claimed, 1)
        twice = 2 * self.noise_variance[:, None]
        with np.errstate(divide="ignore"):
            cues = np.log(x[:, None] * self.mixing) - misfit / twice[..., None]
            # Proportions that sum to 1 but for rounding leave the background nothing.
            background = np.log(np.where(claimed < 1 - 1e-12, 1 - claimed, 0)) - r**2 / twice
        best = np.maximum(cues.max(2), background)
        q = np.exp(cues - best[..., None])
        return np.asarray(q / (q.sum(2) + np.exp(background - best))[..., None])

    def predict(self, x: Floats) -> Floats:
        claimed = np.tensordot(self.mixing, x, (2, 1))
        return np.asarray(np.tensordot(self.mixing * self.weights, x, (2, 1)) / claimed.clip(1))

    def state(self) -> dict[str, Floats]:
        return super().state() | self.by_cue("mixing", self.mixing)


class MixtureEM(Mixture):
    """Online expectation-maximisation for cues that compete to explain the outcome."""

    name = "mixture_em"
    citation = f"{CHAPTER}, section 4.2"

    rate = Parameter(0.1, 0, 1, "Learning rate of weights and proportions, η", fit=(0, 1))
    prior_mixing = Parameter(0.5, 0, 1, "Each cue's mixing proportion at the start")

    def start(self) -> None:
        self.mixing = np.ones(self.shape) * self.prior_mixing[:, None, None]

    def learn(self, x: Floats, r: Floats) -> None:
        own, rate = r[..., None] - self.weights, self.rate[:, None, None]
        q = self.responsibilities(x, r, own**2)
        self.weights += rate * q * own
        self.mixing += rate * x[:, None] * (q - self.mixing)

    def memory(self) -> float:
        return self.held(self.weights, self.mixing)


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
        self.credited = np.ones(self.shape) * self.prior_count[:, None, None]  # a
        self.shown = 2 * self.credited  # a + b
        self.mixing = self.credited / self.shown

    def learn(self, x: Floats, r: Floats) -> None:
        own = r[..., None] - self.weights
        q = self.responsibilities(x, r, own**2 + self.variance)
        evidence = q / self.noise_variance[:, None, None]
        self.variance /= 1 + self.variance * evidence
        self.weights += self.variance * evidence * own
        self.credited += q
        self.shown += x[:, None]
        self.mixing = self.credited / self.shown

    def state(self) -> dict[str, Floats]:
        return super().state() | self.by_cue("variance", self.variance)

    def memory(self) -> float:
        return self.held(self.weights, self.variance, self.credited, self.shown)
