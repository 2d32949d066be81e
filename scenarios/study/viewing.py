"""The record of how long each screen was visible to a player, as their browser reports it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from .database import Database, insert, scalar
from .players import Player

MAX_ABSENCES = 50  # On one screen. The page adds the length of any more to those that it has.
Seconds = Annotated[float, Field(ge=0, le=1e7)]


class Absence(BaseModel):
    """A stretch of time during which a screen was due, but could not be seen."""

    model_config = ConfigDict(extra="forbid")

    kind: Literal["hidden", "closed", "rules", "connection"]
    after: Seconds  # For which the screen had been shown until then.
    seconds: Seconds


class Viewing(BaseModel):
    """What a browser says of any screen as it leaves it, whatever the task."""

    model_config = ConfigDict(extra="forbid")

    step: Annotated[int, Field(ge=0, lt=2**31)]  # The screen's number: nothing is done twice.
    token: Annotated[str, Field(max_length=64)] | None = None  # The same if it is sent again.
    rt: Seconds | None = None
    shown: Seconds | None = None
    absences: Annotated[list[Absence], Field(max_length=MAX_ABSENCES)] = []


def record_viewing(database: Database, player: Player, viewing: Viewing, now: float) -> None:
    """`player` is still on the screen that was viewed."""
    which = {"player": player.player, "step": player.step}
    where = {"screen": player.screen, "position": player.position, "trial": player.trial}
    times = {"began": player.acted, "ended": now, "shown": viewing.shown}
    insert(database, "screens", **which, **where, **times, token=viewing.token)
    for absence in viewing.absences:
        insert(database, "absences", **which, **absence.model_dump())


def is_repeat(database: Database, player: Player, viewing: Viewing) -> bool:
    """Whether this very request was the last that counted, so that only its reply was lost."""
    query = "SELECT token FROM screens WHERE player = ? AND step = ?"
    token = scalar(database, query, player.player, viewing.step)
    return viewing.step == player.step - 1 and token == viewing.token


def seconds_shown_to_leader(database: Database, partner: Player) -> float | None:
    """How long a partner's leader saw the screen that the partner is on, if that is known."""
    query = """SELECT shown FROM screens
        WHERE player = ? AND position = ? AND trial = ? AND screen = ?"""
    which = (partner.leader, partner.position, partner.trial, partner.screen)
    shown: float | None = scalar(database, query, *which)
    return shown
