"""What came before an answer, which is all that a habit of answering depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .support.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class Precedent:
    """Each subject's last answer, and how many it has given."""

    last: Floats  # (subjects, questions in an answer): the last answer, or NaN if there is none.
    number: Ints  # Of the coming answer, counted from 1.

    @classmethod
    def at_start(cls, blank: Floats, subjects: int) -> Self:
        """Before any answer, when the form that subjects fill in shows `blank`."""
        return cls(np.tile(blank, (subjects, 1)), np.ones(subjects, int))

    @classmethod
    def join(cls, precedents: Sequence[Self]) -> Self:
        """All the rows of several, end to end."""
        last = np.concatenate([precedent.last for precedent in precedents])
        return cls(last, np.concatenate([precedent.number for precedent in precedents]))

    @property
    def exists(self) -> Bools:
        return np.asarray(~np.isnan(self.last[:, 0]))

    def is_repeated_by(self, responses: Array) -> Bools:
        return np.asarray((responses == self.last).all(1))

    def take(self, rows: Ints) -> Self:
        return type(self)(self.last.take(rows, 0), self.number.take(rows))

    def after(self, responses: Array, answered: Bools) -> Self:
        """The precedent of the next answer. It changes only for those who `answered`."""
        last = np.where(answered[:, None], responses, self.last)
        return type(self)(last, self.number + answered)
