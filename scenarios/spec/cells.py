"""The variants of a scenario that are run: each arm, with each combination of the swept values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np
from pydantic_core import to_json

from ...agents.catalogue import label
from ...environments import InputError
from ...environments.support.errors import at
from ..storage.manifest import ARM
from .keys import flattened, steps, with_value
from .scenario import Scenario, validated

MAX_CELLS = 10_000
FIXED_KEYS = (["log"], ["title"], ["task"], ["task", "kind"], ["groups"])  # They shape the tables.
FIXED_TABLES = ("sweep", "arms", "contrasts", "search")


@dataclass(frozen=True)
class Cell:
    labels: dict[str, Any]  # The arm, and the value in each swept key's column.
    scenario: Scenario


@dataclass(frozen=True)
class _SweptValue:
    key: str
    value: Any  # As it is set in the scenario.
    label: Any  # As the key's column shows it.


def cells(scenario: Scenario) -> Iterator[Cell]:
    """Every variant of a scenario. One with no arms or sweep is its only variant."""
    if not (scenario.sweep or scenario.arms):
        yield Cell({}, scenario)
        return
    count = prod(map(len, scenario.sweep.values())) * max(len(scenario.arms), 1)
    if count > MAX_CELLS:
        raise InputError(f"sweep: has {count:,} combinations, and the limit is {MAX_CELLS:,}")
    axes = [_swept_values(scenario, key, values) for key, values in scenario.sweep.items()]
    arms = {name: _arm_changes(scenario, name) for name in scenario.arms} or {"": {}}
    for combination, (arm, changes) in product(product(*axes), arms.items()):
        labels = {ARM: arm} if scenario.arms else {}
        labels |= {swept.key: swept.label for swept in combination}
        swept_changes = {swept.key: swept.value for swept in combination}
        with at(cell_description(labels)):
            yield Cell(labels, with_changes(scenario, changes | swept_changes))


def cell_description(labels: Mapping[str, Any]) -> str:
    """The words with which a message says which cell it is about."""
    return "with " + ", ".join(f"{key} = {value}" for key, value in labels.items())


def with_changes(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """One variant, which has no arms or sweep of its own."""
    data = scenario.model_dump(exclude_unset=True, exclude=set(FIXED_TABLES))
    for key, value in changes.items():
        data = with_value(data, key, value)
    return validated(data | {"folder": scenario.folder})


def check_changeable(scenario: Scenario, key: str, verb: str) -> None:
    """Refuse a key that may not differ between cells. `verb`, such as "swept", is for the error."""
    path = steps(key)
    if path in FIXED_KEYS or path[0] in FIXED_TABLES:
        raise InputError(f"this key cannot be {verb}")
    if path[0] == "study" and path[1:2] not in (["report"], ["texts"]):
        raise InputError(f"of the study's keys, only `report` and `texts` can be {verb}")
    if "params_from" in path[2:3]:
        raise InputError(f"this key cannot be {verb}; make a group for each fit")
    if path[0] == "groups" and path[1] not in scenario.groups:
        raise InputError(f"there is no group {path[1]!r}")


def _arm_changes(scenario: Scenario, name: str) -> dict[str, Any]:
    """An arm's changes. A key of the timing reaches groups that have their own table too."""
    changes: dict[str, Any] = {}
    for key, value in scenario.arms[name].items():
        nested = isinstance(value, dict) and "." not in key
        changes |= dict(flattened(value, f"{key}.")) if nested else {key: value}
    for key in changes:
        with at(f'arms.{name}."{key}"'):
            check_changeable(scenario, key, "changed by an arm")
            if key in scenario.sweep:
                raise InputError("this key is swept too; leave it out of the arm or the sweep")
    timing_changes = {key: value for key, value in changes.items() if key.startswith("timing.")}
    group_changes = {
        f'groups."{group_name}".{key}': value
        for group_name, group in scenario.groups.items()
        if group.timing
        for key, value in timing_changes.items()
    }
    return group_changes | changes


def _swept_values(scenario: Scenario, key: str, values: list[Any]) -> list[_SweptValue]:
    with at(f'sweep."{key}"'):
        check_changeable(scenario, key, "swept")
        column = _column(values)
        if len(set(column)) < len(column):
            raise InputError("a value is listed twice")
    return [_SweptValue(key, value, shown) for value, shown in zip(values, column, strict=True)]


def _column(values: list[Any]) -> list[Any]:
    """Swept values as a column of one type: numbers if they all are, and otherwise text."""
    types = {type(value) for value in values}
    if types in ({bool}, {int}):
        return values
    if types <= {int, float} and np.isfinite(values).all():
        return [float(value) for value in values]
    return [
        label(value) if isinstance(value, str | type) else to_json(value).decode()
        for value in values
    ]
