"""From rows of people's trials to the log's tables."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from ...environments import InputError, Ints
from ...environments.abilities import ColumnType, ExtraColumns, extra_columns_of
from ...environments.responses import Rating
from ...environments.support.errors import at, unknown
from ...environments.support.names import natural
from ...scenarios.spec.scenario import ROLES
from ...scenarios.spec.task_checks import check_measure_name
from ...scenarios.storage.manifest import ARM, HUMAN, ConditionRecord, with_task_facts
from ...scenarios.storage.schema import TABLES, Tables, merged_columns
from ...scenarios.storage.yoked_sets import YOKED_SET
from ..report.wording import counted
from ..task_analysis import task_analysis
from .covariates import read_covariate
from .importer import Importer, Reading
from .map import Map
from .ordering import Episodes, put_in_order
from .rows import MappedRows
from .writing import Imported
from .yoking import check_yokes, name_leaders, needs_members, sets_span_groups, with_roles

COLUMNS = {
    "participant": "Their id. By default, the name of the file",
    "group": "Their group or condition. A partner may be in another group than its leader",
    "arm": "Their arm of the study, if it is crossed with the groups",
    "role": "'autonomous' (the default), 'follower' or 'observer'. It may change between problems. "
    "In a task with no moves to choose, leave it out, and everyone is 'passive'",
    "leader": "The id of the participant whom they followed or observed",
    "yoked_set": "In place of `leader`: a name or number that a leader and its partners share. If "
    "there is no `participant`, each role of a set is one person",
    "problem": "The name of the structure, design or table. By default there is one",
    "order": "The problem's place in the experiment. It is needed if one is met twice",
    "phase": "The phase or block of the problem",
    "trial": "The trial's number, which may start again in each phase",
    "time": "When the trial began: a number, or a date and time such as 2024-05-31 14:05:09",
    "rt": "The response time",
}
RESERVED = ("arm", "group", "subject", "role", "member", "model", "participant", "who")
SLOWEST_RESPONSE = 100  # Seconds. If most are slower, they are likely in milliseconds.
PART_ROWS = 50_000  # Of the judgements, which are the largest table.


def importer_for(mapping: Map) -> type[Importer]:
    """The importer of a map's task, once the map is known to name only columns that it reads."""
    importer = task_analysis(mapping.task_type).importer()
    known = {**COLUMNS, **importer.columns_of(mapping.task_type)}
    for name in mapping.columns:
        if name not in known:
            raise InputError(f"the map's columns.{name}: {unknown('column', name, known)}")
        if name not in mapping.sources and name not in importer.lists:
            raise InputError(f"the map's columns.{name}: should be one column")
    for table, names in [("codes", set(mapping.codes)), ("otherwise", set(mapping.otherwise))]:
        if strays := names - set(mapping.columns):
            error = unknown("column", min(strays), mapping.columns)
            raise InputError(f"the map's {table}.{min(strays)}: {error}")
    if taken := set(mapping.covariates) & set(RESERVED):
        raise InputError(f"the map's covariates: the log has a column {min(taken)!r} of its own")
    return importer


def read_people(rows: MappedRows, importer: type[Importer]) -> Imported:
    importer.prepare(rows)
    name_leaders(rows)
    episodes = put_in_order(rows)
    reading = importer(rows, episodes).read()
    table = with_roles(rows, episodes, reading.task.offers_choice)
    check_yokes(rows, episodes, table, reading)
    log = PeoplesLog(rows, episodes, table, reading)
    answered = int(log.answered.sum())
    people = counted(table["participant"].n_unique(), "participant")
    notes = [
        f"{counted(len(rows), 'row')} of {people}, {answered:,} of them with a judgement",
        *rows.notes,
        *rows.unused_codes(),
    ]
    scenario: dict[str, Any] = {
        "title": rows.map.title,
        "log": "beliefs" if 2 * answered > len(rows) else "events",
        "pools": _pools(rows.map, reading),
        "covariates": list(log.of_people),
        "problem_covariates": list(log.of_problems),
        "contrasts": rows.map.model_dump()["contrasts"],
    }
    if issubclass(reading.task.response, Rating):
        scenario["scale"] = rows.map.scale_record
    groups = log.table.partition_by("arm", "group", as_dict=True)
    conditions = [
        (log.record(groups[labels]), log.parts(groups[labels]))
        for labels in sorted(groups, key=lambda labels: [*map(natural, labels)])
    ]
    for name, contrast in rows.map.contrasts.items():
        with at(f"the map's contrasts.{name}"):
            check_measure_name(contrast.measure, reading.task)
    return Imported(scenario, conditions, log.columns, notes, rows.map.folder)


class PeoplesLog:
    """Makes the log's tables, a few yoked sets at a time."""

    def __init__(
        self, rows: MappedRows, episodes: Episodes, table: pl.DataFrame, reading: Reading
    ) -> None:
        self.rows, self.episodes, self.reading = rows, episodes, reading
        self.teaches = np.ones(len(rows), bool) if reading.teaches is None else reading.teaches
        self.answered = reading.answered & rows.answers_count
        covariates = {
            name: read_covariate(rows, episodes, name, reading.task) for name in rows.map.covariates
        }
        self.of_people = {n: c for n, c in covariates.items() if not c.differs_within_people}
        self.of_problems = {n: c for n, c in covariates.items() if c.differs_within_people}
        self.people = pl.DataFrame(
            [table["participant"], *(covariate.values for covariate in self.of_people.values())]
        )
        self.people = self.people.group_by("participant").agg(pl.all().drop_nulls().first())
        self.table, self.rt = table, None
        each_row: dict[str, ColumnType] = {"phase_name": "text"} if "phase" in rows else {}
        if "rt" in rows:
            self.rt = rows.measured("rt") / (1000 if rows.map.time_unit == "ms" else 1)
            rows.refuse(
                self.rt < 0, "rt", "should not be negative, unless it is listed under `missing`"
            )
            slow = self.rt > SLOWEST_RESPONSE
            if (
                slow.sum() > (self.rt >= 0).sum() / 2
                and "time_unit" not in rows.map.model_fields_set
            ):
                rows.refuse(slow, "rt", 'is slow for seconds; set time_unit = "ms", or "s"')
            each_row["rt"] = "number"
        each_row |= {"file": "text", "row": "integer"}
        of_people: dict[str, ColumnType] = {"participant": "text"}
        of_people |= {name: covariate.column_type for name, covariate in self.of_people.items()}
        self.shares_sets = sets_span_groups(table)
        if self.shares_sets:
            self._number_the_sets()
            of_people[YOKED_SET] = "integer"
        self.columns: ExtraColumns = {
            "subjects": of_people,
            "events": each_row,
            "judgements": each_row,
        }
        if self.of_problems:
            self.columns["problems"] = {n: c.column_type for n, c in self.of_problems.items()}
        of_task = extra_columns_of(reading.task).get("events", {})
        given = {name: kind for name, kind in of_task.items() if name in reading.events}
        self.columns["events"] = each_row | given
        if needs_members(table):
            members: ExtraColumns = {name: {"member": "integer"} for name in TABLES}
            self.columns = merged_columns(members, self.columns)
        self._files = pl.Series(rows.file_names())
        task = reading.task
        self._sizes = {
            p: task.response.questions_per_response(task.rules_of(p)) for p in reading.problem_names
        }

    def _number_the_sets(self) -> None:
        if YOKED_SET in self.of_people:
            raise InputError(f"the map's covariates: the log has a column {YOKED_SET!r} of its own")
        self.table = self.table.with_columns(pl.col("set").rank("dense").alias(YOKED_SET))

    def record(self, group: pl.DataFrame) -> ConditionRecord:
        """What the manifest says of one group's episodes."""
        roles = [role for role in ROLES if role in group["role"]]
        record: ConditionRecord = {
            "cell": {ARM: group["arm"][0]} if group["arm"][0] else {},
            "group": group["group"][0],
            "subjects": group["subject"].n_unique(),
            "parts": 0,
            "task": self.reading.task.model_dump(mode="json"),
            "problems": sorted(self.reading.problem_names, key=natural),
            "timing": {},
            "roles": {role: {"model": HUMAN, "policy": [], "params": {}} for role in roles},
        }
        if self.reading.unstated:
            record["unstated"] = list(self.reading.unstated)
        for rate in self.reading.task.rules_type.rates:
            if rate in self.reading.unstated and self.reading.problems[rate].has_nulls():
                del record["task"][rate]  # Its default would pass for a fact about the study.
        if self.shares_sets:
            record["shares_sets"] = True
        return with_task_facts(record, self.reading.task)

    def parts(self, group: pl.DataFrame) -> Iterator[Tables]:
        sets = group.group_by("subject").agg(pl.sum("rows")).sort("subject")
        part = (pl.cum_sum("rows") - pl.col("rows")) * max(self._sizes.values()) // PART_ROWS
        numbered = group.join(sets.select("subject", part=part), "subject", maintain_order="left")
        for _, own in sorted(numbered.partition_by("part", as_dict=True).items()):
            yield self._tables(own)

    def _tables(self, episodes: pl.DataFrame) -> Tables:
        who = ["episode", "subject", "role", "member", "problem"]
        rows = episodes.select(
            *who, at=pl.int_ranges("first", pl.col("first") + pl.col("rows"))
        ).explode("at")
        rows = self._timed(rows, at := rows["at"].to_numpy())
        ends = rows.group_by("episode").agg(trials=pl.last("trial"), seconds=pl.max("end"))
        problems = pl.concat(
            [episodes, self.reading.problems[episodes["episode"]]], how="horizontal"
        )
        problems = problems.with_columns(
            covariate.values.gather(episodes["episode"]) for covariate in self.of_problems.values()
        )
        people = episodes.unique(
            ["subject", "role", "participant"], keep="first", maintain_order=True
        )
        ids = ["participant", YOKED_SET] if self.shares_sets else ["participant"]
        people = people.select("subject", "role", "member", *ids, model=pl.lit(HUMAN))
        events = pl.concat([rows, self.reading.events[at]], how="horizontal").filter("teaches")
        return {
            "subjects": people.join(self.people, "participant", maintain_order="left"),
            "problems": problems.join(ends, "episode", maintain_order="left"),
            "events": events.with_columns(event=pl.lit("outcome")),
            "judgements": self._judgements(rows.filter(pl.Series(self.answered[at]))),
        }

    def _timed(self, rows: pl.DataFrame, at: Ints) -> pl.DataFrame:
        """Some rows with their trial numbers, their times and where they came from."""
        seconds, phase = self.reading.task.trial_seconds, self.episodes.phase
        rows = rows.with_columns(
            teaches=self.teaches[at],
            phase_name=pl.Series(phase.values, dtype=pl.String).gather(phase.codes[at]),
            rt=None if self.rt is None else pl.Series(self.rt[at], nan_to_null=True),
            file=self._files.gather(self.rows.file[at]),
            row=self.rows.row[at],
        ).with_columns(trial=pl.cum_sum("teaches").over("episode").cast(pl.Int64))
        if self.episodes.clock is None:
            paused = 0.0 if self.reading.paused is None else self.reading.paused[at]
            time = (rows["trial"] - rows["teaches"]).to_numpy() * seconds + paused
        else:
            time = self.episodes.clock[at]
        rows = rows.with_columns(time=time)
        end, following = pl.col("time") + seconds * pl.col("teaches"), pl.col("time").shift(-1)
        return rows.with_columns(end=pl.min_horizontal(end, following.over("episode")))

    def _judgements(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.reading.asks_first:
            rows = rows.with_columns(pl.col("trial") - pl.col("teaches"))
        else:
            rows = rows.with_columns(time="end")
        answers = self.reading.judgements(rows["at"].to_numpy())
        answers = rows.join(answers, "at", maintain_order="left_right")
        size = pl.col("problem").replace_strict(self._sizes, return_dtype=pl.Int64)
        return answers.with_columns(
            value=pl.col("response").cast(pl.Float64),
            answer_order=pl.int_range(pl.len()).over("episode") // size + 1,
        )


def _pools(mapping: Map, reading: Reading) -> dict[str, list[str]]:
    """The map's pools, with each question spelt as the log spells it."""

    def parts(question: str) -> tuple[list[str], str]:
        cues, _, outcome = question.partition(">")
        return sorted(re.findall(r"\(.*?\)|.", cues)), outcome

    task = reading.task
    known = {q for problem in task.problems for q in task.rules_of(problem).questions}
    pools: dict[str, list[str]] = {pool: [] for pool in mapping.pools}
    for pool, questions in mapping.pools.items():
        for question in questions:
            if not (alike := sorted(own for own in known if parts(own) == parts(question))):
                raise InputError(f"the map's pools.{pool}: {unknown('question', question, known)}")
            pools[pool] += alike
    return pools
