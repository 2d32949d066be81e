"""The judgements among which a subject who lapses guesses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np

from .draws import Draws
from .support.arrays import Bools


class Options(ABC):
    """Some judgements. Each is a yes or a no to every question that one judgement covers."""

    @property
    @abstractmethod
    def count(self) -> int:
        """How many there are, known without listing them."""

    @abstractmethod
    def listed(self) -> Bools:
        """All of them, as (options, questions)."""

    @abstractmethod
    def guess(self, draws: Draws) -> Bools:
        """One for each subject, with equal chances, as (subjects, questions)."""


@dataclass(frozen=True)
class AnyOne(Options):
    """A yes to exactly one of the questions."""

    questions: int

    @property
    def count(self) -> int:
        return self.questions

    def listed(self) -> Bools:
        return np.eye(self.questions, dtype=bool)

    def guess(self, draws: Draws) -> Bools:
        return np.equal.outer(draws.integers("guess", self.questions), np.arange(self.questions))


@dataclass(frozen=True)
class AnySubset(Options):
    """A yes to any number of the questions."""

    questions: int

    @property
    def count(self) -> int:
        return 1 << self.questions

    def listed(self) -> Bools:
        return np.array(list(product([False, True], repeat=self.questions)))

    def guess(self, draws: Draws) -> Bools:
        return draws.uniform("guess", self.questions) < 0.5


class LimitsOptions(Protocol):
    """Rules that tell subjects that only some judgements can be right."""

    @property
    def options(self) -> Options: ...
