"""The columns of the log's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from ...environments import Ints, Rules, Task
from ...environments.abilities import ANNOUNCED, ColumnType, ExtraColumns, announcement_names
from ...environments.responses import Discrete
from .manifest import ConditionRecord

Schema = dict[str, Any]
Tables = dict[str, pl.DataFrame]

TABLES = ("subjects", "problems", "events", "judgements", "beliefs")
WHO = {"group": pl.String, "subject": pl.Int64, "role": pl.String}
WHEN = {**WHO, "problem": pl.String, "trial": pl.Int64}
KEY_COLUMNS = (*WHEN, "arm", "member", "order", "time", "event")
LABEL_TYPES = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, str: pl.String}
COLUMN_TYPES: dict[ColumnType, type[pl.DataType]] = {
    "text": pl.String,
    "number": pl.Float64,
    "integer": pl.Int64,
    "boolean": pl.Boolean,
}


def schema(table: str, task: Task, extra: ExtraColumns, labels: Mapping[str, Any]) -> Schema:
    """The columns that every run has, then this run's extra ones, and then its swept keys."""
    standard_columns: dict[str, Schema] = {
        "subjects": {**WHO, "model": pl.String},
        "problems": {
            **WHO,
            "problem": pl.String,
            "order": pl.Int64,
            "structure": pl.String,
            **task.problem_columns,
            "trials": pl.Int64,
            **dict.fromkeys(["seconds", "operations", "memory"], pl.Float64),
        },
        "events": {**WHEN, "time": pl.Float64, "event": pl.String, **task.trial_columns},
        "judgements": {
            **WHEN,
            "question": pl.String,
            "value": pl.Float64,
            "response": task.response.dtype,
            "correct": pl.Boolean,
            "time": pl.Float64,
            "answer_order": pl.Int64,
            **({"truth": pl.Boolean} if issubclass(task.response, Discrete) else {}),
        },
        "beliefs": {**WHEN, "quantity": pl.String, "value": pl.Float64},
    }
    extra_columns = {name: COLUMN_TYPES[kind] for name, kind in extra.get(table, {}).items()}
    label_columns = {key: LABEL_TYPES[type(value)] for key, value in labels.items()}
    return standard_columns[table] | extra_columns | label_columns


def assemble(
    frames: Mapping[str, Sequence[pl.DataFrame]],
    labels: Mapping[str, Any],
    task: Task,
    extra: ExtraColumns,
) -> Tables:
    """Each table from its frames, with exactly its columns. `labels` hold for every row."""
    return {
        table: _table(frames.get(table, ()), labels, schema(table, task, extra, labels))
        for table in TABLES
    }


def rows_of(condition: ConditionRecord, tables: Tables) -> Tables:
    """One condition's rows of whole tables."""
    labels = {**condition["cell"], "group": condition["group"]}
    predicates = [pl.selectors.by_name(key) == value for key, value in labels.items()]
    return {name: table.filter(predicates) for name, table in tables.items()}


def announcements(outcomes: pl.DataFrame, rules: Rules) -> Ints | None:
    """The number of what was announced on each trial, or -1. It is None if nothing ever was."""
    if ANNOUNCED not in outcomes or outcomes[ANNOUNCED].is_null().all():
        return None
    numbers = {name: number for number, name in enumerate(announcement_names(rules))}
    return outcomes[ANNOUNCED].replace_strict(numbers, default=-1).to_numpy()


def merged_columns(*sets: ExtraColumns) -> ExtraColumns:
    merged: ExtraColumns = {}
    for columns in sets:
        for table, types in columns.items():
            merged[table] = merged.get(table, {}) | types
    return merged


def _table(
    frames: Sequence[pl.DataFrame], labels: Mapping[str, Any], types: Schema
) -> pl.DataFrame:
    def column(frame: pl.DataFrame, name: str) -> pl.Series:
        if name in frame.columns and name not in labels:
            given = frame[name]
            return given if given.dtype == types[name] else given.cast(types[name])
        # Where people need a number to tell them apart, a simulated subject is member 0.
        value = 0 if name == "member" else labels.get(name)
        return pl.Series(name, [value], types[name]).new_from_index(0, len(frame))

    full_frames = [pl.DataFrame([column(frame, name) for name in types]) for frame in frames]
    return pl.concat(full_frames) if full_frames else pl.DataFrame(schema=types)
