"""Who is who among the participants: their groups, their roles and their yoked sets."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from ...environments import Array, Bools, InputError, Ints
from ...environments.support.arrays import first_true
from ...scenarios.spec.scenario import LEADERS, ROLES
from ..report.wording import counted
from .coded import Coded, coded, combined
from .importer import Reading, named
from .ordering import Episodes
from .rows import MappedRows
from .values import matches

MOST_NAMED = 5  # Rows that a note names.


def name_leaders(rows: MappedRows) -> None:
    """Where the map names yoked sets, work out the columns `leader` and `participant`."""
    if "leader" in rows and rows.sources["leader"] == rows.sources.get("participant"):
        raise InputError(
            "the map's participant and leader are one column. If a leader and its partners share "
            "that number, name it as yoked_set in place of both"
        )
    if "yoked_set" not in rows:
        return
    if "leader" in rows:
        raise InputError("the map's [columns] should name either leader or yoked_set, not both")
    roles = rows.read_each(rows.text("role", ROLES[0]), "role", lambda t: named(t, ROLES, "role"))
    arms = rows.labels("arm", "")
    groups = rows.labels("group", "")
    sets = combined(arms, groups, rows.text("yoked_set"))
    if "participant" not in rows:
        set_names = sets.map(lambda labels: " ".join(filter(None, labels)))
        rows.set_column("participant", combined(set_names, roles).map(" ".join))
    # Each group may number its sets from 1, unless some group has its leaders in another.
    led_groups = {group for group, role in combined(groups, roles).values if role in LEADERS}
    if len(led_groups) < len(groups.values):
        sets = combined(arms, rows.text("yoked_set"))
    members = combined(sets, rows.labels("problem", ""), roles, rows.text("participant"))
    leaders: dict[tuple[Any, str], set[str]] = defaultdict(set)
    for yoked_set, problem, role, participant in members.values:
        if role in LEADERS:
            leaders[yoked_set, problem].add(participant)

    def leader_of(member: tuple[Any, str, str, str]) -> str:
        yoked_set, problem, _, _ = member
        found = leaders[yoked_set, problem]
        if len(found) != 1:
            raise InputError(f"this set should have one leader on a problem, and has {len(found)}")
        return min(found)

    rows.set_column("leader", rows.read_each(members, "yoked_set", leader_of))


def with_roles(rows: MappedRows, episodes: Episodes, offers_choice: bool) -> pl.DataFrame:
    """The episodes, each with its `arm`, `group`, `role`, `leader`, `subject` and `member`."""
    offered = ROLES[:3] if offers_choice else ROLES[3:]
    role = rows.read_each(
        rows.text("role", offered[0]), "role", lambda t: named(t, offered, "role")
    )
    group, ids = rows.labels("group", "people"), rows.optional("leader")
    known = matches(episodes.table["participant"].unique(), [i for i in ids.values if i])
    leader = ids.map(lambda text: str(known.get(text or "", text or "")))
    leads = role.array(lambda own: own == offered[0])
    leader = Coded([*leader.values, ""], np.where(leads, len(leader.values), leader.codes))
    columns = {
        "arm": rows.labels("arm", ""),
        "group": group,
        "role": role.merged(),
        "leader": leader.merged(),
    }
    for name, column in columns.items():
        same_throughout(rows, episodes, column.codes, name)
    first = episodes.table["first"].to_numpy()
    table = episodes.table.with_columns(
        pl.Series(name, column.values, pl.String).gather(column.codes[first])
        for name, column in columns.items()
    ).with_columns(leads=pl.col("role") == offered[0])
    for key in ("arm", "group"):
        moved = table.select(pl.col(key) != pl.first(key).over("participant")).to_series()
        _refuse(rows, table, moved, key, "does not agree with the rest of this participant's rows")
    if "leader" in rows:
        _check_leaders(rows, table)
    return _with_sets(
        table.with_columns(
            leader=pl.when(pl.col("leader") != "").then("leader").otherwise("participant")
        )
    )


def same_throughout(rows: MappedRows, episodes: Episodes, values: Array, column: str) -> None:
    message = "does not agree with the rest of this participant's problem"
    rows.refuse(values != episodes.at_start(values), column, message)


def _refuse(rows: MappedRows, table: pl.DataFrame, wrong: Any, column: str, message: str) -> None:
    if (episode := first_true(wrong)) is not None:
        flags = np.zeros(len(rows), bool)
        flags[table["first"][episode]] = True
        rows.refuse(flags, column, message)


def _check_leaders(rows: MappedRows, table: pl.DataFrame) -> None:
    partner = ~table["leads"]
    arms = dict(table.filter("leads").select("participant", "arm").rows())
    leaders_arm = table["leader"].replace_strict(arms, default=None, return_dtype=pl.String)
    _refuse(rows, table, partner & leaders_arm.is_null(), "leader", "is no autonomous participant")
    message = "is in another arm. A yoked set has one arm; map that column as `group` instead"
    _refuse(rows, table, partner & (leaders_arm != table["arm"]), "leader", message)
    theirs = table.select("problem", leader="participant", led="leads")
    led = table.join(theirs, ["leader", "problem"], "left", maintain_order="left")["led"]
    _refuse(rows, table, partner & ~led, "leader", "was not autonomous on this problem")


def _with_sets(table: pl.DataFrame) -> pl.DataFrame:
    """A yoked set is a leader with its partners. People who take turns to lead make one set."""
    people: dict[str, set[str]] = defaultdict(set)
    led: dict[str, set[str]] = defaultdict(set)
    for leader, participant, problem in table.select(
        "leader", "participant", "problem"
    ).iter_rows():
        people[leader].add(participant)
        led[leader].add(problem)
    first_leader: dict[frozenset[str], str] = {}
    sets = {}
    for leader, members in people.items():
        first = first_leader.setdefault(frozenset(members), leader)
        sets[leader] = leader if led[leader] & led[first] else first
        led[sets[leader]] |= led[leader]
    table = table.with_row_index("episode").with_columns(set=pl.col("leader").replace_strict(sets))
    table = table.with_columns(
        set=pl.min("episode").over("set"), person=pl.min("episode").over("participant")
    )
    return table.with_columns(
        subject=pl.col("set").rank("dense").over("arm", "group"),
        member=pl.col("person").rank("dense").over("set"),
    )


def sets_span_groups(table: pl.DataFrame) -> bool:
    """Whether some partner is in another group than its leader."""
    return bool(table.select((pl.n_unique("group").over("set") > 1).any()).item())


def needs_members(table: pl.DataFrame) -> bool:
    """Whether a yoked set has several people in one role, who then need telling apart."""
    people = table.select("set", "group", "role", "participant").unique()
    return bool(people.drop("participant").is_duplicated().any())


def check_yokes(
    rows: MappedRows, episodes: Episodes, table: pl.DataFrame, reading: Reading
) -> None:
    """Refuse an observer who did not see what its leader saw, and note a follower's own moves."""
    if "leader" not in rows or table["leads"].all():
        return
    leaders = table.filter("leads").select("problem", leader="participant", led="episode")
    led = table.join(leaders, ["leader", "problem"], "left", maintain_order="left")["led"]
    led_by = led.cast(pl.Int64).fill_null(-1).to_numpy().take(episodes.of_row)
    # Each person takes a test alone, so only the rows that teach are yoked.
    teaches = np.ones(len(rows), bool) if reading.teaches is None else reading.teaches
    theirs = _leaders_rows(rows, episodes, led_by, teaches)
    role = Coded(table["role"].to_list(), episodes.of_row)
    observes, follows = (
        role.array(name.__eq__) & (led_by >= 0) & teaches for name in ("observer", "follower")
    )

    def differs(columns: pl.DataFrame, other: Ints) -> Bools:
        flags = np.zeros(len(other), bool)
        for column in columns:
            flags |= column.ne_missing(column.gather(other.clip(0))).to_numpy()
        return flags

    def refuse(wrong: Bools, what: str, advice: str = "") -> None:
        row = first_true(wrong)
        if row is not None:
            place = rows.place(theirs[row])
            raise rows.fault(row, "", f"this {role[row]} {what} its leader, in {place}{advice}")

    rows.refuse(observes & (theirs < 0), "leader", "made no such trial for this observer to see")
    refuse(
        observes & differs(reading.events, theirs),
        "saw another move or outcome than",
        ". If partners got outcomes of their own, their role is 'follower'",
    )
    other_problem = differs(reading.problems, led.cast(pl.Int64).fill_null(-1).to_numpy()).take(
        episodes.of_row
    )
    refuse((observes | follows) & (theirs >= 0) & other_problem, "had another apparatus than")
    moves = reading.events.select(reading.move_columns)
    if len(strays := np.flatnonzero(follows & ((theirs < 0) | differs(moves, theirs)))):
        places = ", ".join(map(rows.place, strays[:MOST_NAMED]))
        more = ", …" if len(strays) > MOST_NAMED else ""
        rows.notes.append(
            f"{counted(len(strays), 'yoked trial')} whose intervention was not the leader's "
            f"({places}{more})"
        )


def _leaders_rows(rows: MappedRows, episodes: Episodes, led_by: Ints, teaches: Bools) -> Ints:
    """For each row, the row with its leader's trial of the same number, or -1."""
    if "trial" in rows and teaches.all():
        trial = combined(episodes.phase, coded(pl.Series(rows.required("trial")))).codes
    else:
        trial = episodes.count(teaches) * teaches
    width = np.int64(trial.max() + 1)
    own, wanted = episodes.of_row * width + trial, led_by * width + trial
    order = own.argsort()
    found = order.take(own.searchsorted(wanted, sorter=order).clip(max=len(own) - 1))
    return np.where(own.take(found) == wanted, found, -1)
