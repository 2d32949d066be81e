"""The delta rule."""

import numpy as np

from ...environments import TIE, Floats
from .rates import Salient, TwoRates


class RescorlaWagner(TwoRates, Salient):
    """The delta rule: the cues present share one prediction error."""

    name = "rescorla_wagner"
    citation = "Rescorla & Wagner (1972)"

    def learn(self, x: Floats, r: Floats) -> None:
        self.error = r - self.summed(x, self.weights)
        rate = self.rate_for(r)
        shares = self.cue_salience * x
        # Past 2, a trial leaves a larger error than it found.
        total_rate = rate * np.einsum("sc,sc->s", shares, x)[:, None]
        overshoots = (total_rate > 2 + TIE) & (self.error != 0)
        if overshoots.any():
            single_rate = isinstance(self.params["absent_rate"], str)
            name = "rate" if single_rate or r[overshoots].any() else "absent_rate"
            self.fail(
                overshoots.any(1),
                f"{self.name} diverges on trial {self.draws.trial}: {name} times the summed "
                f"salience of the cues present passes 2; lower {name}",
            )
            rate = rate * ~overshoots
        self.weights += (rate * self.error)[:, :, None] * self.error_shares(x, shares[:, None])

    def error_shares(self, x: Floats, shares: Floats) -> Floats:
        """(subjects, outcomes, cues): each cue's share of the error, from the present cues'."""
        return shares
