"""The list of everyone who agreed to take part, by which they are paid."""

from datetime import UTC, datetime
from typing import Any

import polars as pl

from ...environments.support.text import FORMULA
from ..storage.manifest import ARM, ConditionRecord
from .database import Database, StudyPath, snapshot
from .description import read_description
from .endings import reward
from .players import Player, Status, find_players

COLUMNS = {
    "number": pl.Int64,
    "id": pl.String,
    "outcome": pl.String,
    "code": pl.String,
    "arm": pl.String,
    "group": pl.String,
    "role": pl.String,
    "place": pl.Int64,
    "arrived": pl.String,
    "minutes_waited": pl.Float64,
    "minutes_played": pl.Float64,
    "note": pl.String,
}


def participants(study: StudyPath) -> pl.DataFrame:
    """Everyone who agreed to take part in a served study, in order of arrival, with their outcome.

    `study` is its folder. The column `code` says which of the two codes each person was given.
    """
    with snapshot(study) as database:
        return roster(database)


def roster(database: Database) -> pl.DataFrame:
    conditions = read_description(database).conditions
    people = (player for player in find_players(database) if player.status != Status.FOLLOWED)
    return pl.DataFrame([_row(player, conditions) for player in people], COLUMNS)


def roster_csv(table: pl.DataFrame) -> str:
    """An id is typed by a stranger, so a spreadsheet must not run it as a formula."""
    return table.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}")).write_csv()


def utc_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _row(player: Player, conditions: list[ConditionRecord]) -> dict[str, Any]:
    row: dict[str, Any] = {
        "number": player.player,
        "id": player.id,
        "outcome": player.status,
        "code": reward(player),
        "role": player.role,
        "place": player.place,
        "arrived": player.arrived and utc_text(player.arrived),
        "minutes_waited": _minutes(player.arrived, player.started or player.ended),
        "minutes_played": _minutes(player.started, player.acted),
        "note": player.note,
    }
    if player.condition is not None:
        row["arm"] = conditions[player.condition]["cell"].get(ARM)
        row["group"] = conditions[player.condition]["group"]
    return row


def _minutes(start: float | None, end: float | None) -> float | None:
    return None if start is None or end is None else round((end - start) / 60, 1)
