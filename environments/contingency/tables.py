"""One problem of the contingency task, which is a table of counts or a graph to sample."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, field_validator, model_validator

from ..draws import Draws
from ..support.arrays import Floats, Ints
from ..support.errors import InputError
from ..support.parameters import Parameter
from ..task import Strict
from .rules import CELLS

MAX_COUNT = 10_000_000
PROBABILITY = Parameter(None, 0, 1, "")
Direction = Literal["generative", "preventive", "bidirectional"]


def checked_count(value: Any) -> int:
    """A number of cases, once it is known to be whole and within the limit."""
    if type(value) not in (int, float) or not 0 <= value <= MAX_COUNT or value % 1:
        shown = f"{value:.15g}" if isinstance(value, float) else repr(value)
        raise InputError(f"a count should be a whole number from 0 to {MAX_COUNT:,}, not {shown}")
    return int(value)


def _counts_validator(length: int, meaning: str) -> BeforeValidator:
    def check(value: Any) -> list[int]:
        if not isinstance(value, list | tuple) or len(value) != length:
            raise InputError(f"should be {length} counts ({meaning}), not {value!r}")
        return [checked_count(count) for count in value]

    return BeforeValidator(check)


FOUR_COUNTS = _counts_validator(
    4, "effect and none with the cause, then effect and none without it"
)
TWO_COUNTS = _counts_validator(2, "cases with the cause, then without it")


class Table(Strict):
    """Either fixed `counts`, or `cases` sampled from a graph with a `background` and a `power`."""

    counts: Annotated[list[int], FOUR_COUNTS] | None = None
    """Effect with the cause, none with it, effect without it, none without it."""
    cases: Annotated[list[int], TWO_COUNTS] | None = None
    """How many cases to sample with the cause, and without it."""
    background: Any = None
    """The power of the background, or a distribution to draw it from for each subject."""
    power: Any = None
    """The power of the cause, or a distribution."""
    direction: Direction | None = None
    """This table's own, in place of the task's."""
    rating: float | None = None
    """People's mean rating, on any scale."""

    @field_validator("background", "power")
    @classmethod
    def _a_probability(cls, value: Any) -> Any:
        if value is not None:
            PROBABILITY.check(value)
        return value

    @model_validator(mode="after")
    def _fixed_or_sampled(self) -> Self:
        given = [part is not None for part in (self.cases, self.background, self.power)]
        is_valid = not any(given) if self.counts else all(given)
        if not is_valid:
            raise InputError("give either counts, or all of cases, background and power")
        return self

    @property
    def size(self) -> int:
        return sum(self.counts or self.cases or ())

    def preventive(self, default: Direction) -> bool:
        """Whether the question is about prevention. If it may go either way, it follows ΔP."""
        direction = self.direction or default
        if direction != "bidirectional":
            return direction == "preventive"
        if self.counts is None:
            raise InputError("a graph to sample from is 'generative' or 'preventive'")
        a, b, c, d = self.counts
        return a * d < b * c

    def draw(self, preventive: bool, draws: Draws) -> tuple[Ints, dict[str, Floats]]:
        """Each subject's counts, and the powers behind any that are sampled."""
        if self.cases is None:
            return np.tile(np.array(self.counts), (len(draws), 1)), {}
        from scipy.stats import binom  # Slow to import, and fixed tables do without.

        background = PROBABILITY.draw("background", self.background, draws)
        power = PROBABILITY.draw("power", self.power, draws)
        noisy_or = 1 - (1 - background) * (1 - power)
        noisy_and_not = background * (1 - power)
        with_cause = noisy_and_not if preventive else noisy_or
        chances = np.column_stack([with_cause, background])
        quantiles = np.maximum(draws.uniform("effects", 2), 2.0**-54)
        effects = np.asarray(binom.ppf(quantiles, self.cases, chances)).astype(int)
        counts = np.stack([effects, self.cases - effects], -1).reshape(-1, len(CELLS))
        return counts, {"background": background, "power": power}
