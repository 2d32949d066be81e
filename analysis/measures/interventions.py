"""Which interventions leaders chose."""

from collections.abc import Sequence

import polars as pl

from ...scenarios.storage.run import ConditionLog
from .summaries import count_by_key, for_each_condition


def choosing_role(condition: ConditionLog) -> str:
    """The role whose trials show the leaders' moves. A run that was followed may have lent them."""
    return condition.leader if "follows" in condition.record else "autonomous"


def choices(conditions: Sequence[ConditionLog], name: pl.Expr) -> pl.DataFrame:
    """The share (%) of each problem's trials that had each intervention, named by an expression."""

    def rows(part: ConditionLog) -> pl.LazyFrame:
        outcomes = part.scan("events").filter(role=choosing_role(part), event="outcome")
        return outcomes.select("problem", intervention=name).drop_nulls()

    counts = for_each_condition(
        conditions, lambda condition: count_by_key(condition, rows, ["problem", "intervention"])
    )
    return counts.with_columns(
        share=100 * pl.col("count") / pl.sum("count").over("group", "problem")
    )
