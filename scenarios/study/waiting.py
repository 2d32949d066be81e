"""The queue of people who wait for a place, and the time limits that free places.

Everyone who agrees to take part joins the queue. When a place is free, the first in it is called,
and the place is kept until they answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from statistics import median_low

from ..spec.study import Study
from ..storage.manifest import ConditionRecord
from .clock import open_seconds
from .database import Database, scalar, update
from .places import LEADER, played_roles, progress, vacancies
from .players import IN_QUEUE, Player, Status, status_in

MAX_OPEN_GAMES = 1000
# A browser may let a page in the background send a request only once a minute, so both exceed that.
ANSWER_SECONDS = 120  # For which a place is kept for someone who has been called.
SILENT_SECONDS = 90  # After which a page is taken to be closed, and is passed over.


@dataclass(frozen=True)
class Prospect:
    """What someone in the queue is told."""

    position: int  # The first is 1.
    minutes: int | None  # Until their turn. It is None if that comes only if someone leaves.
    limit: int  # Minutes until they are sent away.


class Queue:
    """`game_seconds` is how long a game is expected to take, until someone has finished one."""

    def __init__(
        self,
        database: Database,
        conditions: Sequence[ConditionRecord],
        study: Study,
        game_seconds: float,
    ) -> None:
        self._database = database
        self._conditions = conditions
        self._study = study
        self._game_seconds = game_seconds
        # Pages ask every few seconds, which is too often to store. After a restart, every page
        # counts as just heard from.
        self._clock_at_start = open_seconds(database)
        self._last_heard: dict[int, float] = {}
        # Both are worked out at each update, for all the pages that ask before the next.
        self._positions: dict[int, int] = {}
        self._waits: list[float] = []

    def update(self, now: float) -> None:
        """End what has run out of time, and call as many people as there are free places."""
        self._apply_time_limits(now)
        unfinished = self.unfinished_places()
        if not unfinished:
            query = f"UPDATE players SET status = ?, ended = ? WHERE {status_in(IN_QUEUE)}"
            self._database.execute(query, [Status.WAITED_IN_VAIN, now])
        present = self._present()
        called = self._count(Status.CALLED)
        room = max(unfinished - called, 0)
        for player in present[room:]:
            self._change(player, status=Status.WAITED_IN_VAIN, ended=now)
        line = present[:room]
        free = max(self._free_places() - called, 0) if line else 0
        for player in line[:free]:
            self._change(player, status=Status.CALLED, called=open_seconds(self._database))
        self._positions = {player: number for number, player in enumerate(line[free:], 1)}
        self._waits = self._expected_waits(unfinished, now) if self._positions else []

    def has_room(self) -> bool:
        """Whether a newcomer could have a place, even if only by someone's dropping out."""
        return len(self._present()) + self._count(Status.CALLED) < self.unfinished_places()

    def unfinished_places(self) -> int:
        return sum(row.wanted - row.finished for row in progress(self._database, self._conditions))

    def hear_from(self, player: int) -> None:
        self._last_heard[player] = open_seconds(self._database)

    def is_present(self, player: int, clock: float) -> bool:
        """Whether someone's page seems to be open, at a reading of the study's clock."""
        return clock - self._last_heard.get(player, self._clock_at_start) <= SILENT_SECONDS

    def prospect(self, player: Player) -> Prospect:
        position = self._positions.get(player.player)
        if position is None:  # Their page has been silent, and has only now come back.
            position = 1 + sum(other < player.player for other in self._positions)
        minutes = ceil(self._waits[position - 1] / 60) if position <= len(self._waits) else None
        waited = open_seconds(self._database) - player.active
        return Prospect(position, minutes, max(ceil(self._study.wait_minutes - waited / 60), 1))

    def minutes_to_answer(self, player: Player) -> int:
        seconds = player.called + ANSWER_SECONDS - open_seconds(self._database)
        return max(round(seconds / 60), 1)

    def _apply_time_limits(self, now: float) -> None:
        clock = open_seconds(self._database)
        for status, since, seconds, ending in [
            (Status.PLAYING, "active", 60 * self._study.dropout_minutes, Status.IDLE),
            (Status.WAITING, "active", 60 * self._study.wait_minutes, Status.WAITED_IN_VAIN),
            (Status.CALLED, "called", ANSWER_SECONDS, Status.MISSED_CALL),
        ]:
            query = f"UPDATE players SET status = ?, ended = ? WHERE status = ? AND {since} < ?"
            self._database.execute(query, [ending, now, status, clock - seconds])

    def _present(self) -> list[int]:
        """Those who are waiting with their pages open, in their order of arrival."""
        clock = open_seconds(self._database)
        query = "SELECT player FROM players WHERE status = ? ORDER BY player"
        waiting = self._database.execute(query, [Status.WAITING])
        return [player for (player,) in waiting if self.is_present(player, clock)]

    def _free_places(self) -> int:
        vacant = sum(option.count for option in vacancies(self._database, self._conditions))
        return min(vacant, MAX_OPEN_GAMES - self._count(Status.PLAYING))

    def _expected_waits(self, unfinished: int, now: float) -> list[float]:
        """The seconds until each of the places that nobody has or is called to should open."""
        game_seconds = self._typical_game_seconds()
        query = "SELECT condition, role, started FROM players WHERE status = ? ORDER BY started"
        games = self._database.execute(query, [Status.PLAYING]).fetchall()
        taken_places = len(games) + self._count(Status.CALLED)
        waits = []
        for game in games:
            if taken_places >= MAX_OPEN_GAMES:
                places_opened = 1
            elif game["role"] == LEADER:
                places_opened = len(played_roles(self._conditions[game["condition"]])) - 1
            else:
                places_opened = 0
            waits += [max(game["started"] + game_seconds - now, 1)] * places_opened
        places_to_open = max(unfinished - taken_places, 0)
        # The others open when games that have not yet begun are over.
        return (waits + [game_seconds] * places_to_open)[:places_to_open]

    def _typical_game_seconds(self) -> float:
        """The median, since a game that spanned an outage may have lasted for days."""
        query = "SELECT ended - started FROM players WHERE status = ?"
        lengths = [seconds for (seconds,) in self._database.execute(query, [Status.FINISHED])]
        return float(median_low(lengths)) if lengths else self._game_seconds

    def _count(self, status: Status) -> int:
        return int(scalar(self._database, "SELECT count(*) FROM players WHERE status = ?", status))

    def _change(self, player: int, **changes: object) -> None:
        update(self._database, "players", {"player": player}, **changes)
