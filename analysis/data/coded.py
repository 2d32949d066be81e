"""Columns that hold each distinct value once, so that it is read once and stored once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ...environments import Array, Ints


@dataclass(frozen=True)
class Coded[T]:
    """Row i has the value `values[codes[i]]`."""

    values: Sequence[T]
    codes: Ints

    def __getitem__(self, row: int) -> T:
        return self.values[int(self.codes[row])]

    def map[U](self, function: Callable[[T], U]) -> Coded[U]:
        return Coded([function(value) for value in self.values], self.codes)

    def array(self, function: Callable[[T], Any], dtype: Any = bool) -> Array:
        """What a function gives for each row's value."""
        return np.array([function(value) for value in self.values], dtype).take(self.codes, 0)

    def series(self, function: Callable[[T], str | None]) -> pl.Series:
        """The same for text, which is kept as categories."""
        texts = pl.Series([function(value) for value in self.values], dtype=pl.String)
        return texts.cast(pl.Categorical).gather(self.codes)

    def first_row(self, code: int) -> int:
        return int((self.codes == code).argmax())

    def merged(self) -> Coded[T]:
        """With one code for values that are equal."""
        numbers: dict[Any, int] = {}
        new = [numbers.setdefault(value, len(numbers)) for value in self.values]
        return Coded(list(numbers), np.array(new, np.int32).take(self.codes))


def distinct(column: pl.Series) -> tuple[pl.Series, Ints]:
    """A column's distinct values in order of appearance, and which of them each row has."""
    if column.dtype != pl.Categorical:
        values = column.unique(maintain_order=True)
        numbers = pl.Series(np.arange(len(values), dtype=np.int32))
        return values, column.replace_strict(values, numbers).to_numpy()
    values = column.unique(maintain_order=True)
    known, each = (
        own.to_physical().cast(pl.Int32).fill_null(-1).to_numpy() for own in (values, column)
    )
    table = np.zeros(known.max(initial=0) + 2, np.int32)
    table[known] = np.arange(len(known))
    return values.cast(pl.String), table.take(each)


def values_to_read(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The same, except that a column in which few values repeat is left whole."""
    if column.dtype == pl.Categorical:
        return distinct(column)
    return column, np.arange(len(column), dtype=np.int32)


def coded(column: pl.Series) -> Coded[Any]:
    values, codes = distinct(column)
    return Coded(values.to_list(), codes)


def constant[T](value: T, rows: int) -> Coded[T]:
    return Coded([value], np.zeros(rows, np.int32))


def combined(*columns: Coded[Any]) -> Coded[Any]:
    """The combinations of several columns' values that occur, in order of appearance."""
    values: list[tuple[Any, ...]] = [()]
    codes: Ints = np.zeros(len(columns[0].codes), np.int32)
    for column in columns:
        width = len(column.values)
        pairs = pl.Series(codes * np.int64(width) + column.codes)
        found, codes = distinct(pairs)
        values = [(*values[pair // width], column.values[pair % width]) for pair in found]
    return Coded(values, codes)
