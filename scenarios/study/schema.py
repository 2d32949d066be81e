"""The tables of a study's database, and bringing those of an older format up to date."""

import json
import sqlite3
import time

from ...environments import InputError

FORMAT = 2

# Times are seconds since 1970, except `active`, `called` and `open_seconds`, which are readings of
# the clock in clock.py. A player's problems go by `position`, and the practice is at 0.
# Lights have the scenario's names here, whatever `labels` they were shown with.
SCHEMA = """
CREATE TABLE IF NOT EXISTS study (description TEXT NOT NULL);
CREATE TABLE changes (revision INTEGER, time REAL, subject TEXT, old TEXT, new TEXT);
CREATE TABLE clock (open_seconds REAL NOT NULL, ticked REAL NOT NULL);
CREATE TABLE outages (began REAL NOT NULL, ended REAL NOT NULL);
CREATE TABLE players (
    player INTEGER PRIMARY KEY, id TEXT, folded_id TEXT UNIQUE, key_hash TEXT UNIQUE,
    status TEXT NOT NULL, completed INTEGER DEFAULT 0, note TEXT, revision INTEGER,
    condition INTEGER, place INTEGER, role TEXT, leader INTEGER,
    arrived REAL, started REAL, acted REAL, ended REAL, active REAL, called REAL,
    step INTEGER DEFAULT 0, screen TEXT DEFAULT 'instructions',
    position INTEGER DEFAULT 0, trial INTEGER DEFAULT 0, check_attempts INTEGER DEFAULT 0
);
CREATE INDEX players_by_status ON players (status, condition, role);
CREATE TABLE IF NOT EXISTS problems (
    player INTEGER REFERENCES players ON DELETE CASCADE, position INTEGER, problem TEXT,
    structure TEXT, reliability REAL, background REAL, labels TEXT, began REAL,
    PRIMARY KEY (player, position)
);
CREATE TABLE IF NOT EXISTS trials (
    player INTEGER REFERENCES players ON DELETE CASCADE, position INTEGER, trial INTEGER,
    push TEXT, cover TEXT, lit TEXT, announced TEXT, began REAL, moved REAL, ended REAL,
    move_rt REAL, answer TEXT, answer_rt REAL,
    PRIMARY KEY (player, position, trial)
);
CREATE TABLE screens (
    player INTEGER REFERENCES players ON DELETE CASCADE, step INTEGER,
    screen TEXT, position INTEGER, trial INTEGER, began REAL, ended REAL, shown REAL, token TEXT,
    PRIMARY KEY (player, step)
);
CREATE TABLE absences (
    player INTEGER REFERENCES players ON DELETE CASCADE, step INTEGER,
    kind TEXT, after REAL, seconds REAL
);
CREATE INDEX absences_by_screen ON absences (player, step);
CREATE TABLE IF NOT EXISTS followed (condition INTEGER, name TEXT, parquet BLOB);
"""

# Format 1 had no clock. It is started from 0 at the last moment at which the server is known to
# have been running, and only those who were idle by then have dropped out.
PLAYERS_FROM_FORMAT_1 = """
INSERT INTO players (
    player, id, folded_id, key_hash, condition, place, role, leader, arrived, acted,
    step, screen, position, trial, check_attempts,
    revision, started, active, completed, ended, status
)
SELECT
    player, id, folded_id, key_hash, condition, place, role, leader, arrived, acted,
    step, screen, position, trial, check_attempts,
    1, arrived, acted - :last_running, status = 'finished',
    CASE WHEN status != 'playing' OR acted < :idle_before THEN acted END,
    CASE
        WHEN screen = 'failed_check' THEN 'failed_check'
        WHEN status = 'dropped' OR status = 'playing' AND acted < :idle_before THEN 'idle'
        ELSE status
    END
FROM old_players
"""


def bring_up_to_date(database: sqlite3.Connection) -> None:
    """Give a new database its tables, or migrate an older one, all at once or not at all."""
    (stored_format,) = database.execute("PRAGMA user_version").fetchone()
    if stored_format > FORMAT:
        raise InputError("this study was served by a newer Epicycle; upgrade to open it")
    if stored_format == FORMAT:
        return
    # This fails if another program has the file open, as a server of format 1 would.
    database.execute("PRAGMA journal_mode=DELETE")
    with database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'players'").fetchone():
            _migrate_format_1(database)
        else:
            database.executescript(f"BEGIN; {SCHEMA}")
        database.execute(f"PRAGMA user_version={FORMAT}")


def _migrate_format_1(database: sqlite3.Connection) -> None:
    set_aside = "CREATE TABLE old_players AS SELECT * FROM players; DROP TABLE players;"
    database.executescript(f"BEGIN; {set_aside} {SCHEMA}")
    for (text,) in database.execute("SELECT description FROM study").fetchall():
        description = json.loads(text) | {"format": FORMAT}
        database.execute("UPDATE study SET description = ?", [json.dumps(description)])
        (last_action,) = database.execute("SELECT max(acted) FROM old_players").fetchone()
        last_running = last_action or time.time()
        idle_before = last_running - 60 * description["scenario"]["study"]["dropout_minutes"]
        times = {"last_running": last_running, "idle_before": idle_before}
        database.execute(PLAYERS_FROM_FORMAT_1, times)
        database.execute("INSERT INTO clock VALUES (0, ?)", [last_running])
    database.execute("DROP TABLE old_players")
