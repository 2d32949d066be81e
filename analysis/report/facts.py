"""Facts about a study that are read from its log, for the sentences that describe it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from ...scenarios.storage.run import ConditionLog
from ..measures.answers import problem_names
from .tables import UNNAMED
from .wording import counted, listed


@dataclass(frozen=True)
class Span:
    """The least and the greatest value that something took."""

    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float]) -> Self:
        ordered = sorted(values)
        return cls(ordered[0], ordered[-1])

    def __str__(self) -> str:
        ends = (f"{end:,.0f}" if end % 1 == 0 else f"{end:.3g}" for end in (self.low, self.high))
        return " to ".join(dict.fromkeys(ends))

    def of(self, noun: str) -> str:
        """A count in words, such as "1 trial" or "8 to 12 trials"."""
        return counted(int(self.high), noun) if self.low == self.high else f"{self} {noun}s"


def span_of(tables: Sequence[pl.LazyFrame], value: str | pl.Expr) -> Span | None:
    """The span of a column over some tables, or None if it has no values."""
    column = pl.col(value) if isinstance(value, str) else value
    ends = pl.concat(table.select(low=column.min(), high=column.max()) for table in tables)
    low, high = ends.select(pl.min("low"), pl.max("high")).collect().row(0)
    return None if low is None else Span(low, high)


def span_in_problems(conditions: Sequence[ConditionLog], value: str | pl.Expr) -> Span | None:
    return span_of([condition.scan("problems") for condition in conditions], value)


def trials_in(conditions: Sequence[ConditionLog]) -> Span:
    """How many trials a subject had on a problem."""
    return span_in_problems(conditions, "trials") or Span(0, 0)


def problems_in_words(
    conditions: Sequence[ConditionLog], names: Sequence[str] = (), noun: str = "problem"
) -> str:
    """How many problems a subject met in whatever roles, as in "2 problems (chain and fork)"."""
    counts = []
    for condition in conditions:
        keys = condition.episode_keys[:-1]
        problems = condition.scan("problems")
        if condition.people:
            people = condition.scan("subjects").select(*keys, "participant").unique(keys)
            counts.append(problems.join(people, keys).group_by("participant").len())
        elif condition.has_people:
            counts.append(problems.group_by(keys).len())
        else:
            counts.append(pl.LazyFrame({"len": [len(condition.problem_names)]}))
    span = span_of([table.cast({"len": pl.Int64}) for table in counts], "len") or Span(0, 0)
    repeated = any(
        len(problem_names(condition)) < len(condition.problem_names) for condition in conditions
    )
    text = f"{span.of(noun)}, counting repeats" if repeated else span.of(noun)
    if not names or list(names) == [UNNAMED["problem"]]:
        return text
    out_of = "out of " if span.low < len(names) else ""
    return f"{text} ({out_of}{listed(names, 12)})"
