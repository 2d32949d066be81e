"""The difference that a cause makes."""

from ...environments import Floats
from .base import ContingencyLearner


class DeltaP(ContingencyLearner):
    """Rates a cause by how much it changes the probability of the effect."""

    name = "delta_p"
    citation = "Jenkins & Ward (1965)"
    answers = ("strength",)
    signed = True

    def answer(self) -> Floats:
        with_cause, without_cause = self.rates()
        return self.reply(strength=with_cause - without_cause)
