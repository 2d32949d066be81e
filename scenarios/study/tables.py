"""The log's tables, from the games in a study's database."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

import polars as pl

from ...environments import tasks
from ...environments.abilities import ExtraColumns
from ..storage.manifest import HUMAN, ConditionRecord
from ..storage.schema import Tables
from .database import Database, select

COLUMNS: ExtraColumns = {
    "subjects": {
        "participant": "text",
        "place": "integer",
        "arrived": "text",
        "arrival_minutes": "number",
        "minutes": "number",
        "check_attempts": "integer",
    },
    "problems": {"labels": "text"},
    "events": {"rt": "number"},
    "judgements": {"rt": "number"},
}
COVARIATES = ["arrival_minutes", "check_attempts"]


def study_tables(
    database: Database, conditions: Sequence[ConditionRecord], player: int | None = None
) -> Iterator[tuple[ConditionRecord, Tables]]:
    """For each condition in which anyone has finished: all who have, or else one `player`."""
    first = database.execute("SELECT min(arrived) FROM players").fetchone()[0]
    for number, record in enumerate(conditions):
        whose = "condition = ? AND status = 'finished' AND player = coalesce(?, player)"
        players = _frame(database, f"SELECT * FROM players WHERE {whose}", number, player)
        if players.is_empty():
            continue
        theirs = f"position > 0 AND player IN (SELECT player FROM players WHERE {whose})"
        problems, trials = (
            _frame(database, f"SELECT * FROM {table} WHERE {theirs}", number, player)
            for table in ("problems", "trials")
        )
        tables = _peoples_tables(record, players, problems, trials, first)
        for stored in select(database, "followed", condition=number) if player is None else ():
            table = pl.read_parquet(BytesIO(stored["parquet"])).with_columns(place="subject")
            table = table.filter(pl.col("place").is_in(players["place"].implode()))
            tables[stored["name"]] = pl.concat(
                [table, tables[stored["name"]]], how="diagonal_relaxed"
            )
        subject = pl.col("place").rank("dense")  # Sets with nobody finished leave no gap.
        tables = {
            name: table.with_columns(subject=subject).sort("subject", maintain_order=True)
            for name, table in tables.items()
        }
        present = set(tables["subjects"]["role"])
        roles = {role: own for role, own in record["roles"].items() if role in present}
        yield {**record, "roles": roles, "subjects": players["place"].n_unique()}, tables


def _peoples_tables(
    record: ConditionRecord,
    players: pl.DataFrame,
    problems: pl.DataFrame,
    trials: pl.DataFrame,
    first_arrival: float,
) -> Tables:
    arrived, keys = pl.col("arrived"), ["player", "position"]
    players = players.sort("place", "role")
    subjects = players.select(
        "place",
        "role",
        "check_attempts",
        model=pl.lit(HUMAN),
        participant="id",
        arrived=pl.from_epoch(arrived.cast(pl.Int64)).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        arrival_minutes=(arrived - first_arrival) / 60,
        minutes=(pl.col("acted") - arrived) / 60,
    )
    who = players.select("player", "place", "role")
    problems = who.join(problems.sort(keys), "player", maintain_order="left_right")
    trials = trials.drop("began").sort(*keys, "trial")
    trials = problems.join(trials, keys, maintain_order="left_right")
    ends = trials.group_by(keys).agg(trials=pl.len(), seconds=pl.max("ended") - pl.min("began"))
    return {
        "subjects": subjects,
        "problems": problems.join(ends, keys, maintain_order="left").rename({"position": "order"}),
        "events": trials.with_columns(
            event=pl.lit("outcome"), time=pl.col("moved") - pl.col("began"), rt="move_rt"
        ),
        "judgements": _judgements(record, trials.drop_nulls("answer")),
    }


def _judgements(record: ConditionRecord, answers: pl.DataFrame) -> pl.DataFrame:
    task = tasks()[record["task"]["kind"]].model_validate(record["task"])
    asked = [(name, own) for name in task.problems for own in task.rules_of(name).questions]
    questions = pl.DataFrame(asked, ["problem", "question"], orient="row")
    answers = answers.with_columns(answer_order=pl.cum_count("trial").over("player", "position"))
    rows = answers.join(questions, "problem", maintain_order="left_right")
    said, truth = (
        pl.col(graph).str.extract_all(r"\w+>\w+").list.contains(pl.col("question"))
        for graph in ("answer", "structure")
    )
    return rows.with_columns(
        value=said.cast(pl.Float64),
        response=said,
        truth=truth,
        correct=said == truth,
        time=pl.col("ended") - pl.col("began"),
        rt="answer_rt",
    )


def _frame(database: Database, query: str, *values: Any) -> pl.DataFrame:
    cursor = database.execute(query, values)
    names = [column[0] for column in cursor.description]
    return pl.DataFrame(list(map(tuple, cursor)), names, orient="row", infer_schema_length=None)
