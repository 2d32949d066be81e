"""Copying the leaders of a finished run into a study, which then needs that run no more."""

from io import BytesIO

import polars as pl

from ...environments import InputError
from ...environments.abilities import ANNOUNCED
from ..spec.plan import Condition
from ..storage.run import ConditionLog
from .database import Database, insert


def add_leaders(
    database: Database, number: int, condition: Condition, log: ConditionLog, role: str
) -> None:
    """`number` is the condition's. Half of a leader's time for a trial is taken as its move's."""
    theirs = (pl.col("role") == role) & (pl.col("subject") <= condition.subjects)
    names = "subjects", "problems", "events", "judgements"
    tables = {name: log.scan(name).filter(theirs).collect() for name in names}
    outcomes = tables["events"].filter(event="outcome").sort("trial")
    if outcomes["lit"].has_nulls() or tables["problems"]["structure"].has_nulls():
        raise InputError("the run that is followed lacks some outcomes or true graphs")
    for name, table in tables.items():
        table.write_parquet(buffer := BytesIO())
        insert(database, "followed", condition=number, name=name, parquet=buffer.getvalue())
    seconds = (pl.col("time").shift(-1) - pl.col("time")).over("subject", "problem")
    outcomes = outcomes.with_columns(seconds=seconds.fill_null(log.task.trial_seconds))
    trials = outcomes.partition_by("subject", "problem", as_dict=True)
    problems = tables["problems"].sort("subject", "order")
    for (subject,), own in problems.group_by("subject", maintain_order=True):
        who = {"condition": number, "place": subject, "role": role, "status": "followed"}
        player = insert(database, "players", **who)
        for position, problem in enumerate(own.iter_rows(named=True), 1):
            at = {"player": player, "position": position}
            apparatus = {k: problem[k] for k in ("problem", "structure", *log.task.problem_columns)}
            insert(database, "problems", **at, **apparatus)
            for trial in trials[subject, problem["problem"]].iter_rows(named=True):
                shown = {k: trial.get(k) for k in ("trial", "push", "cover", "lit", ANNOUNCED)}
                times = {"began": 0, "moved": trial["seconds"] / 2, "ended": trial["seconds"]}
                insert(database, "trials", **at, **shown, **times)
