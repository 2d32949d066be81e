"""How strongly each simulated subject's data favour each rival.

A subject's evidence under a rival is the mean of its likelihoods at points from that rival's prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from ...agents.capabilities import ConditionsOnReport
from ...environments import Array, Bools, Floats, InputError, Ints, Rules
from ...environments.responses import Rating, Response
from ...environments.support.parameters import Params
from ...environments.support.protocols import provides
from ...scenarios.execution.runner import simulate
from ...scenarios.spec.cells import changed
from ...scenarios.spec.plan import plan
from ...scenarios.spec.role_spec import RoleSpec
from ...scenarios.spec.scenario import Scenario
from ...scenarios.storage.run import Run
from ..fitting.candidates import Candidate, Target
from ..fitting.histories import Histories
from ..fitting.importance import log_mean
from ..fitting.likelihood import Likelihood
from ..fitting.recovery import answers_logged
from .priors import drawn_names, fresh_subjects, joined_params, sobol_points
from .shared_trials import Answers, answers, cost_on

IMPOSSIBLE = -1e6  # The log of no chance at all, so that sums stay finite.
BLOCK = 2**20  # Likelihoods to hold at once.
COPIES = 8  # In the particle filter of a model with hidden states.
KEPT_POINTS = 256  # At which some subjects' likelihoods are kept,
KEPT_NUMBERS = 2**24  # up to this many numbers in all.
Rivals = dict[str, RoleSpec]


@dataclass(frozen=True)
class Evidence:
    """Logs, as (true rival, subject, rival). Subjects in one `cluster` share their luck.

    `high` has each subject's own parameters among its rival's points, which flatters that rival.
    """

    low: Floats
    high: Floats
    cluster: Ints
    by_point: Floats | None = None  # Some log likelihoods: (true rival, subject, rival, point).

    def __add__(self, other: Evidence) -> Evidence:
        """Of pairs of subjects of one kind, one from each."""
        count = min(len(self.cluster), len(other.cluster))
        low, high = (getattr(self, end)[:, :count] + getattr(other, end)[:, :count] for end in ENDS)
        return Evidence(low, high, self.cluster[:count])


ENDS = "low", "high"


def shares_trials(scenario: Scenario, rivals: Rivals) -> bool:
    """Whether what a subject sees and believes is the same whatever it does and says."""
    reports = any(provides(spec.learner, ConditionsOnReport) for spec in rivals.values())
    habits = any(spec.has_habits_or_scale for spec in rivals.values())
    return not (scenario.task.offers_choice or reports or habits)


def cost_of_a_subject(scenario: Scenario, rivals: Rivals) -> float:
    """In units of about a tenth of a microsecond, judged by the numbers that the models hold."""
    task = scenario.task
    costs = (
        cost_on(task, problem, spec, sobol_points(spec, 1, 0))
        for spec, problem in product(rivals.values(), task.problems)
    )
    return sum((cost.trials + 1) * (1 + cost.learner_bytes / 400) for cost in costs)


def on_shared_trials(
    scenario: Scenario, rivals: Rivals, points: int, subjects: int, orders: int, prior_seed: int
) -> Evidence:
    """Each point makes its predictions once for an order, and they serve for all its subjects."""
    scenario = scenario.model_copy(update={"log": answers_logged(scenario, rivals.values())})
    each, seed, specs = max(subjects // orders, 1), scenario.seed, list(rivals.values())
    params = [
        joined_params(
            sobol_points(spec, points, prior_seed), fresh_subjects(spec, orders * each, seed, name)
        )
        for name, spec in rivals.items()
    ]
    drawn = points + np.arange(orders * each).reshape(orders, each)
    members, problems = np.hstack([np.tile(np.arange(points), (orders, 1)), drawn]), []
    for problem in scenario.task.problems:
        made = [
            answers(scenario, s, own, problem, members)
            for s, own in zip(specs, params, strict=True)
        ]
        problems.append((scenario.task.rules_of(problem), _in_common(made)))
    if not any(len(made[0].keys) for _, made in problems):
        raise InputError("groups: there is no question that every one of these rivals answers")

    means = np.empty((len(specs), each, orders, len(specs)))
    own_logs, step = np.zeros(means.shape[:3]), max(BLOCK // points // len(specs), 1)
    kept_points = min(points, KEPT_POINTS)
    kept = min(each, max(KEPT_NUMBERS // (orders * len(specs) ** 2 * kept_points), 1))
    by_point = np.empty((len(specs), kept, orders, len(specs), kept_points), np.float32)
    for order, rival, start in product(range(orders), range(len(specs)), range(0, each, step)):
        rows = np.arange(points + start, points + min(start + step, each))
        logs: Any = 0.0
        for rules, made in problems:
            asked = np.flatnonzero(made[0].keys[:, 0] == order)
            said = [own.responses[asked, rows[0] : rows[-1] + 1].astype(float) for own in made]
            score = _Scorer(specs[rival], params[rival], rules, made[rival].reported[asked])
            logs = logs + score.at_points(points, np.concatenate(said, 1))
            own_logs[rival, rows - points, order] += score.at_own(
                rows, members[order, rows], said[rival]
            )
        means[:, rows - points, order, rival] = _log_evidence(logs).reshape(len(specs), -1)
        table = np.fmax(logs, IMPOSSIBLE).reshape(len(specs), len(rows), points)
        by_point[:, start : start + step, order, rival] = table[
            :, : max(kept - start, 0), :kept_points
        ]
    cluster = np.tile(np.arange(orders), each) if orders > 1 else np.arange(each)
    shape = len(specs), len(cluster)
    found = _bounded(
        scenario, rivals, means.reshape(*shape, -1), own_logs.reshape(shape), points, cluster
    )
    return replace(found, by_point=by_point.reshape(len(specs), -1, len(specs), kept_points))


def by_replay(
    scenario: Scenario, rivals: Rivals, points: int, subjects: int, prior_seed: int
) -> Evidence:
    """Each subject's own log is scored at every point, as in a fit."""
    run = simulated(scenario, subjects, answers_logged(scenario, rivals.values()))
    target: Target = "both" if scenario.task.offers_choice else "judgements"
    means = np.empty((len(rivals), subjects, len(rivals)))
    own_logs, who = np.empty(means.shape[:2]), np.arange(subjects)
    by_point = np.empty((*means.shape, points), np.float32)
    for true, condition in enumerate(run.conditions):
        histories = Histories.read(condition)
        for rival, (name, spec) in enumerate(rivals.items()):
            count = points if drawn_names(spec) else 1
            prior = _drawn(spec, sobol_points(spec, count, prior_seed))
            bounds = {
                key: (float(values.min()), float(values.max())) for key, values in prior.items()
            }
            likelihood = Likelihood(Candidate(name, spec, bounds, target, {}), histories)
            cases = {key: np.tile(values, subjects) for key, values in prior.items()}
            logs = likelihood(who.repeat(count), cases, copies=COPIES)
            means[true, :, rival] = _log_evidence(logs.reshape(subjects, count))
            by_point[true, :, rival] = np.fmax(logs, IMPOSSIBLE).reshape(subjects, count)
            if rival == true:
                draws = plan(run_scenario(scenario, subjects))[true].draws(who + 1, spec.role)
                own_logs[true] = likelihood(who, _drawn(spec, spec.draw(draws)), copies=COPIES)
    return replace(_bounded(scenario, rivals, means, own_logs, points, who), by_point=by_point)


def run_scenario(scenario: Scenario, subjects: int, log: str | None = None) -> Scenario:
    """With so many subjects in every group and arm."""
    sizes = {f'groups."{name}".subjects': subjects for name in scenario.groups}
    return changed(scenario, sizes | {"log": log or scenario.log})


def simulated(scenario: Scenario, subjects: int, log: str, workers: int | None = 1) -> Run:
    return simulate(run_scenario(scenario, subjects, log), workers=workers)


def identical(scenario: Scenario, rivals: Rivals) -> Bools:
    """(rivals, rivals): which have the same models, parameters and timing."""
    groups = [
        (spec.describe(), scenario.groups[name].model_dump(exclude={"model", "params", "subjects"}))
        for name, spec in rivals.items()
    ]
    return np.array([[a == b for a in groups] for b in groups])


def _bounded(
    scenario: Scenario, rivals: Rivals, means: Floats, own: Floats, points: int, cluster: Ints
) -> Evidence:
    with np.errstate(divide="ignore"):
        others = np.einsum("rsr->rs", means) + np.log1p(-1 / points)
    with_own = np.logaddexp(others, np.fmax(own, IMPOSSIBLE) - np.log(points))
    high = np.where(identical(scenario, rivals)[:, None], with_own[..., None], means)
    return Evidence(means, high, cluster)


def _log_evidence(log_likelihoods: Floats) -> Floats:
    return log_mean(np.fmax(log_likelihoods, IMPOSSIBLE))


def _drawn(spec: RoleSpec, params: Params) -> dict[str, Floats]:
    paths = {name: name.partition(".") for name in drawn_names(spec)}
    return {
        name: params[table][entry] if entry else params[table]
        for name, (table, _, entry) in paths.items()
    }


def _in_common(made: Sequence[Answers]) -> list[Answers]:
    """Only the answers that every subject of every rival gives."""
    sizes = np.max([own.keys.max(0, initial=0) for own in made], 0) + 1
    codes = [np.ravel_multi_index(tuple(own.keys.T), sizes) for own in made]
    defined = (c[~np.isnan(own.reported).any((1, 2))] for c, own in zip(codes, made, strict=True))
    common = reduce(np.intersect1d, defined)
    if all(len(own) == len(common) for own in codes):
        return list(made)
    kept = (np.isin(own, common) for own in codes)
    return [
        replace(own, keys=own.keys[k], reported=own.reported[k], responses=own.responses[k])
        for own, k in zip(made, kept, strict=True)
    ]


@dataclass(frozen=True)
class _Scorer:
    """Log likelihoods of what was `said`, which like `values` is (answers, subjects, questions)."""

    spec: RoleSpec
    params: Params
    rules: Rules
    values: Floats

    def at_own(self, rows: Ints, members: Ints, said: Array) -> Floats:
        """Each subject's, by its own row of the values. `members` are their rows of `params`."""
        size = said.shape[2]
        values, each = self.values[:, rows].reshape(-1, size), np.tile(members, len(said))
        return np.asarray(
            self._logs(each, values, said.reshape(-1, size)).reshape(-1, len(rows)).sum(0)
        )

    def at_points(self, points: int, said: Array) -> Floats:
        """(subjects, points), by the first rows of the values."""
        rows, response = np.arange(points), self._response(np.arange(points))
        if isinstance(response, Rating) and response.is_scored_as_usual():
            return response.log_likelihoods(self.values[:, :points, 0].T, said[..., 0].T)
        logs = np.zeros((said.shape[1], points))
        for values, responses in zip(self.values[:, :points], said, strict=True):
            distinct, which = np.unique(responses, axis=0, return_inverse=True)
            each = np.tile(rows, len(distinct))
            table = self._logs(each, values[each], distinct.repeat(points, 0))
            logs += table.reshape(-1, points)[which]
        return logs

    def _response(self, rows: Ints) -> Response:
        return self.spec.response(self.params, self.rules).take(rows)

    def _logs(self, rows: Ints, values: Floats, responses: Floats) -> Floats:
        if not len(rows):
            return np.zeros(0)
        with np.errstate(divide="ignore"):
            return self._response(rows).log_likelihood(values, responses)
