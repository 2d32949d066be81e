"""The researcher's pages: how far the study has come, who is waiting, and whom to pay."""

from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .clock import open_seconds
from .database import select
from .description import DEFAULT_TEXTS
from .host import Host
from .places import progress
from .players import IN_QUEUE, Player, Status, find_players
from .roster import roster, roster_csv, utc_text

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
)
TEMPLATES.filters["utc"] = utc_text


@dataclass(frozen=True)
class Waiter:
    id: str
    minutes: int
    state: str


def progress_page(host: Host) -> str:
    with host.transaction():
        queued = [
            player for status in IN_QUEUE for player in find_players(host.database, status=status)
        ]
        queued.sort(key=lambda player: player.player)
        return TEMPLATES.get_template("progress.html.jinja").render(
            title=host.scenario.title,
            secret=host.secret,
            rows=progress(host.database, host.conditions),
            is_full=not host.queue.unfinished_places(),
            waiters=[_waiter(host, player) for player in queued],
            changes=select(host.database, "changes"),
            default_texts=DEFAULT_TEXTS,
        )


def participants_page(host: Host) -> str:
    with host.transaction():
        people = roster(host.database).to_dicts()
    template = TEMPLATES.get_template("participants.html.jinja")
    return template.render(title=host.scenario.title, secret=host.secret, people=people)


def participants_csv(host: Host) -> str:
    with host.transaction():
        return roster_csv(roster(host.database))


def _waiter(host: Host, player: Player) -> Waiter:
    clock = open_seconds(host.database)
    if player.status == Status.CALLED:
        state = "called"
    elif host.queue.is_present(player.player, clock):
        state = "waiting"
    else:
        state = "page closed"
    return Waiter(player.id, round((clock - player.active) / 60), state)
