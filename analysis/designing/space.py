"""The designs among which a search chooses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from math import comb, prod
from typing import Any

import numpy as np

from ...environments import InputError
from ...environments.support.errors import at
from ...scenarios.spec.cells import changed, check_changeable
from ...scenarios.spec.keys import flattened
from ...scenarios.spec.scenario import Scenario, Search
from ..report.plots.style import Plot
from ..task_analysis import task_analysis

MOST_COMBINATIONS = 10**6  # Of the listed values.
Point = tuple[tuple[int, ...], tuple[int, ...]]  # How many of each item, and each key's value.


@dataclass(frozen=True)
class Items:
    """What a task lets a search choose: so many items in all, of some kinds that may repeat."""

    total: int = 0
    kinds: int = 0
    changes: Callable[[Sequence[int]], dict[str, Any]] = lambda _: {}  # From each kind's count.
    keys: tuple[str, ...] = ()  # Of `[search]`, that it reads.
    draw: Callable[[Mapping[str, Any], int], Plot] | None = None  # Tasks by name, and a seed.
    most_drawn: int = 1  # Problems of a task that `draw` shows.


class Space:
    def __init__(self, scenario: Scenario) -> None:
        assert scenario.search
        self.items, self.values = (
            _items(scenario, scenario.search),
            dict(flattened(scenario.search.values)),
        )
        for key, values in self.values.items():
            with at(f'search.values."{key}"'):
                check_changeable(scenario, key, "searched")
                if not isinstance(values, list) or not values:
                    raise InputError("should be a list of the values to try")
        self.lengths = [len(values) for values in self.values.values()]
        if prod(self.lengths) > MOST_COMBINATIONS:
            raise InputError(f"search.values: may have up to {MOST_COMBINATIONS:,} combinations")
        for key, values in self.values.items():
            with at(f'search.values."{key}"'):
                for value in values:
                    changed(scenario, {key: value})
        ways = (
            comb(self.items.total + self.items.kinds - 1, self.items.total)
            if self.items.kinds
            else 1
        )
        self.size = ways * prod(self.lengths)
        if self.size < 2:
            raise InputError("search: leaves nothing to vary; list more than one choice")

    def changes(self, point: Point) -> dict[str, Any]:
        counts, chosen = point
        values = {key: own[n] for (key, own), n in zip(self.values.items(), chosen, strict=True)}
        return self.items.changes(counts) | values

    def every(self) -> Iterator[Point]:
        kinds = range(self.items.kinds)
        for items in combinations_with_replacement(kinds, self.items.total):
            for chosen in product(*map(range, self.lengths)):
                yield tuple(map(items.count, kinds)), chosen

    def random(self, generator: np.random.Generator) -> Point:
        """Most of its items are of a few kinds, as in designs that people make."""
        counts = []
        if self.items.kinds:
            shares = generator.dirichlet(np.full(self.items.kinds, 0.5))
            counts = generator.multinomial(self.items.total, shares).tolist()
        return tuple(counts), tuple(int(generator.integers(n)) for n in self.lengths)

    def near(self, point: Point, generator: np.random.Generator) -> Point:
        """With one value changed, or some items of one kind made into another."""
        counts, chosen = map(list, point)
        if chosen and (not counts or generator.random() < 0.5):
            key = generator.integers(len(chosen))
            chosen[key] = int(generator.integers(self.lengths[key]))
        else:
            old, new = generator.choice(np.flatnonzero(counts)), generator.integers(len(counts))
            moved = min(int((counts[old] + 1) ** generator.random() + 0.5), counts[old])
            counts[old] -= moved
            counts[new] += moved
        return tuple(counts), tuple(chosen)


def _items(scenario: Scenario, search: Search) -> Items:
    found = task_analysis(type(scenario.task)).search_items(scenario.task, search)
    if strays := search.model_fields_set - {"values", "designs", *found.keys}:
        raise InputError(f"search.{min(strays)}: means nothing to the {scenario.task.kind} task")
    return found
