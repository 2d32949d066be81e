"""What the rules with a changing attention to each cue have in common."""

from ...environments import Floats, Parameter
from ...environments.support.parameters import ByName
from .base import ConditioningLearner


class Attentive(ConditioningLearner):
    """A rule in which each cue has an attention that changes."""

    attention = Parameter(0.5, 0, 1, "Attention to a cue at the start")
    attentions = ByName(attention, "Some cues' own attention at the start")

    def start(self) -> None:
        attention = self.values_by_cue(self.attention, "attentions")
        self.alpha = attention[:, None].repeat(self.shape[1], 1)  # (subjects, outcomes, cues)

    def state(self) -> dict[str, Floats]:
        return super().state() | self.by_cue("attention", self.alpha)

    def memory(self) -> float:
        return super().memory() + self.numbers_per_subject(self.alpha)
