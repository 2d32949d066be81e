"""Causal power."""

from ...environments import Floats
from .base import ContingencyLearner, ratio


class ChengPower(ContingencyLearner):
    """Rates a cause by its effect among the cases in which it had room to act."""

    name = "cheng_power"
    citation = "Cheng (1997)"
    answers = ("strength",)

    def answer(self) -> Floats:
        with_cause, without_cause = self.rates()
        if self.rules.preventive:
            return self.reply(strength=ratio(without_cause - with_cause, without_cause))
        return self.reply(strength=ratio(with_cause - without_cause, 1 - without_cause))
