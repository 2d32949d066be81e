"""A model to fit: who it is, which parameters are free, and within what bounds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from ...environments import Bools, Floats, Ints
from ...environments.responses import TREND
from ...environments.support.text import composed
from ...scenarios.spec.role_spec import RoleSpec
from .batches import Batch
from .ratings import Bounds

Target = Literal["judgements", "interventions", "both"]
Values = Mapping[str, Floats]  # Of some free parameters, by name.
START = "initial_weight"


@dataclass(frozen=True)
class Candidate:
    name: str
    spec: RoleSpec
    free: Mapping[str, Bounds]  # One entry of a table is named as in `saliences.A`.
    target: Target
    fixed: Mapping[str, Any]  # What the user asked for.
    settled: Mapping[str, Any] = field(default_factory=dict)  # What the study's data decided.
    solved: tuple[str, ...] = ()  # The free ones that can be found from stored predictions.
    by_default: frozenset[str] = frozenset()  # The free ones that the user did not name.
    # Columns of the problems table. Each shifts the probit of every free parameter, by an amount
    # that is the participant's own.
    shift_terms: tuple[str, ...] = ()
    note: str | None = None  # What its result rests on.

    @property
    def searched(self) -> list[str]:
        return [name for name in self.free if name not in self.solved]

    @property
    def sampled(self) -> list[str]:
        """What a participant's vector of probits holds: the free parameters, and their shifts."""
        shifts = (shift_name(name, term) for term in self.shift_terms for name in self.free)
        return [*self.free, *shifts]

    @property
    def is_baseline(self) -> bool:
        return self.spec.learner.learns_nothing and all(p.indifferent for p in self.spec.policies)

    def scored(self, batch: Batch) -> Bools:
        """(steps, episodes): the observations."""
        if self.target == "both":
            return batch.answered | batch.chose
        return batch.answered if self.target == "judgements" else batch.chose

    def in_cube(self, points: Floats) -> dict[str, Floats]:
        """The searched parameters at some points of the unit cube, which is what the search sees.

        A wide range is stretched near its lower end, where a step matters most.
        """
        values = {}
        for name, u in zip(self.searched, points.T, strict=True):
            low, high = self.free[name]
            wide = np.log(high / low) if low > 1e-5 else 3.0 * (low >= 0 and high > 1)
            share = np.expm1(wide * u) / np.expm1(wide) if wide > 1 else u
            values[name] = np.clip(low + (high - low) * share, low, high)
        return values

    def middle(self, count: int) -> dict[str, Floats]:
        return {name: np.full(count, sum(bounds) / 2) for name, bounds in self.free.items()}

    def from_probits(self, z: Floats) -> dict[str, Floats]:
        """The free parameters, from the probit of each one's place between its bounds.

        Any further columns are shifts, which stay in probits.
        """
        values = dict(zip(self.sampled, z.T, strict=False))
        for name, (low, high) in self.free.items():
            values[name] = low + (high - low) * ndtr(values[name])
        return values

    def probits(self, values: Values) -> Floats:
        """The probits of the free parameters, and shifts of 0. A value on a bound moves inside."""
        places = [(values[name] - low) / (high - low) for name, (low, high) in self.free.items()]
        probits = ndtri(np.clip(places, 1e-4, 1 - 1e-4)).T
        return np.pad(probits, [(0, 0), (0, len(self.sampled) - len(self.free))])

    def on_problems(self, values: Values, problems: pl.DataFrame, rows: Ints) -> dict[str, Floats]:
        """The free parameters on some rows of a problems table, from each participant's values."""
        shifts = self.sampled[len(self.free) :]
        found = {name: column for name, column in values.items() if name not in shifts}
        if shifts and shifts[0] in values:
            terms = {term: problems[term].to_numpy().take(rows) for term in self.shift_terms}
            for name, (low, high) in self.free.items():
                shift = sum(terms[term] * values[shift_name(name, term)] for term in terms)
                probit = ndtri((values[name] - low) / (high - low))
                found[name] = low + (high - low) * ndtr(probit + shift)
        if TREND in self.by_default and TREND in found:
            found[TREND] = found[TREND] * problems["drifts"].to_numpy().take(rows)
        return found

    def with_settled(self, **settings: Any) -> Self:
        spec = replace(self.spec, values={**self.spec.values, **settings})
        return replace(self, spec=spec, settled={**self.settled, **settings})

    def only(self, names: Collection[str]) -> Self:
        """With its other free parameters at their defaults, or as near as their bounds allow."""
        held = {name: self.default(name) for name in self.free if name not in names}
        return replace(
            self,
            spec=replace(self.spec, values=with_entries(self.spec.values, held)),
            free={name: bounds for name, bounds in self.free.items() if name in names},
            solved=tuple(name for name in self.solved if name in names),
        )

    def default(self, name: str) -> float:
        value, bounds = self.spec.values.get(name), self.free[name]
        return float(np.clip(value, *bounds)) if isinstance(value, int | float) else sum(bounds) / 2


def shift_name(parameter: str, term: str) -> str:
    return f"{parameter} by {term}"


def with_entries(params: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters with some replaced. The name `saliences.A` is one entry of a table."""
    merged = dict(params)
    for name, value in given.items():
        table, dot, entry = name.partition(".")
        merged[table] = {**merged.get(table, {}), composed(entry): value} if dot else value
    return merged
