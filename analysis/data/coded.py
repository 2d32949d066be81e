"""Columns that hold each distinct value once, so that it is read once and stored once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ...environments import Array, Ints


@dataclass(frozen=True)
class Coded[T]:
    """A dictionary-encoded column: row i has the value `values[codes[i]]`."""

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
        """The text that a function gives for each row's value, as a categorical series."""
        texts = pl.Series([function(value) for value in self.values], dtype=pl.String)
        return texts.cast(pl.Categorical).gather(self.codes)

    def first_row(self, code: int) -> int:
        return int((self.codes == code).argmax())

    def merged(self) -> Coded[T]:
        """This column with one code for values that are equal."""
        code_of: dict[Any, int] = {}
        new_codes = [code_of.setdefault(value, len(code_of)) for value in self.values]
        return Coded(list(code_of), np.array(new_codes, np.int32).take(self.codes))


def distinct(column: pl.Series) -> tuple[pl.Series, Ints]:
    """A column's distinct values in order of appearance, and which of them each row has."""
    values = column.unique(maintain_order=True)
    if column.dtype != pl.Categorical:
        codes = pl.Series(np.arange(len(values), dtype=np.int32))
        return values, column.replace_strict(values, codes).to_numpy()
    categories = _category_numbers(values)
    # The extra place at the end is for null, whose number is -1.
    code_of_category = np.zeros(categories.max(initial=0) + 2, np.int32)
    code_of_category[categories] = np.arange(len(categories))
    return values.cast(pl.String), code_of_category.take(_category_numbers(column))


def _category_numbers(column: pl.Series) -> Ints:
    """The numbers by which polars stores a categorical column, with -1 for null."""
    return column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def values_to_read(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The values to parse, and which of them each row has.

    A categorical column gives its distinct values. Any other has few repeats, and is left whole.
    """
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
        distinct_pairs, codes = distinct(pairs)
        values = [(*values[pair // width], column.values[pair % width]) for pair in distinct_pairs]
    return Coded(values, codes)
