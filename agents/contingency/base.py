"""What the models of contingency judgement share: a table of the cases seen so far."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from ...environments import Floats
from ...environments.contingency import Cases, ContingencyRules
from ..learner import Learner


class ContingencyLearner(Learner[ContingencyRules, Cases]):
    """Counts the cases, and judges from its counts when it is asked."""

    understands = ContingencyRules
    answers: ClassVar[tuple[str, ...]] = ()  # The questions that it answers; by default, all.
    signed: ClassVar[bool] = False  # Its strength is negative for prevention, whatever is asked.

    def start(self) -> None:
        self.counts = np.zeros((self.subjects, 4), int)

    def observe(self, trial: Cases) -> None:
        self.counts += trial.counts

    def rates(self) -> tuple[Floats, Floats]:
        """How often the effect occurred with the cause, and without it. NaN if never seen."""
        a, b, c, d = self.counts.T
        return ratio(a, a + b), ratio(c, c + d)

    def questions_answered(self) -> Sequence[str]:
        return self.answers or self.rules.questions

    def as_reported(self, values: Floats) -> Floats:
        return -values if self.signed and self.rules.preventive else values

    def reply(self, **values: Floats) -> Floats:
        """An answer to the named questions only."""
        no_answer = np.full(self.subjects, np.nan)
        return np.column_stack([values.get(name, no_answer) for name in self.rules.questions])

    def state(self) -> Mapping[str, Floats]:
        return dict(zip(["rate_with", "rate_without"], self.rates(), strict=True))

    def operations(self, trial: Cases) -> Floats:
        cells_updated: Floats = (trial.counts > 0).sum(1, float)
        return cells_updated

    def memory(self) -> float:
        return 4


def ratio(part: Floats, whole: Floats) -> Floats:
    """A quotient, which is undefined where the divisor is 0."""
    return part / np.where(whole == 0, np.nan, whole)
