"""Yoked sets whose members are in different groups.

Each group keeps only its own people. The column `yoked_set` of the subjects table numbers the sets
through the whole run, and so says who belongs with whom.
"""

from dataclasses import replace

import polars as pl

from .manifest import ARM, HUMAN, RoleRecord
from .run import ConditionLog
from .schema import TABLES
from .stores import MemoryStore

YOKED_SET = "yoked_set"


def roles_of_sets(condition: ConditionLog) -> dict[str, RoleRecord]:
    """The roles in a condition's yoked sets, the leader's first, whatever group it is in."""
    leader: RoleRecord = {"model": HUMAN, "policy": [], "params": {}}
    return ({"autonomous": leader} if condition.shares_sets else {}) | dict(condition.roles)


def with_leaders(condition: ConditionLog) -> ConditionLog:
    """A condition together with those of its leaders who are in other groups."""
    if not condition.shares_sets:
        return condition
    everyone = replace(condition, parts=condition.run_parts)
    subjects = everyone.scan("subjects")
    keys = [key for key in (ARM, "group", "subject") if key in subjects.collect_schema()]
    numbers = condition.scan("subjects").select(YOKED_SET, number="subject").unique()
    renumbering = subjects.select(*keys, YOKED_SET).unique().join(numbers, YOKED_SET)
    is_leader = pl.col("role") == "autonomous"
    tables = {}
    for table in TABLES:
        leaders = everyone.scan(table).filter(is_leader)
        leaders = leaders.join(renumbering.drop(YOKED_SET), keys, maintain_order="left")
        leaders = leaders.with_columns(subject="number").drop("number")
        tables[table] = pl.concat([leaders, condition.scan(table).filter(~is_leader)]).collect()
    record = condition.record.copy()
    record["roles"] = roles_of_sets(condition)
    del record["shares_sets"]
    return replace(condition, store=MemoryStore([tables]), record=record, parts=range(1))


def numbered_by_set(condition: ConditionLog, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Some of a condition's rows, in which `subject` is the same for all the members of a set."""
    if not condition.shares_sets:
        return rows
    numbers = condition.scan("subjects").select("subject", YOKED_SET).unique()
    numbered = rows.join(numbers, "subject", maintain_order="left")
    return numbered.with_columns(subject=YOKED_SET).drop(YOKED_SET)
