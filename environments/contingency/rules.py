"""What a subject in a contingency experiment sees, and is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ..rules import Rules, Trial
from ..support.arrays import Array, Bools, Ints

# The effect with the cause, no effect with it, the effect without it, and no effect without it.
CELLS = ("a", "b", "c", "d")


@dataclass(frozen=True)
class Cases(Trial):
    """The cases shown on one trial: a single one, or a whole table."""

    counts: Ints  # (subjects, cells)

    def missed_by(self, absent: Bools) -> Self:
        return type(self)(np.where(absent[:, None], 0, self.counts))


@dataclass(frozen=True)
class ContingencyRules(Rules):
    preventive: bool  # Subjects are asked whether the cause prevents the effect, not produces it.

    @property
    def questions(self) -> Sequence[str]:
        return ("strength", "support", "cause")

    @property
    def direction(self) -> str:
        return "preventive" if self.preventive else "generative"

    def columns(self, trials: Cases) -> Mapping[str, Array]:
        return dict(zip(CELLS, trials.counts.T, strict=True))

    def read(self, events: pl.DataFrame) -> tuple[Ints, Cases]:
        return np.zeros(len(events), int), Cases(events.select(CELLS).to_numpy(order="c"))
