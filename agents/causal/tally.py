"""The memory of a learner who only counts."""

from abc import abstractmethod

import numpy as np

from ...environments import Floats
from ...environments.lights import LightsRules, LightsTrial
from .base import Fading, LightsLearner


class Tally(LightsLearner, Fading[LightsRules, LightsTrial]):
    """Counts how often each intervention had each outcome."""

    fixed = ("response_gain",)

    def start(self) -> None:
        self._counts = np.zeros((self.subjects, self.rules.trial_type_count + 1))
        self._conclusions: Floats | None = None

    @abstractmethod
    def conclude(self, counts: Floats) -> Floats:
        """What the counts, as (subjects, trial types), say about each edge."""

    @property
    def conclusions(self) -> Floats:
        if self._conclusions is None:
            # A faded count is recalled as the nearest whole number.
            self._conclusions = self.conclude(self._counts[:, :-1].round())
        return self._conclusions

    def observe(self, trial: LightsTrial) -> None:
        self._counts[np.arange(self.subjects), self.rules.trial_type(trial)] += 1
        self._conclusions = None

    def fade(self, retention: Floats) -> None:
        self._counts *= retention[:, None]
        self._conclusions = None

    def memory(self) -> Floats:
        counted = np.count_nonzero(self._counts[:, :-1] > 0.5, axis=1)
        return np.asarray(counted + len(self.rules.questions), float)

    def bytes_per_subject(self) -> float:
        return 16 * self.rules.trial_type_count
