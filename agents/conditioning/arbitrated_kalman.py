"""Two filters at once."""

from math import inf

import numpy as np

from ...environments import Floats, Option, Parameter
from .base import CHAPTER
from .diagonal_kalman import DiagonalKalman
from .kalman import Kalman


class ArbitratedKalman(Kalman):
    """Runs the full and the diagonal filter, and trusts each according to its uncertainty."""

    name = "arbitrated_kalman"
    citation = f"{CHAPTER}, section 5.2"

    arbitration = Option("weigh", ("weigh", "switch"), "Average the filters, or use one of them")
    computational_noise = Parameter(
        0.1, 0, inf, "Variance added to the full filter's own when weighing", fit=(0, 10)
    )
    threshold = Parameter(
        0.1, 0, inf, "When switching, the diagonal filter serves if no covariance is this large"
    )

    def start(self) -> None:
        super().start()
        self.diagonal_filter = DiagonalKalman(self.rules, self.params, self.draws, self.horizon)

    def learn(self, x: Floats, r: Floats) -> None:
        trust = self.trust(x[:, None])
        super().learn(x, r)
        self.diagonal_filter.learn(x, r)
        self.error = trust * self.error + (1 - trust) * self.diagonal_filter.error

    def elapse(self, seconds: Floats) -> None:
        super().elapse(seconds)
        self.diagonal_filter.elapse(seconds)

    def trust(self, x: Floats) -> Floats:
        """(subjects, compounds): the full filter's share. x may have a subject axis first."""
        if self.arbitration == "switch":
            largest = abs(np.triu(self.covariance, 1)).max((1, 2))
            return np.outer(largest >= self.threshold, np.ones(x.shape[-2]))
        diagonal_variance = ((x @ self.diagonal_filter.covariance) * x).sum(2)
        full_variance = ((x @ self.covariance) * x).sum(2)
        total = diagonal_variance + full_variance + self.computational_noise[:, None]
        return np.asarray(diagonal_variance / np.where(total > 0, total, 1))

    def predict(self, x: Floats) -> Floats:
        trust = self.trust(x)[:, None]
        return trust * super().predict(x) + (1 - trust) * self.diagonal_filter.predict(x)

    def state(self) -> dict[str, Floats]:
        """The weights are the predictions for each cue alone; Σ is the full filter's."""
        alone = np.eye(len(self.rules.cues))
        rows = super().state() | self.by_cue("weight", self.predict(alone))
        return rows | self.by_cue("trust", self.trust(alone))

    def memory(self) -> float:
        return super().memory() + self.diagonal_filter.memory()
