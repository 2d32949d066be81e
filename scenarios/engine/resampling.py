"""Copying an object with only some of its subjects, whatever class it is.

An array whose first axis is as long as the cohort may be one of subjects, or may just happen to
have that length. So the object is set beside two samples of its kind, with two subjects and with
three. Whatever follows their sizes belongs to the subjects, and the rest is shared.
"""

from collections import deque
from copy import copy, deepcopy
from enum import Enum
from functools import cached_property
from numbers import Number
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

import numpy as np

from ...agents.capabilities import SharedByCohort
from ...environments import Array, InputError, Ints

ABSENT = object()  # What a sample has in place of an attribute or an item that it lacks.
CODE = (type, FunctionType, BuiltinFunctionType, ModuleType, np.ufunc)
SINGLE_VALUES = (NoneType, Number, str, bytes, np.generic, np.dtype, Enum, PurePath, slice)
SEQUENCES = (list, tuple, deque)


class UncopyableError(InputError):
    """An attribute holds something of which the part that is each subject's cannot be told."""


def resample(
    value: Any, subjects: int, rows: Ints, samples: tuple[Any, Any], replaced: dict[int, Any]
) -> Any:
    """`value` with only these rows of its subjects. `replaced` gives, by id, parts made already."""
    return _Resampler(subjects, rows, dict(replaced)).take(value, *samples)


class _Resampler:
    """Each method takes a value, and its counterparts in the samples of `two` and of `three`."""

    def __init__(self, subjects: int, rows: Ints, done: dict[int, Any]) -> None:
        self.subjects = subjects
        self.rows = rows
        self.done = done
        self.attribute = ""  # The one that is being copied, for a message.

    def take(self, value: Any, two: Any, three: Any) -> Any:
        if type(value) is type(two) is type(three) is int:
            return len(self.rows) if self._counts_subjects(value, two, three) else value
        if value is two or isinstance(value, (*CODE, SharedByCohort)):
            return value
        # Two names for one array must still be names for one array.
        if id(value) not in self.done:
            self.done[id(value)] = self._copy(value, two, three)
        return self.done[id(value)]

    def _copy(self, value: Any, two: Any, three: Any) -> Any:
        if isinstance(value, np.ndarray):
            return self._array(value, two, three)
        if isinstance(value, SINGLE_VALUES):
            return value
        if isinstance(value, SEQUENCES):
            return self._sequence(value, two, three)
        if isinstance(value, dict):
            return self._mapping(value, two, three)
        if isinstance(value, MethodType):
            owners = (getattr(method, "__self__", ABSENT) for method in (value, two, three))
            return MethodType(value.__func__, self.take(*owners))
        if isinstance(value, set | frozenset | range) and value == two == three:
            return copy(value)
        if hasattr(value, "__dict__"):
            return self._object(value, two, three)
        raise UncopyableError(
            f"{self.attribute} holds a {type(value).__name__}, which cannot be copied for some of "
            "the subjects; keep it in arrays with a row for each subject, or in lists, deques or "
            "dictionaries of them"
        )

    def _array(self, value: Array, two: Any, three: Any) -> Array:
        if isinstance(two, np.ndarray) and isinstance(three, np.ndarray):
            if all(map(_is_row_numbers, (value, two, three), (self.subjects, 2, 3), strict=True)):
                return np.arange(len(self.rows))
            for axis, lengths in enumerate(zip(value.shape, two.shape, three.shape, strict=False)):
                if self._counts_subjects(*lengths):
                    return self._along(axis, value)
            # The samples' subjects may be so alike that they keep one row for all.
            if value.shape == two.shape == three.shape or (value.ndim == 1 and two.size == 1):
                return value.copy()
        return self._along(0, value) if value.shape[:1] == (self.subjects,) else value.copy()

    def _along(self, axis: int, value: Array) -> Array:
        taken = value.take(self.rows, axis)
        if value.dtype == object:  # Repeats of a subject must not share what it holds.
            for place, item in np.ndenumerate(taken):
                taken[place] = deepcopy(item)
        return taken

    def _sequence(self, value: Any, two: Any, three: Any) -> Any:
        two, three = (sample if isinstance(sample, SEQUENCES) else () for sample in (two, three))
        if self._counts_subjects(len(value), len(two), len(three)):
            items = [deepcopy(value[row]) for row in self.rows]
        else:
            items = [
                self.take(item, _nth(two, place), _nth(three, place))
                for place, item in enumerate(value)
            ]
        if isinstance(value, deque):
            return deque(items, value.maxlen)
        return value._make(items) if hasattr(value, "_make") else type(value)(items)

    def _mapping(self, value: dict[Any, Any], two: Any, three: Any) -> dict[Any, Any]:
        two, three = (sample if isinstance(sample, dict) else {} for sample in (two, three))
        taken = copy(value)
        for key, item in value.items():
            taken[key] = self.take(item, two.get(key, ABSENT), three.get(key, ABSENT))
        return taken

    def _object(self, value: Any, two: Any, three: Any) -> Any:
        taken = self.done[id(value)] = copy(value)
        of_two, of_three = (getattr(sample, "__dict__", {}) for sample in (two, three))
        outer_attribute = self.attribute
        for name, item in vars(value).items():
            is_cache = isinstance(getattr(type(value), name, None), cached_property)
            if is_cache and name not in of_two:  # It will be worked out again.
                del vars(taken)[name]
                continue
            self.attribute = f"{type(value).__name__}.{name}"
            vars(taken)[name] = self.take(
                item, of_two.get(name, ABSENT), of_three.get(name, ABSENT)
            )
        self.attribute = outer_attribute
        return taken

    def _counts_subjects(self, *numbers: int) -> bool:
        return numbers == (self.subjects, 2, 3)


def _is_row_numbers(array: Array, subjects: int) -> bool:
    return array.dtype.kind == "i" and np.array_equal(array, np.arange(subjects))


def _nth(items: Any, place: int) -> Any:
    """A list that has grown since the samples were made is taken to hold more of the same."""
    return items[min(place, len(items) - 1)] if items else ABSENT
