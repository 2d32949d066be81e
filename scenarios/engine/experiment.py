"""Running one part of a scenario: its cohorts through every problem, and the tables that result."""

from collections import defaultdict, deque
from collections.abc import Mapping

import numpy as np
import polars as pl

from ...agents.catalogue import label
from ...environments import Apparatus, Ints
from ...environments.abilities import restored
from ...environments.precedent import Precedent
from ...environments.support.parameters import Params, take_params
from ..spec.plan import Condition, Part
from ..spec.role_spec import with_true_rates
from ..storage.schema import Tables, assemble
from .cohort import Cohort
from .model_errors import report_model_errors
from .procedure import PROCEDURES
from .record import Record
from .recorded_leaders import RecordedLeaders
from .roles import follow, lead
from .session import Session


def simulate_part(part: Part) -> Tables:
    """The tables of one part."""
    condition, subjects = part.condition, np.array(part.subjects)
    scenario, task = condition.scenario, condition.scenario.task
    recorded = RecordedLeaders(condition.leaders, part.subjects) if condition.leaders else None
    frames: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for table, frame in (recorded.tables(scenario.log) if recorded else {}).items():
        frames[table].append(frame)

    params: dict[str, Params] = {}
    for spec in condition.role_specs:
        params[spec.role] = drawn = spec.draw(condition.draws(subjects, spec.role))
        numbers = {name: value for name, value in drawn.items() if isinstance(value, np.ndarray)}
        logged = {name: numbers[name] for name in part.columns["subjects"] if name in numbers}
        frame = pl.DataFrame({"subject": subjects, **logged})
        frames["subjects"].append(_with_text(frame, role=spec.role, model=label(spec.learner)))

    precedents = _Precedents(part.subjects)
    for order, problem in enumerate(condition.problems, 1):
        met, orders = (
            recorded.met(problem) if recorded else (subjects, np.full(len(subjects), order))
        )
        if not len(met):
            continue
        records: dict[str, Record] = {}
        with report_model_errors(condition.own_code):
            for start in range(0, len(met), condition.cohort):
                cohort = met[start : start + condition.cohort]
                theirs = {
                    role: take_params(own, cohort - subjects[0]) for role, own in params.items()
                }
                _run_cohort(condition, problem, cohort, theirs, records, recorded, precedents)
            for role, record in records.items():
                tables = record.tables()
                tables["problems"].hstack([pl.Series("order", orders)], in_place=True)
                for table, frame in tables.items():
                    frames[table].append(_with_text(frame, role=role, problem=problem))
    return assemble(frames, {**condition.cell, "group": condition.group}, task, part.columns)


def _run_cohort(
    condition: Condition,
    problem: str,
    subjects: Ints,
    params: Mapping[str, Params],
    records: dict[str, Record],
    recorded: RecordedLeaders | None,
    precedents: _Precedents,
) -> None:
    """Some yoked sets on one problem. Influence runs one way, so the leaders can go first."""
    scenario, task = condition.scenario, condition.scenario.task

    def set_up() -> Apparatus:
        if recorded:
            return restored(task, recorded.problems(problem, subjects))
        return task.apparatus(problem, condition.draws(subjects, "", problem))

    leaders_apparatus = set_up()
    rules = leaders_apparatus.rules
    if recorded:
        turns = recorded.turns(problem, subjects, leaders_apparatus, scenario)
    for spec in condition.role_specs:
        # An apparatus may change as it runs, and a follower's must start as its leader's did.
        apparatus = set_up() if spec.role == "follower" else leaders_apparatus
        role_params = with_true_rates(params[spec.role], apparatus.true_rates)
        draws = condition.draws(subjects, spec.role, problem)
        session = Session(spec, rules, role_params, draws, apparatus.max_trials)
        precedents.hand_to(session)
        if spec.role not in records:
            records[spec.role] = Record(rules, task.response.questions_per_response(rules))
        cohort = Cohort(scenario, session, apparatus, records[spec.role])
        if not PROCEDURES[spec.role].chooses:
            follow(cohort, turns, PROCEDURES[spec.role])
        elif len(params) > 1:
            turns = list(lead(cohort, condition.most_trials))
        else:
            deque(lead(cohort, condition.most_trials), maxlen=0)  # Nobody needs the turns.
        precedents.keep_from(session)


class _Precedents:
    """Carries each subject's habits of answering from one problem to the next."""

    def __init__(self, subjects: range) -> None:
        self._subjects = subjects
        self._by_role: dict[str, Precedent] = {}

    def hand_to(self, session: Session) -> None:
        response = session.response
        if not (response.spans_problems and response.has_habits):
            return
        if session.spec.role not in self._by_role:
            blank = response.blank_answer(session.rules)
            self._by_role[session.spec.role] = Precedent.at_start(blank, len(self._subjects))
        response.precedent = self._by_role[session.spec.role].take(self._rows(session))

    def keep_from(self, session: Session) -> None:
        kept = self._by_role.get(session.spec.role)
        if kept:
            kept.last[self._rows(session)] = session.response.precedent.last
            kept.number[self._rows(session)] = session.response.precedent.number

    def _rows(self, session: Session) -> Ints:
        return session.draws.subjects - self._subjects.start


def _with_text(frame: pl.DataFrame, **texts: str) -> pl.DataFrame:
    """A frame with further columns, each of which has one text throughout."""
    columns = (
        pl.Series(name, [text]).new_from_index(0, len(frame)) for name, text in texts.items()
    )
    return frame.hstack(list(columns))
