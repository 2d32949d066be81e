"""What a subject says to a probe when there are several outcomes to choose among."""

from math import inf

import numpy as np

from ..abilities import rival_outcomes
from ..draws import Draws
from ..options import AnyOne, Options
from ..responses import Categorical
from ..rules import Rules
from ..support.arrays import Bools, Floats, softmax
from ..support.parameters import Parameter


class OutcomeChoice(Categorical):
    """For each compound, one outcome is named, by a softmax on the predictions."""

    is_usually_sticky = False

    response_gain = Parameter(
        inf,
        0,
        inf,
        "Inverse temperature of the choice of an outcome; inf names the most expected",
        infinite=True,
        fit=(0, 30),
    )

    @classmethod
    def questions_per_response(cls, rules: Rules) -> int:
        return len(rival_outcomes(rules))

    @property
    def forms(self) -> Options:
        return AnyOne(self.questions_per_response(self.rules))

    def probabilities(self, values: Floats) -> Floats:
        """(subjects, compounds, outcomes): the chance of intending to name each outcome."""
        outcomes = self.options.count
        rivals = values.reshape(-1, outcomes)
        gain = self.response_gain.repeat(len(rivals) // len(values))
        return softmax(rivals, gain).reshape(len(values), -1, outcomes)

    def intended_chance(self, values: Floats, responses: Floats) -> Floats:
        return np.asarray(np.einsum("so,so->s", self.probabilities(values)[:, 0], responses))

    def draw(self, values: Floats, draws: Draws) -> Bools:
        chances = self.with_lapses(self.probabilities(values))
        named = draws.pick("response", chances)
        return np.equal.outer(named, np.arange(chances.shape[2])).reshape(values.shape)
