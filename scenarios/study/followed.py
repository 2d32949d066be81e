"""Copying the leaders of a finished run into a study, whose data then need that run no more."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import polars as pl

from ...environments import InputError
from ...environments.abilities import ANNOUNCED
from ..storage.run import ConditionLog
from ..storage.schema import Tables
from .database import Database, delete, insert, scalar
from .players import Status

TABLES = ("subjects", "problems", "events", "judgements")
TRIAL_COLUMNS = ("trial", "push", "cover", "lit", ANNOUNCED)


def add_leaders(
    database: Database, condition: int, count: int, log: ConditionLog, role: str
) -> None:
    """Give a condition the first `count` leaders of a log, unless it has them already."""
    query = "SELECT coalesce(max(place), 0) FROM players WHERE status = ? AND condition = ?"
    present = scalar(database, query, Status.FOLLOWED, condition)
    if present >= count:
        return
    is_wanted = (pl.col("role") == role) & (pl.col("subject") <= count)
    tables = {name: log.scan(name).filter(is_wanted).collect() for name in TABLES}
    outcomes = tables["events"].filter(event="outcome").sort("trial")
    if outcomes["lit"].has_nulls() or tables["problems"]["structure"].has_nulls():
        raise InputError("the run that is followed lacks some outcomes or true graphs")
    _store_tables(database, condition, tables)
    seconds = (pl.col("time").shift(-1) - pl.col("time")).over("subject", "problem")
    outcomes = outcomes.with_columns(seconds=seconds.fill_null(log.task.trial_seconds))
    trials = outcomes.partition_by("subject", "problem", as_dict=True)
    new_problems = tables["problems"].filter(pl.col("subject") > present).sort("subject", "order")
    for (subject,), problems in new_problems.group_by("subject", maintain_order=True):
        place = {"condition": condition, "place": subject, "role": role}
        player = insert(database, "players", **place, status=Status.FOLLOWED)
        for position, problem in enumerate(problems.iter_rows(named=True), 1):
            where = {"player": player, "position": position}
            columns = ("problem", "structure", *log.task.problem_columns)
            insert(database, "problems", **where, **{name: problem[name] for name in columns})
            _store_trials(database, where, trials[subject, problem["problem"]])


def _store_tables(database: Database, condition: int, tables: Tables) -> None:
    delete(database, "followed", condition=condition)
    for name, table in tables.items():
        buffer = BytesIO()
        table.write_parquet(buffer)
        insert(database, "followed", condition=condition, name=name, parquet=buffer.getvalue())


def _store_trials(database: Database, where: dict[str, int], trials: pl.DataFrame) -> None:
    for trial in trials.iter_rows(named=True):
        shown = {name: trial.get(name) for name in TRIAL_COLUMNS}
        move_seconds, outcome_seconds = _screen_seconds(trial)
        times = {"began": 0, "moved": move_seconds, "ended": move_seconds + outcome_seconds}
        insert(database, "trials", **where, **shown, **times)


def _screen_seconds(trial: Mapping[str, Any]) -> tuple[float, float]:
    """How long a leader saw its move and its outcome. If no browser timed them, each has half."""
    if trial.get("move_shown") is not None and trial.get("outcome_shown") is not None:
        return trial["move_shown"], trial["outcome_shown"]
    return trial["seconds"] / 2, trial["seconds"] / 2
