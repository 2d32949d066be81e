"""Means and intervals, gathered a part at a time so that memory stays bounded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from ...scenarios.storage.run import ConditionLog
from ...scenarios.storage.schema import LABEL_TYPES
from .intervals import margin_of_mean

PILE = 32  # Parts whose summaries are held at once.


class Means:
    """Gathers rows, which should be one a subject for each key.

    For each column `x` the table has its mean `x`, `x_n`, `x_sd`, and a 95% interval from `x_low`
    to `x_high`. Keys come in order of appearance.
    """

    def __init__(self, by: Sequence[str], *columns: str) -> None:
        self._by, self._columns, self._pile = by, columns, list[pl.DataFrame]()

    def add(self, rows: pl.LazyFrame) -> None:
        each = [
            statistic
            for x in self._columns
            for statistic in (
                pl.col(x).count().cast(pl.Int64).alias(f"{x}_n"),
                pl.col(x).mean(),
                pl.col(x).std().alias(f"{x}_sd"),
            )
        ]
        self._pile.append(rows.group_by(self._by, maintain_order=True).agg(each).collect())
        if len(self._pile) == PILE:
            self._pile = [_merged(self._piled(), self._by, self._columns)]

    def table(self) -> pl.DataFrame:
        """With no rows added, its keys are whole numbers."""
        if not self._pile:
            schema = dict.fromkeys(self._by, pl.Int64) | dict.fromkeys(self._columns, pl.Float64)
            self.add(pl.LazyFrame(schema=schema))
        return pooled(self._piled(), self._by, *self._columns)

    def _piled(self) -> pl.DataFrame:
        return pl.concat(self._pile, how="vertical_relaxed")


def means(
    condition: ConditionLog,
    rows: Callable[[ConditionLog], pl.LazyFrame],
    by: Sequence[str],
    *columns: str,
) -> pl.DataFrame:
    """The `Means` of the rows that each part gives."""
    gathered = Means(by, *columns)
    for part in condition.each_part():
        gathered.add(rows(part))
    return gathered.table()


def pooled(table: pl.DataFrame, by: Sequence[str], *columns: str) -> pl.DataFrame:
    """Rows of means for separate subjects, merged into one for each key."""
    table = _merged(table, by, columns)
    for x in columns:
        margin = pl.Series(margin_of_mean(table[f"{x}_sd"], table[f"{x}_n"]), nan_to_null=True)
        table = table.with_columns(
            (pl.col(x) - margin).alias(f"{x}_low"), (pl.col(x) + margin).alias(f"{x}_high")
        )
    return table


def totals(
    condition: ConditionLog, rows: Callable[[ConditionLog], pl.LazyFrame], by: Sequence[str]
) -> pl.DataFrame:
    """How many of the rows that the parts give have each key, as the column `count`."""
    return tallied((rows(part) for part in condition.each_part()), by)


def tallied(parts: Iterable[pl.LazyFrame], by: Sequence[str]) -> pl.DataFrame:
    def summed(tables: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(tables).group_by(by).agg(pl.sum("count"))

    pile: list[pl.DataFrame] = []
    for rows in parts:
        pile.append(rows.group_by(by).agg(count=pl.len().cast(pl.Int64)).collect())
        if len(pile) == PILE:
            pile = [summed(pile)]
    return summed(pile).sort(by)


def labelled(table: pl.DataFrame, labels: Mapping[str, Any]) -> pl.DataFrame:
    """A table with a first column for each label."""
    first = [pl.lit(value, LABEL_TYPES[type(value)]).alias(key) for key, value in labels.items()]
    return table.with_columns(first).select(
        pl.nth(range(table.width, table.width + len(first))), pl.nth(range(table.width))
    )


def across(
    conditions: Iterable[ConditionLog], summary: Callable[[ConditionLog], pl.DataFrame]
) -> pl.DataFrame:
    """One summary for each condition, end to end, with its arm, swept keys and group."""
    return pl.concat(labelled(summary(condition), condition.labels) for condition in conditions)


def in_order(table: pl.DataFrame, **orders: Sequence[str]) -> pl.DataFrame:
    """Sorted so that each named column follows its list of values."""
    keys = (pl.col(column).cast(pl.Enum(list(values))) for column, values in orders.items())
    return table.sort(keys, maintain_order=True)


def _merged(table: pl.DataFrame, by: Sequence[str], columns: Sequence[str]) -> pl.DataFrame:
    merged = []
    for x in columns:
        n, variance = pl.col(f"{x}_n"), pl.col(f"{x}_sd").fill_null(0) ** 2
        mean = (n * pl.col(x)).sum() / n.sum()
        squares = ((n - 1) * variance + n * (pl.col(x) - mean) ** 2).sum()
        sd = pl.when(n.sum() > 1).then((squares / (n.sum() - 1)).sqrt())
        merged += [n.sum(), mean.fill_nan(None).alias(x), sd.alias(f"{x}_sd")]
    return table.group_by(by, maintain_order=True).agg(merged)
