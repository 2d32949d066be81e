"""Reading a run of format 1 as one of format 2. Its folder is never changed.

Format 1 gave answers no `time`, `answer_order` or `truth`. All three follow from the rest of it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ...environments import TIE, Draws, Task
from ...environments.abilities import (
    TRUE_VALUE,
    ExtraColumns,
    extra_columns_of,
    pauses_after,
    steps_after,
)
from ...environments.aliens import Aliens
from ...environments.catalogue import task_type
from ...environments.conditioning import Conditioning
from ...environments.responses import Discrete
from .manifest import HUMAN, ConditionRecord, Manifest, parts_by_condition
from .schema import WHO, Tables, rows_of, schema
from .stores import MemoryStore, Store

EPISODE = ["subject", "role", "problem"]
WHEN = [*EPISODE, "trial"]
NEW_IN_FORMAT_2 = ("time", "answer_order", "truth")  # Columns of the judgements.


def migrated(manifest: Manifest, store: Store) -> tuple[Manifest, Store]:
    """A run's manifest and tables as the present format has them."""
    if manifest["format"] > 1:
        return manifest, store
    conditions = [
        _Condition(store, manifest["scenario"], record, parts)
        for record, parts in zip(manifest["conditions"], parts_by_condition(manifest), strict=True)
    ]
    shared = {*WHO, "model", *conditions[0].record["cell"]}
    names = store.scan("subjects", range(1)).collect_schema()
    new_manifest = manifest.copy()
    new_manifest["columns"] = format_1_columns([name for name in names if name not in shared])
    if any(_has_true_values(condition.task) for condition in conditions):
        new_manifest["columns"]["judgements"] = {TRUE_VALUE: "number"}
    new_manifest["conditions"] = [condition.new_record for condition in conditions]
    return new_manifest, _Format1Store(conditions)


def migrated_tables(
    scenario: Mapping[str, Any], records: Sequence[ConditionRecord], tables: Tables
) -> tuple[list[ConditionRecord], Tables]:
    """Whole tables of format 1, such as an export has, and their conditions, as in format 2."""
    conditions = []
    for record in records:
        store = MemoryStore([rows_of(record, tables)])
        conditions.append(_Condition(store, scenario, record, range(1)))
    new_tables = {}
    for name in tables:
        scans = [condition.scan(name, range(1)) for condition in conditions]
        new_tables[name] = pl.concat(scans).collect()
    return [condition.new_record for condition in conditions], new_tables


def format_1_columns(names: Sequence[str]) -> ExtraColumns:
    """Only the subjects table had extra columns: parameters, and people's ids."""
    return {"subjects": {name: "text" if name == "participant" else "number" for name in names}}


@dataclass(frozen=True)
class _Condition:
    """One condition of a run of format 1, which works out the columns that format 2 added."""

    store: Store
    scenario: Mapping[str, Any]
    record: ConditionRecord
    parts: range

    @cached_property
    def task(self) -> Task:
        return task_type(self._task_table).model_validate(self._task_table)

    @property
    def _task_table(self) -> dict[str, Any]:
        """In format 1, a space in a cue's name became an underscore."""
        task = dict(self.record["task"])
        if task["kind"] == "conditioning":
            task["designs"] = {
                name: [_with_underscores(phase) for phase in phases]
                for name, phases in task["designs"].items()
            }
        return task

    @property
    def new_record(self) -> ConditionRecord:
        return {**self.record, "task": self._task_table, "problems": list(self.task.problems)}

    @property
    def human_roles(self) -> list[str]:
        return [role for role, record in self.record["roles"].items() if record["model"] == HUMAN]

    def scan(self, table: str, parts: range) -> pl.LazyFrame:
        if table == "judgements":
            return self._judgements(parts)
        rows = self.store.scan(table, parts)
        if table == "events":
            return self._with_pauses(rows, "time", pl.col("trial") - 1)
        if table == "problems":
            return self._with_pauses(rows, "seconds", pl.col("trials"))
        return rows

    def _judgements(self, parts: range) -> pl.LazyFrame:
        rows = self.store.scan("judgements", parts)
        rows = rows.join(self._answer_times(parts), WHEN, "left", maintain_order="left")
        if len(self._pauses):
            still_to_come = self._pauses_still_to_come(parts)
            rows = rows.with_columns(pl.col("time") - still_to_come)
        sizes = {
            problem: self.task.response.questions_per_response(self.task.rules_of(problem))
            for problem in self.task.problems
        }
        size = pl.col("problem").replace_strict(sizes, return_dtype=pl.Int64)
        rows = rows.with_columns(answer_order=pl.int_range(pl.len()).over(EPISODE) // size + 1)
        if isinstance(self.task, Aliens):
            structures = self.store.scan("problems", parts).select(*EPISODE, "structure")
            rows = rows.join(structures, EPISODE, "left", maintain_order="left").with_columns(
                truth=pl.col("question").replace_strict(self.task.edges) == pl.col("structure")
            )
        elif issubclass(self.task.response, Discrete):
            rows = rows.with_columns(truth=pl.col("response") == pl.col("correct"))
        columns = schema("judgements", self.task, {}, self.record["cell"])
        rows = rows.select(pl.selectors.by_name(*columns))
        return self._with_true_values(rows, parts) if _has_true_values(self.task) else rows

    def _with_true_values(self, rows: pl.LazyFrame, parts: range) -> pl.LazyFrame:
        """Format 1 kept only a world's last weights, so an earlier answer has no true value."""
        assert isinstance(self.task, Conditioning)
        cues_of_questions = [
            (problem, question, rules.cues.index(stimulus.cue))
            for problem, rules in self.task.rules.items()
            for question, compound in zip(rules.questions, rules.compounds[1:], strict=True)
            for stimulus in compound
        ]
        compounds = pl.LazyFrame(cues_of_questions, ["problem", "question", "cue"], orient="row")
        weight_lists = self.scan("problems", parts).select(
            *EPISODE, "seconds", weight=pl.col("structure").str.extract_all(r">US:\S+")
        )
        weights = weight_lists.with_columns(cue=pl.int_ranges(pl.col("weight").list.len()))
        weights = weights.explode("weight", "cue").join(compounds, ["problem", "cue"])
        total = pl.col("weight").str.strip_prefix(">US:").cast(pl.Float64).sum()
        last_values = weights.group_by(*EPISODE, "question", "seconds").agg(total)
        rows = rows.join(last_values, [*EPISODE, "question"], "left", maintain_order="left")
        true_value = pl.when(pl.col("time") > pl.col("seconds") - TIE).then("weight")
        return rows.with_columns(true_value.alias(TRUE_VALUE)).drop("weight", "seconds")

    def _answer_times(self, parts: range) -> pl.LazyFrame:
        """When each subject was ready to go on after each trial, with any pauses behind it."""
        events = self.scan("events", parts)
        problems = self.scan("problems", parts)
        starts = events.filter(event="outcome")
        times = [
            starts.select(*EPISODE, pl.col("trial") - 1, "time"),
            events.filter(event="wait").select(*WHEN, "time"),
            problems.select(*EPISODE, trial="trials", time="seconds"),
        ]
        if not isinstance(self.task, Conditioning):  # People answer as soon as they see a trial.
            human_starts = starts.filter(pl.col("role").is_in(self.human_roles))
            times.append(human_starts.select(*WHEN, pl.col("time") + self.task.trial_seconds))
        return pl.concat(times).group_by(WHEN).agg(pl.min("time"))

    @cached_property
    def _pauses(self) -> list[tuple[str, int]]:
        """Each design that has a pause, with the trial that it follows."""
        designs = self.task.parsed if isinstance(self.task, Conditioning) else {}
        pauses = (
            (problem, end)
            for problem, design in designs.items()
            for phase, end in zip(design.phases, design.ends, strict=True)
            if phase.pause
        )
        return list(dict.fromkeys(pauses))

    def _pauses_still_to_come(self, parts: range) -> pl.Series:
        """For each answer, the seconds of pause between it and the next trial.

        The order of probes is drawn again from the run's seed, to find which came before a pause.
        """
        rows = self.store.scan("judgements", parts).select(WHEN).collect()
        # Each row's place among those of its subject and trial.
        places = rows.select(pl.int_range(pl.len()).over(WHEN)).to_series().to_numpy()
        seconds = np.zeros(len(rows))
        for problem, trial in self._pauses:
            matching = np.flatnonzero((rows["problem"] == problem) & (rows["trial"] == trial))
            if not len(matching):
                continue
            subjects, subject_indices = np.unique(
                rows["subject"].to_numpy()[matching], return_inverse=True
            )
            draws = Draws(subjects, self.scenario.get("seed", 0), self.record["group"], problem)
            apparatus = self.task.apparatus(problem, draws)
            steps = steps_after(apparatus, trial)
            asked_so_far = np.zeros(len(subjects), int)
            if self.scenario["log"] == "beliefs" and not self.human_roles:
                # Whatever is not probed is asked first.
                probes = [step for step in steps if isinstance(step, np.ndarray)]
                asked_so_far += len(apparatus.rules.questions) - np.sum(np.any(probes, 0), -1)
            for step in steps:
                if isinstance(step, np.ndarray):
                    asked_so_far += step.sum(1)
                else:
                    precedes_pause = places[matching] < asked_so_far[subject_indices]
                    seconds[matching] += step * precedes_pause
        return pl.Series(seconds)

    def _with_pauses(self, rows: pl.LazyFrame, column: str, trials_done: pl.Expr) -> pl.LazyFrame:
        """People's times, where their file had no clock, left out the pauses of the design."""
        if not (self._pauses and self.human_roles and self._has_no_clock):
            return rows
        for problem, trial in self._pauses:
            seconds = sum(pauses_after(self.task.apparatus(problem, Draws(np.ones(1, int))), trial))
            later = (pl.col("problem") == problem) & (trials_done >= trial)
            rows = rows.with_columns(pl.col(column) + seconds * later)
        return rows

    @cached_property
    def _has_no_clock(self) -> bool:
        regular = pl.col("time") == (pl.col("trial") - 1) * self.task.trial_seconds
        return bool(self.store.scan("events", self.parts).select(regular.all()).collect().item())


@dataclass(frozen=True)
class _Format1Store:
    conditions: list[_Condition]

    def scan(self, table: str, parts: range) -> pl.LazyFrame:
        scans = []
        for condition in self.conditions:
            start = max(parts.start, condition.parts.start)
            stop = min(parts.stop, condition.parts.stop)
            if start < stop:
                scans.append(condition.scan(table, range(start, stop)))
        return pl.concat(scans)


def _with_underscores(phase: str) -> str:
    """A phase in which each name in brackets has underscores for its spaces."""
    return re.sub(r"(?<=\()[^()]*", lambda cue: "_".join(cue[0].split()), phase)


def _has_true_values(task: Task) -> bool:
    return TRUE_VALUE in extra_columns_of(task).get("judgements", ())
