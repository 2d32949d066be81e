"""The log's tables, from the games in a study's database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import polars as pl

from ...environments import tasks
from ...environments.abilities import ExtraColumns
from ..storage.manifest import HUMAN, ConditionRecord
from ..storage.schema import Tables
from .database import Database, scalar, select

COLUMNS: ExtraColumns = {
    "subjects": {
        "participant": "text",
        "place": "integer",
        "arrived": "text",
        "arrival_minutes": "number",
        "waited_minutes": "number",
        "minutes": "number",
        "check_attempts": "integer",
        "revision": "integer",
        "absences": "integer",
        "away_seconds": "number",
        "rules_seconds": "number",
        "delay_seconds": "number",
    },
    "problems": {"labels": "text"},
    "events": {
        "rt": "number",
        "move_shown": "number",
        "outcome_shown": "number",
        "absences": "integer",
        "away_seconds": "number",
        "rules_seconds": "number",
        "delay_seconds": "number",
    },
    "judgements": {"rt": "number"},
}
COVARIATES = ["arrival_minutes", "check_attempts"]
INTERRUPTIONS = ["absences", "away_seconds", "rules_seconds", "delay_seconds"]
PROBLEM_KEYS = ["player", "position"]

# Each trial, with how its two screens were seen. That is unknown unless a browser timed both.
TRIALS = """
WITH viewings AS (
    SELECT player, position, trial,
        max(CASE screen WHEN 'move' THEN shown END) AS move_shown,
        max(CASE screen WHEN 'outcome' THEN shown END) AS outcome_shown,
        count(CASE WHEN kind IN ('hidden', 'closed') THEN 1 END) AS absences,
        total(CASE WHEN kind IN ('hidden', 'closed') THEN seconds END) AS away_seconds,
        total(CASE kind WHEN 'rules' THEN seconds END) AS rules_seconds,
        total(CASE kind WHEN 'connection' THEN seconds END) AS delay_seconds
    FROM screens LEFT JOIN absences USING (player, step)
    WHERE screen IN ('move', 'outcome') AND {wanted}
    GROUP BY player, position, trial
    HAVING move_shown IS NOT NULL AND outcome_shown IS NOT NULL
)
SELECT * FROM trials LEFT JOIN viewings USING (player, position, trial) WHERE {wanted}
"""


@dataclass(frozen=True)
class FinishedGames:
    """Rows of the database, without the practice."""

    players: pl.DataFrame
    problems: pl.DataFrame
    trials: pl.DataFrame


def study_tables(
    database: Database, conditions: Sequence[ConditionRecord], player: int | None = None
) -> Iterator[tuple[ConditionRecord, Tables]]:
    """For each condition in which anyone has finished: all who have, or else one `player`."""
    first_arrival = scalar(database, "SELECT min(arrived) FROM players")
    for number, record in enumerate(conditions):
        games = _finished_games(database, number, player)
        if games.players.is_empty():
            continue
        tables = _peoples_tables(record, games, first_arrival)
        places = games.players["place"]
        if player is None:
            tables |= _with_followed_leaders(database, number, tables, places)
        subject = pl.col("place").rank("dense")  # Sets with nobody finished leave no gap.
        tables = {
            name: table.with_columns(subject=subject).sort("subject", maintain_order=True)
            for name, table in tables.items()
        }
        present = set(tables["subjects"]["role"])
        roles = {role: about for role, about in record["roles"].items() if role in present}
        yield {**record, "roles": roles, "subjects": places.n_unique()}, tables


def _finished_games(database: Database, condition: int, player: int | None) -> FinishedGames:
    whose = "condition = :condition AND status = 'finished' AND player = coalesce(:player, player)"
    wanted = f"position > 0 AND player IN (SELECT player FROM players WHERE {whose})"
    values = {"condition": condition, "player": player}
    return FinishedGames(
        players=_frame(database, f"SELECT * FROM players WHERE {whose}", values),
        problems=_frame(database, f"SELECT * FROM problems WHERE {wanted}", values),
        trials=_frame(database, TRIALS.format(wanted=wanted), values),
    )


def _with_followed_leaders(
    database: Database, condition: int, tables: Tables, places: pl.Series
) -> Tables:
    joined = {}
    for stored in select(database, "followed", condition=condition):
        leaders = pl.read_parquet(BytesIO(stored["parquet"])).with_columns(place="subject")
        leaders = leaders.filter(pl.col("place").is_in(places.implode()))
        name = stored["name"]
        joined[name] = pl.concat([leaders, tables[name]], how="diagonal_relaxed")
    return joined


def _peoples_tables(record: ConditionRecord, games: FinishedGames, first_arrival: float) -> Tables:
    players = games.players.sort("place", "role")
    who = players.select("player", "place", "role")
    problems = who.join(games.problems.sort(PROBLEM_KEYS), "player", maintain_order="left_right")
    trials = games.trials.drop("began").sort(*PROBLEM_KEYS, "trial")
    trials = trials.with_columns(pl.col(INTERRUPTIONS).cast(pl.Float64))
    trials = problems.join(trials, PROBLEM_KEYS, maintain_order="left_right")
    seconds = pl.max("ended") - pl.min("began")
    lengths = trials.group_by(PROBLEM_KEYS).agg(trials=pl.len(), seconds=seconds)
    problems = problems.join(lengths, PROBLEM_KEYS, maintain_order="left")
    return {
        "subjects": _subjects(players, trials, first_arrival),
        "problems": problems.rename({"position": "order"}),
        "events": trials.with_columns(
            event=pl.lit("outcome"), time=pl.col("moved") - pl.col("began"), rt="move_rt"
        ),
        "judgements": _judgements(record, trials.drop_nulls("answer")),
    }


def _subjects(players: pl.DataFrame, trials: pl.DataFrame, first_arrival: float) -> pl.DataFrame:
    is_all_known = pl.col("absences").is_not_null().all()
    totals = trials.group_by("player").agg(pl.when(is_all_known).then(pl.col(INTERRUPTIONS).sum()))
    arrived = pl.col("arrived")
    return players.join(totals, "player", maintain_order="left").select(
        "place",
        "role",
        "check_attempts",
        "revision",
        *INTERRUPTIONS,
        model=pl.lit(HUMAN),
        participant="id",
        arrived=pl.from_epoch(arrived.cast(pl.Int64)).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        arrival_minutes=(arrived - first_arrival) / 60,
        waited_minutes=(pl.col("started") - arrived) / 60,
        minutes=(pl.col("acted") - pl.col("started")) / 60,
    )


def _judgements(record: ConditionRecord, answers: pl.DataFrame) -> pl.DataFrame:
    task = tasks()[record["task"]["kind"]].model_validate(record["task"])
    asked = [(name, edge) for name in task.problems for edge in task.rules_of(name).questions]
    questions = pl.DataFrame(asked, ["problem", "question"], orient="row")
    answers = answers.with_columns(answer_order=pl.cum_count("trial").over(PROBLEM_KEYS))
    rows = answers.join(questions, "problem", maintain_order="left_right")
    said = _has_the_edge_asked("answer")
    truth = _has_the_edge_asked("structure")
    return rows.with_columns(
        value=said.cast(pl.Float64),
        response=said,
        truth=truth,
        correct=said == truth,
        time=pl.col("ended") - pl.col("began"),
        rt="answer_rt",
    )


def _has_the_edge_asked(graph: str) -> pl.Expr:
    return pl.col(graph).str.extract_all(r"\w+>\w+").list.contains(pl.col("question"))


def _frame(database: Database, query: str, values: dict[str, Any]) -> pl.DataFrame:
    cursor = database.execute(query, values)
    names = [column[0] for column in cursor.description]
    return pl.DataFrame(list(map(tuple, cursor)), names, orient="row", infer_schema_length=None)
