"""What subjects are told about a problem, and what they see on a trial."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from .support.arrays import Array, Bools, Ints
from .support.errors import InputError
from .support.parameters import Parameter


@dataclass(frozen=True)
class Trial(ABC):
    """One trial for each subject. Every field is an array with the subject axis first."""

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: field[rows] for name, field in vars(self).items()})

    def take(self, rows: Ints) -> Self:
        """Some rows, by number. It is several times faster than indexing."""
        return type(self)(**{name: field.take(rows, 0) for name, field in vars(self).items()})

    @classmethod
    def join(cls, trials: Sequence[Self]) -> Self:
        """All the rows of several trials, end to end."""
        fields = {
            name: np.concatenate([vars(trial)[name] for trial in trials])
            for name in vars(trials[0])
        }
        return cls(**fields)

    @abstractmethod
    def missed_by(self, absent: Bools) -> Self:
        """This trial, but blank for the absent. Nothing can be learnt from a blank trial."""


class Rules(ABC):
    """What subjects are told about a problem. It is all that a learner sees, beside the trials.

    Every subject on a problem has the same rules.
    """

    # Rates of the apparatus that a learner may believe in. By default it is told the true ones.
    rates: ClassVar[Mapping[str, Parameter]] = {}

    @property
    def questions(self) -> Sequence[str]:
        """The names of the questions, if there are any, in the order of a learner's answers."""
        return ()

    @property
    def interventions(self) -> Sequence[str]:
        """The names of the interventions, in the order of a policy's values."""
        return ["watch"]

    @abstractmethod
    def columns(self, trials: Any) -> Mapping[str, pl.Series | Array]:
        """Trials as the task's own columns of the events table."""

    def read(self, events: pl.DataFrame) -> tuple[Ints, Trial]:
        """The interventions and trials in some outcome rows: the inverse of `columns`."""
        raise UnreadableError(
            "this task's rules define no `read`, so its trials cannot be imported, fitted or "
            "followed"
        )

    def __deepcopy__(self, _: object) -> Self:
        """Rules never change, so whatever holds them can share them with its copies."""
        return self


class UnreadableError(InputError):
    """A task's trials cannot be read back from the log."""
