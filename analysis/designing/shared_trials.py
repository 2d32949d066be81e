"""Taking many subjects through the very same trials, and keeping their answers as arrays.

An order is one draw of all that the apparatus leaves to chance: the sequence and the outcomes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...environments import Apparatus, Array, Bools, Draws, Floats, Ints, Task, Trial
from ...environments.abilities import pauses_after, steps_after
from ...environments.support.parameters import Params, take_params
from ...scenarios.engine.cohort import Cohort
from ...scenarios.engine.randomness import Randomness, randomness
from ...scenarios.engine.record import Record
from ...scenarios.engine.roles import lead
from ...scenarios.engine.session import Session, Times
from ...scenarios.spec.cost import COHORT_CLOCKS, SubjectCost, cohort_size, subject_cost
from ...scenarios.spec.role_spec import RoleSpec, with_true_rates
from ...scenarios.spec.scenario import Scenario

MOST_ROWS = 8192  # In one session.


@dataclass(frozen=True)
class Answers:
    """Those of one problem. The arrays are (answers, subjects, questions in an answer)."""

    keys: Ints  # For each answer: its order, the trials seen, a count since then, and its item.
    values: Floats
    reported: Floats  # The values on the scale of the responses.
    responses: Array
    failed: Bools  # (orders, subjects)


def answers(
    scenario: Scenario,
    spec: RoleSpec,
    params: Params,
    problem: str,
    subjects: Ints,
    *,
    may_fail: bool = False,
) -> Answers:
    """What is said in each of some orders, in a task that offers no choice.

    `subjects` is (orders, subjects), and gives the row of `params` that each has.
    """
    orders, count = subjects.shape
    most = COHORT_CLOCKS if scenario.timing.individual else MOST_ROWS
    rows = cohort_size(cost_on(scenario.task, problem, spec, params).learner_bytes, most)
    size, found = max(1, int(rows) // orders), []
    for start in range(0, count, size):
        some = np.arange(start, min(start + size, count))
        apparatus = _Shared(scenario.task, problem, scenario.seed, orders, len(some))
        own = with_true_rates(take_params(params, subjects[:, some].ravel()), apparatus.true_rates)
        numbers = np.add.outer(np.arange(orders), some * orders).ravel()
        draws = Draws(numbers, scenario.seed, "design", problem, role="passive")
        session = Session(spec, apparatus.rules, own, draws, apparatus.trials)
        session.learner.failed = np.zeros(len(draws), bool) if may_fail else None
        record = _Gathered(session, orders)
        with np.errstate(all="ignore"):
            for _ in lead(Cohort(scenario, session, apparatus, record)):
                pass
        found.append(record.answers())
    keys, *arrays = zip(*(vars(own).values() for own in found), strict=True)
    return Answers(keys[0], *(np.concatenate(own, 1) for own in arrays))


def cost_on(task: Task, problem: str, spec: RoleSpec, params: Params) -> SubjectCost:
    draws = Draws(np.zeros(1, int))
    return subject_cost(task, problem, spec, params, draws, draws)


def order_draws(orders: int, seed: int, problem: str) -> Draws:
    return Draws(np.arange(orders), seed, "orders", problem)


def orders_differ(task: Task) -> bool:
    """Whether the apparatus leaves anything to chance, as far as some dozens of tries show."""
    for problem in task.problems:
        draws = Draws(np.arange(48))
        apparatus = task.apparatus(problem, draws)
        for draws.trial in range(apparatus.trials + 1):
            shown = [
                step for step in steps_after(apparatus, draws.trial) if isinstance(step, np.ndarray)
            ]
            if draws.trial:
                shown += vars(apparatus.run(np.zeros(len(draws), int), draws)).values()
            if any((array != array[0]).any() for array in shown):
                return True
    return False


def learns_by_chance(task: Task, problems: Sequence[str], spec: RoleSpec, params: Params) -> bool:
    """Whether two subjects with the same parameters and trials could end with different values."""

    def go_through_trials(draws: Draws) -> None:
        for problem in problems:
            apparatus = _Shared(task, problem, 0, 1, len(draws))
            first = with_true_rates(take_params(params, draws.subjects), apparatus.true_rates)
            session = Session(spec, apparatus.rules, first, draws, apparatus.trials)
            session.learner.failed = np.zeros(len(draws), bool)
            draws.trial = 0
            for number in range(1, apparatus.trials + 1):
                session.begin_trial()
                session.observe(apparatus.run(session.choose(), draws))
                session.sync_clock(number * task.trial_seconds)
            session.values()

    with np.errstate(all="ignore"):
        return randomness(spec, np.arange(2), go_through_trials) is not Randomness.NONE


class _Shared(Apparatus):
    """A few orders of a problem, each of which is shown to `size` rows together."""

    def __init__(self, task: Task, problem: str, seed: int, orders: int, size: int) -> None:
        self._draws = order_draws(orders, seed, problem)
        self._inner = inner = task.apparatus(problem, self._draws)
        self._rows = np.arange(orders).repeat(size)
        self.rules, self.trials, self.probes = inner.rules, inner.trials, inner.probes
        self.true_rates = {name: rate[self._rows] for name, rate in inner.true_rates.items()}
        if inner.truth is not None:
            self.truth = self._for_each_row(inner.truth)

    def _for_each_row(self, by_question: Array) -> Array:
        shape = len(self._draws), len(self.rules.questions)
        return np.broadcast_to(by_question, shape).take(self._rows, 0)

    def run(self, choice: Ints, draws: Draws) -> Trial:
        self._draws.trial = draws.trial
        return self._inner.run(choice[: len(self._draws)], self._draws).take(self._rows)

    def after(self, trial: int) -> Iterator[float | Bools]:
        for step in steps_after(self._inner, trial):
            yield self._for_each_row(step) if isinstance(step, np.ndarray) else step

    def pauses_after(self, trial: int) -> list[float]:
        return pauses_after(self._inner, trial)


class _Gathered(Record):
    """Keeps the answers, and nothing else."""

    def __init__(self, session: Session, orders: int) -> None:
        super().__init__(session.rules, session.spec.response.questions_per_response(session.rules))
        self._session, self._orders, self._found = session, orders, list[tuple[Array, ...]]()
        self._trial = self._count = 0

    def judgement(
        self, draws: Draws, rows: Any, time: Times, asked: Bools | None, **columns: Array
    ) -> None:
        self._count = self._count + 1 if draws.trial == self._trial else 1
        self._trial, each = draws.trial, len(draws) // self._orders
        given = np.ones_like(columns["value"], bool) if asked is None else asked
        order, item = np.nonzero(given[::each, :: self._size])
        keys = np.column_stack(np.broadcast_arrays(order, self._trial, self._count, item))
        arrays = columns["value"], self._session.as_reported(columns["value"]), columns["response"]
        shape = self._orders, each, -1, self._size
        self._found.append((keys, *(own.reshape(shape)[order, :, item] for own in arrays)))

    def problem(self, *_: Any, **__: Any) -> None:
        pass

    outcome = event = state = problem

    def answers(self) -> Answers:
        failed = self._session.learner.failed
        failed = np.zeros(len(self._session), bool) if failed is None else failed
        keys, *arrays = (np.concatenate(own) for own in zip(*self._found, strict=True))
        return Answers(keys, arrays[0], arrays[1], arrays[2], failed.reshape(self._orders, -1))
