"""Means and intervals, gathered a part at a time so that memory stays bounded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from ...scenarios.storage.run import ConditionLog
from ...scenarios.storage.schema import LABEL_TYPES
from .intervals import margin_of_mean

MOST_SUMMARIES = 32  # Of parts, to hold at once before they are merged into one.


class Means:
    """Means by key, of rows that are added a part at a time. A key should have one row a subject.

    For each column `x` the table has its mean `x`, `x_n`, `x_sd`, and a 95% interval from `x_low`
    to `x_high`. Keys come in order of appearance.
    """

    def __init__(self, by: Sequence[str], *columns: str) -> None:
        self._by = by
        self._columns = columns
        self._summaries: list[pl.DataFrame] = []

    def add(self, rows: pl.LazyFrame) -> None:
        statistics = []
        for column in self._columns:
            statistics += [
                pl.col(column).count().cast(pl.Int64).alias(f"{column}_n"),
                pl.col(column).mean(),
                pl.col(column).std().alias(f"{column}_sd"),
            ]
        summary = rows.group_by(self._by, maintain_order=True).agg(statistics).collect()
        self._summaries.append(summary)
        if len(self._summaries) == MOST_SUMMARIES:
            self._summaries = [_merged(self._stacked(), self._by, self._columns)]

    def table(self) -> pl.DataFrame:
        """The statistics of all the rows. If none were added, its keys' type is whole numbers."""
        if not self._summaries:
            schema = dict.fromkeys(self._by, pl.Int64) | dict.fromkeys(self._columns, pl.Float64)
            self.add(pl.LazyFrame(schema=schema))
        return pooled_means(self._stacked(), self._by, *self._columns)

    def _stacked(self) -> pl.DataFrame:
        return pl.concat(self._summaries, how="vertical_relaxed")


def means(
    condition: ConditionLog,
    rows: Callable[[ConditionLog], pl.LazyFrame],
    by: Sequence[str],
    *columns: str,
) -> pl.DataFrame:
    """The `Means` of the rows that each part gives."""
    accumulator = Means(by, *columns)
    for part in condition.each_part():
        accumulator.add(rows(part))
    return accumulator.table()


def pooled_means(table: pl.DataFrame, by: Sequence[str], *columns: str) -> pl.DataFrame:
    """Rows of means for separate subjects, merged into one for each key, with 95% intervals."""
    table = _merged(table, by, columns)
    for column in columns:
        margins = margin_of_mean(table[f"{column}_sd"], table[f"{column}_n"])
        margin = pl.Series(margins, nan_to_null=True)
        table = table.with_columns(
            (pl.col(column) - margin).alias(f"{column}_low"),
            (pl.col(column) + margin).alias(f"{column}_high"),
        )
    return table


def count_by_key(
    condition: ConditionLog, rows: Callable[[ConditionLog], pl.LazyFrame], by: Sequence[str]
) -> pl.DataFrame:
    """How many of the rows that the parts give have each key, as the column `count`."""
    return count_rows((rows(part) for part in condition.each_part()), by)


def count_rows(parts: Iterable[pl.LazyFrame], by: Sequence[str]) -> pl.DataFrame:
    """How many rows of all the `parts` have each key, as the column `count`, sorted by key."""

    def summed(tables: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(tables).group_by(by).agg(pl.sum("count"))

    summaries: list[pl.DataFrame] = []
    for rows in parts:
        summaries.append(rows.group_by(by).agg(count=pl.len().cast(pl.Int64)).collect())
        if len(summaries) == MOST_SUMMARIES:
            summaries = [summed(summaries)]
    return summed(summaries).sort(by)


def with_labels(table: pl.DataFrame, labels: Mapping[str, Any]) -> pl.DataFrame:
    """A table with a first column for each label."""
    literals = [pl.lit(value, LABEL_TYPES[type(value)]).alias(key) for key, value in labels.items()]
    label_columns = pl.nth(range(table.width, table.width + len(literals)))
    other_columns = pl.nth(range(table.width))
    return table.with_columns(literals).select(label_columns, other_columns)


def for_each_condition(
    conditions: Iterable[ConditionLog], summary: Callable[[ConditionLog], pl.DataFrame]
) -> pl.DataFrame:
    """One summary for each condition, end to end, with its arm, swept keys and group."""
    return pl.concat(with_labels(summary(condition), condition.labels) for condition in conditions)


def in_order(table: pl.DataFrame, **orders: Sequence[str]) -> pl.DataFrame:
    """A table sorted so that each named column follows its list of values."""
    keys = (pl.col(column).cast(pl.Enum(list(values))) for column, values in orders.items())
    return table.sort(keys, maintain_order=True)


def _merged(table: pl.DataFrame, by: Sequence[str], columns: Sequence[str]) -> pl.DataFrame:
    """The count, mean and standard deviation for each key, from those of its subsamples."""
    statistics = []
    for column in columns:
        n = pl.col(f"{column}_n")
        variance = pl.col(f"{column}_sd").fill_null(0) ** 2
        grand_mean = (n * pl.col(column)).sum() / n.sum()
        squares_within = (n - 1) * variance
        squares_between = n * (pl.col(column) - grand_mean) ** 2
        sum_of_squares = (squares_within + squares_between).sum()
        sd = pl.when(n.sum() > 1).then((sum_of_squares / (n.sum() - 1)).sqrt())
        statistics += [n.sum(), grand_mean.fill_nan(None).alias(column), sd.alias(f"{column}_sd")]
    return table.group_by(by, maintain_order=True).agg(statistics)
