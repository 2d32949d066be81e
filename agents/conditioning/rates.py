"""Parameters that many rules of learning share."""

from math import inf
from typing import ClassVar

import numpy as np

from ...environments import Floats, Parameter
from ...environments.support.parameters import ByName
from .base import ConditioningLearner


class TwoRates(ConditioningLearner):
    """It may learn at another rate when the outcome does not come."""

    defaults: ClassVar = {"absent_rate": "rate"}

    rate = Parameter(0.1, 0, inf, "Learning rate", fit=(0, 1))
    absent_rate = Parameter(
        None, 0, inf, "Learning rate without the outcome", words=("rate",), bounds=(0, 1)
    )

    @property
    def rate_without(self) -> Floats:
        """The learning rate on a trial without the outcome."""
        single_rate = isinstance(self.params["absent_rate"], str)
        return np.asarray(self.params["rate" if single_rate else "absent_rate"])

    def rate_for(self, r: Floats) -> Floats:
        """The learning rate, as (subjects, outcomes), or as one column if the outcomes agree."""
        if self.rate_without is self.rate:
            return self.rate[:, None]
        return np.where(r == 0, self.rate_without[:, None], self.rate[:, None])


class Salient(ConditioningLearner):
    """Each of its cues has a fixed salience."""

    salience = Parameter(1, 0, inf, "How much a cue counts for in learning", bounds=(0, 2))
    saliences = ByName(salience, "Some cues' own saliences")

    def start(self) -> None:
        super().start()
        self.cue_salience = self.values_by_cue(self.salience, "saliences")
