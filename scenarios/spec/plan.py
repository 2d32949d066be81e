"""From a scenario to its conditions, each checked and cut into parts of work."""

import json
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import product
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json, to_jsonable_python

from ...environments import Draws, InputError, Parameter, tasks
from ...environments.abilities import ColumnType, ExtraColumns, SkipsProblems, extra_columns_of
from ...environments.support.errors import UnsuitedError, at
from ...environments.support.protocols import has
from ..engine.model_errors import report_model_errors
from ..storage.fingerprint import digest, versions
from ..storage.manifest import (
    ARM,
    FORMAT,
    HUMAN,
    ConditionRecord,
    Manifest,
    RoleRecord,
    with_task_facts,
)
from ..storage.schema import merged_columns
from .cells import cells, place
from .contrasts import Contrasts
from .cost import COHORT_CLOCKS, COHORT_SUBJECTS, SubjectCost, cohort_size, subject_cost
from .follows import Leaders, leaders
from .people import placeholder_group
from .role_spec import RoleSpec, role_specs
from .scenario import Scenario, Timing
from .task_checks import check_declarations, check_measure_name

# Sizes depend on the scenario alone, so that every machine cuts a run into the same parts.
COHORT_TRIALS = 2_000_000
PART_ROWS = 1_000_000
PART_TRIALS = 8_000_000
PART_WORK = 10**10  # About ten seconds, so that progress shows and little is lost to a crash.
ROW_WORK = 300  # Of logging one row.
MAX_SET_ROWS = 10_000_000  # A yoked set's log is made in memory, in about 100 bytes a row.


@dataclass(frozen=True)
class Condition:
    """One group in one arm, and in one cell of the sweep."""

    scenario: Scenario  # With the cell's values in place.
    cell: Mapping[str, Any]  # The arm, and the value in each swept key's column.
    group: str
    subjects: int
    role_specs: list[RoleSpec]
    leaders: Leaders | None
    cohort: int = 1  # Yoked sets that are simulated together,
    part: int = 1  # and that are written together.
    trials: int = 1  # The most that one yoked set makes, over all its roles and problems.
    work: float = 0  # The bytes that one set's trials go through: roughly, its nanoseconds.
    skipped: Mapping[str, str] = field(default_factory=dict)  # Problems, each with the reason.
    most_trials: int = sys.maxsize  # On one problem. Only the contract check cuts one short.

    @property
    def problems(self) -> list[str]:
        return [name for name in self.scenario.task.problems if name not in self.skipped]

    @property
    def own_code(self) -> list[type]:
        """The classes that do not come with Epicycle."""
        task = self.scenario.task
        own: list[type] = [] if task.kind in tasks() else [type(task)]
        return own + [model for spec in self.role_specs for model in spec.own_code]

    def draws(self, subjects: Any, role: str, problem: str = "") -> Draws:
        """Role "" addresses what a yoked set shares, and problem "" what lasts through all."""
        if role and self.scenario.groups[self.group].twins:
            role = "autonomous"
        arm = [self.cell[ARM]] if ARM in self.cell else []  # A sweep's cells share their numbers.
        return Draws(subjects, self.scenario.seed, *arm, self.group, problem, role=role)

    def describe(self) -> ConditionRecord:
        roles: dict[str, RoleRecord] = {spec.role: spec.describe() for spec in self.role_specs}
        if self.scenario.groups[self.group].model == HUMAN:
            roles = {role: {"model": HUMAN, "policy": [], "params": {}} for role in roles}
        if self.leaders:
            roles = {self.leaders.role: self.leaders.description, **roles}
        record: ConditionRecord = {
            "cell": dict(self.cell),
            "group": self.group,
            "subjects": self.subjects,
            "parts": ceil(self.subjects / self.part),
            "task": self.scenario.task.model_dump(mode="json"),
            "problems": self.problems,
            "timing": self.scenario.timing.model_dump(),
            "roles": roles,
        }
        if self.leaders:
            record["follows"] = digest([self.leaders.identity, str(self.leaders.log.labels)])
        if self.skipped:
            record["skipped"] = dict(self.skipped)
        return with_task_facts(record, self.scenario.task)


@dataclass(frozen=True)
class Part:
    """A unit of work: some yoked sets of one condition, through every problem."""

    number: int
    condition: Condition
    subjects: range
    columns: ExtraColumns  # The same for a whole run.

    @property
    def trials(self) -> int:
        return len(self.subjects) * self.condition.trials


def plan(scenario: Scenario, *, people: bool = False) -> list[Condition]:
    """Every condition. Whatever can be refused before any work is refused here."""
    if people and scenario.sweep:
        raise InputError("sweep: a study has none; make an arm for each condition")
    check_declarations(scenario.task)
    conditions = []
    for cell in cells(scenario):
        with at(place(cell.labels)) if cell.labels else nullcontext():
            conditions += [
                _condition(cell.scenario, cell.labels, name, people) for name in scenario.groups
            ]
    if scenario.contrasts:
        _check_contrasts(scenario, conditions)
    return conditions


def _check_contrasts(scenario: Scenario, conditions: list[Condition]) -> None:
    records = [condition.describe() for condition in conditions]
    reader = Contrasts(records, [condition.scenario.task for condition in conditions])
    for name, contrast in scenario.contrasts.items():
        with at(f"contrasts.{name}"):
            check_measure_name(contrast.measure, scenario.task)
            reader.tests(name, contrast)


def parts(conditions: list[Condition]) -> list[Part]:
    spans = [
        (condition, range(first, min(first + condition.part, condition.subjects + 1)))
        for condition in conditions
        for first in range(1, condition.subjects + 1, condition.part)
    ]
    columns = extra_columns(conditions)
    return [Part(number, *span, columns) for number, span in enumerate(spans)]


def extra_columns(conditions: list[Condition]) -> ExtraColumns:
    """One for each parameter that the scenario sets, and those of any run that it follows."""
    parameters: dict[str, ColumnType] = {
        name: "number"
        for condition in conditions
        for spec in condition.role_specs
        for name, setting in spec.settings.items()
        if isinstance(setting, Parameter) and spec.values[name] != setting.default
    }
    followed = (condition.leaders.columns for condition in conditions if condition.leaders)
    of_tasks = (extra_columns_of(condition.scenario.task) for condition in conditions)
    return merged_columns({"subjects": parameters}, *of_tasks, *followed)


def _condition(scenario: Scenario, cell: dict[str, Any], name: str, people: bool) -> Condition:
    key = f"groups.{name}"
    group = placeholder_group(scenario, name, people=people)
    timing = group.timing or (scenario.timing if "timing" in scenario.model_fields_set else None)
    spec = role_specs(key, group, scenario.task, [scenario.folder, Path.cwd()])
    subjects, source = group.subjects or scenario.subjects, None
    if group.follows:
        with at(f"{key}.follows"):
            source = leaders(group.follows, scenario, timing, cell.get(ARM))
        timing = source.log.timing.model_copy(update=_own_timing(timing))
        subjects = group.subjects or source.subjects
        if subjects > source.subjects:
            raise InputError(f"{key}.subjects: the run has only {source.subjects} leaders")
    scenario = scenario.model_copy(update={"timing": timing or scenario.timing})
    condition = Condition(scenario, cell, name, subjects, spec, source)
    with at(key), report_model_errors(condition.own_code):
        return _sized(replace(condition, skipped=_unsuited(condition)))


def _unsuited(condition: Condition) -> dict[str, str]:
    """The problems that the group will skip, if the task lets it."""
    reasons: dict[str, str] = {}
    task = condition.scenario.task
    if not (has(task, SkipsProblems) and task.skips_unsuited):
        return reasons
    for problem in condition.problems:
        try:
            _sized(
                replace(condition, skipped=dict.fromkeys(set(condition.problems) - {problem}, ""))
            )
        except UnsuitedError as error:
            reasons[problem] = str(error).partition(". ")[0]
    return reasons


def _own_timing(timing: Timing | None) -> dict[str, bool]:
    """New partners keep their leaders' timing, but may watch a recording or not."""
    return {"recorded": timing.recorded} if timing and "recorded" in timing.model_fields_set else {}


def _costs(condition: Condition) -> list[SubjectCost]:
    """Those of one yoked set: one for each role on each problem."""
    task = condition.scenario.task
    first = np.ones(1, int)
    costs = []
    for problem, spec in product(condition.problems, condition.role_specs):
        set_up = condition.draws(first, "", problem)
        draws = condition.draws(first, spec.role, problem)
        costs.append(subject_cost(task, problem, spec, spec.draw(draws), set_up, draws))
    return costs


def _sized(condition: Condition) -> Condition:
    """With the sizes of its cohorts and parts."""
    scenario = condition.scenario
    costs = _costs(condition)
    trials = sum(cost.trials for cost in costs)
    rows = 1
    work = 1.0
    for cost in costs:
        each_trial = int(scenario.log != "judgements")
        if scenario.log == "beliefs":
            each_trial += cost.belief_rows
        rows += cost.trials * each_trial + cost.answer_rows + 1
        work += cost.trials * (cost.bytes + cost.choice_work + ROW_WORK * each_trial)
    if rows > MAX_SET_ROWS:
        advice = ', or set log = "events"' if scenario.log == "beliefs" else ""
        raise InputError(
            f"the log of one yoked set would have {rows:,} rows, and the limit is "
            f"{MAX_SET_ROWS:,}; make the task smaller{advice}"
        )
    largest = max([1.0, *(cost.bytes for cost in costs)])
    longest = max([1, *(cost.trials for cost in costs)])
    most = COHORT_CLOCKS if scenario.timing.individual else COHORT_SUBJECTS
    cohort = cohort_size(largest, min(most, max(COHORT_TRIALS // longest, 1)))
    # Half the rows will do, unless that leaves so few subjects that Python's steps take the time.
    logged = max(PART_ROWS // 2 // rows, min(PART_ROWS // rows, 64))
    most = max(1, min(logged, PART_TRIALS // max(trials, 1), max(16 * cohort, 64)))
    most = max(1, min(most, int(PART_WORK // work)))
    part = ceil(condition.subjects / ceil(condition.subjects / most))
    cohort = ceil(part / ceil(part / cohort))
    return replace(condition, cohort=cohort, part=part, trials=max(trials, 1), work=work)


def manifest_of(scenario: Scenario, conditions: list[Condition]) -> Manifest:
    """A run's manifest, before any of it is done."""
    resolved = scenario.model_dump(mode="json", exclude_none=True, fallback=_by_name)
    records = [condition.describe() for condition in conditions]
    return {
        "program": "epicycle",
        "format": FORMAT,
        "complete": False,
        "scenario": to_jsonable_python(resolved, inf_nan_mode="strings"),
        "conditions": json.loads(to_json(records, inf_nan_mode="strings")),
        "columns": extra_columns(conditions),
        "versions": versions(),
        "code": "",
    }


def _by_name(value: object) -> str:
    return f"{value.__module__}:{value.__qualname__}" if isinstance(value, type) else repr(value)
