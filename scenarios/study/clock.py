"""A clock that runs only while the study is open and can store what people do.

Every time limit is measured on it, so an outage uses up nobody's time.
"""

from .database import Database, insert, scalar, select, update
from .players import UNDER_WAY, status_in

TICK_SECONDS = 2
LONGEST_TICK = 30  # Seconds. After a longer gap, the machine must have been asleep or stuck.


def open_seconds(database: Database) -> float:
    """The clock's reading at its last tick."""
    return float(scalar(database, "SELECT open_seconds FROM clock"))


def advance_clock(database: Database, now: float, *, was_open: bool) -> None:
    """Count the time since the last tick as open, or else record it as an outage."""
    if not select(database, "clock"):
        insert(database, "clock", open_seconds=0, ticked=now)
    (clock,) = select(database, "clock")
    gap = max(now - clock["ticked"], 0)  # The machine's clock may be put back.
    if was_open and gap <= LONGEST_TICK:
        update(database, "clock", {}, open_seconds=clock["open_seconds"] + gap, ticked=now)
        return
    update(database, "clock", {}, ticked=now)
    if select(database, "outages", ended=clock["ticked"]):
        update(database, "outages", {"ended": clock["ticked"]}, ended=now)
    elif scalar(database, f"SELECT 1 FROM players WHERE {status_in(UNDER_WAY)}"):
        insert(database, "outages", began=clock["ticked"], ended=now)
