"""How well one design separates a scenario's groups, by whichever method suits it."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...environments import Floats, InputError
from ...environments.responses import Rating
from ...scenarios.engine.model_errors import report_model_errors
from ...scenarios.spec.cells import cells
from ...scenarios.spec.role_spec import role_specs
from ...scenarios.spec.scenario import Scenario
from ...scenarios.storage.manifest import ARM
from ...scenarios.storage.run import Run
from . import separation
from .evidence import (
    Evidence,
    Rivals,
    by_replay,
    cost_of_a_subject,
    identical,
    on_shared_trials,
    shares_trials,
    simulated,
)
from .priors import drawn_names
from .role_scores import SetsSharingValues, advantages, difference_in, evidence_of_sets, role_scores
from .shared_trials import orders_differ
from .shared_values import ResampledSubjects, SharedEvidence, Studies, shared_evidence

CLOSE = 0.01  # Bounds on the accuracy that are this far apart need no more points.
FEWEST_SHARED = 64  # Points, for studies in which everyone is at one of them.
COUNTS = ("subjects", "if_varied", "if_shared")
WORK = 3e7  # For one try, in the units of `cost_of_a_subject`.


@dataclass(frozen=True)
class Effort:
    """The most of each that an assessment uses. Costly models get fewer."""

    subjects: int  # Of each rival, on shared trials.
    points: int
    orders: int
    replayed: int  # Subjects of each rival, where each has trials of its own.
    yoked_sets: int
    most_points: int
    studies: int  # Of each rival, in which everyone shares one value of each parameter.


THOROUGH = Effort(16_384, 256, 64, 1000, 2000, 4096, 1024)
QUICK = Effort(512, 256, 4, 64, 200, 256, 0)


@dataclass(frozen=True)
class ArmEvidence:
    evidence: Evidence
    studies: Studies | None = None  # None if every parameter is known, or they are not wanted.
    shared: SharedEvidence | None = None  # What those studies show.
    scores: Floats | None = None  # Of the members of yoked sets,
    advantages: Floats | None = None  # of their leaders,
    run: Run | None = None  # and their run.

    def only(self, rivals: list[int]) -> ArmEvidence:
        shared = self.shared.only(rivals) if self.shared else None
        return ArmEvidence(separation.only(self.evidence, rivals), shared=shared)

    def accuracy_by_size(self) -> dict[str, Floats]:
        """For 1, 2, … subjects, if people differ and if they share their parameters."""
        varied = separation.accuracy_by_size(self.evidence)
        if self.shared is None:
            return {"if_varied": varied}
        # One subject is the same either way, and the first figure rests on more of them.
        return {
            "if_varied": varied,
            "if_shared": np.r_[varied[0], self.shared.accuracy_by_size()[1:]],
        }

    def subjects_needed(self) -> dict[str, int | None]:
        """In each of those cases, and as `subjects` the number that is enough in both."""
        curves = self.accuracy_by_size()
        needs = {case: separation.subjects_needed(curve) for case, curve in curves.items()}
        known = [count for count in needs.values() if count is not None]
        enough = {"subjects": max(known) if len(known) == len(needs) else None}
        return enough | needs if self.shared else enough


def rivals_of(scenario: Scenario) -> Rivals:
    """Each group's first role."""
    folders = [scenario.folder, Path.cwd()]
    return {
        name: role_specs(f"groups.{name}", group, scenario.task, folders)[0]
        for name, group in scenario.groups.items()
    }


def is_yoked(scenario: Scenario) -> bool:
    return any(len(group.roles or ()) > 1 for group in scenario.groups.values())


def check_rivals(scenario: Scenario) -> None:
    if len(scenario.groups) < 2:
        raise InputError("groups: a design tells rivals apart, so it needs two or more groups")
    if scenario.sweep:
        raise InputError("sweep: `design` takes one cell; list those values under [search.values]")
    for cell in cells(scenario):
        first = next(iter(cell.scenario.groups.values()))
        for name, spec in rivals_of(cell.scenario).items():
            group = cell.scenario.groups[name]
            if group.follows:
                raise InputError(f"groups.{name}.follows: each rival needs leaders of its own")
            if is_yoked(scenario) and set(group.roles or ()) != set(first.roles or ()):
                raise InputError(f"groups.{name}.roles: every rival must have the same roles")
            if issubclass(spec.response, Rating) and spec.values["response_noise"] == 0:
                raise InputError(
                    f"groups.{name}.params.response_noise: ratings with no noise would tell any "
                    "two rivals apart; give the noise that you expect of people, such as 0.2"
                )


def assess(
    scenario: Scenario, effort: Effort, workers: int | None = 1
) -> dict[str | None, ArmEvidence]:
    """By arm. The key None is for the whole study, with one subject or yoked set in each arm."""
    arms: dict[str | None, ArmEvidence] = {}
    for number, cell in enumerate(cells(scenario)):
        # Each arm has subjects of its own, but all have the same points of the priors.
        seed = (cell.scenario.seed + 1000 * number) % 2**63
        variant = cell.scenario.model_copy(update={"seed": seed})
        arms[cell.labels.get(ARM)] = _arm(variant, effort, scenario.seed, workers)
    studies = {name: arm.studies for name, arm in arms.items() if arm.studies}
    shared = shared_evidence(studies, effort.studies) if studies else {}
    if None not in arms:
        arms[None] = _together(list(arms.values()))
    return {name: replace(arm, studies=None, shared=shared.get(name)) for name, arm in arms.items()}


def summaries(arms: dict[str | None, ArmEvidence]) -> pl.DataFrame:
    """A row for each arm. For yoked sets there are no bounds, so the limits are Monte Carlo's."""
    rows = []
    for name, arm in arms.items():
        row = {ARM: name, **separation.summary(arm.evidence)}
        if arm.scores is not None:
            margin = 1.96 * row["error"]
            row |= {"low": row["accuracy"] - margin, "high": min(row["accuracy"] + margin, 1)}
        error = row.pop("error")
        rows.append({**row, **arm.subjects_needed(), "error": error})
    return _table(rows)


def pairs(scenario: Scenario, arms: dict[str | None, ArmEvidence]) -> pl.DataFrame:
    """The accuracy and the subjects needed for each two rivals alone, with how they `differ`."""
    names = list(scenario.groups)
    same = identical(scenario, rivals_of(scenario))
    rows = []
    for name, arm in arms.items():
        for a, b in combinations(range(len(names)), 2):
            two = arm.only([a, b])
            found = separation.summary(two.evidence)
            needs = two.subjects_needed()
            at_chance = found["low"] < 0.5 + 3 * found["error"]
            enough = needs.get("if_varied", needs["subjects"]) is not None and not at_chance
            differ = "not at all" if same[a, b] and not scenario.arms else _differ(arm, a, b)
            if differ is None:
                clearly = "clearly" if arm.scores is None else "only in spread"
                differ = clearly if enough else "too little"
            subjects = None if differ in ("not at all", "too little") else needs["subjects"]
            row = {ARM: name, "rival": names[a], "other": names[b], "accuracy": found["accuracy"]}
            rows.append(row | {"subjects": subjects, "differ": differ})
    return _table(rows)


def _differ(arm: ArmEvidence, a: int, b: int) -> str | None:
    """How the mean scores of two rivals' yoked sets differ, if they do."""
    if arm.scores is None or arm.advantages is None:
        return None
    how = difference_in(*arm.advantages[[a, b]])
    if how:
        return {"kind": "in kind", "size": "only in size"}[how]
    return "only in level" if difference_in(*arm.scores[[a, b]]) else None


def _table(rows: list[dict[str, Any]]) -> pl.DataFrame:
    table = pl.DataFrame(rows, schema_overrides={ARM: pl.String})
    return table.cast({pl.selectors.by_name(COUNTS, require_all=False): pl.Int64})


def _together(arms: list[ArmEvidence]) -> ArmEvidence:
    """The evidence from one subject or yoked set in each arm."""
    evidence = reduce(add, (arm.evidence for arm in arms))
    scores = [arm.scores for arm in arms if arm.scores is not None]
    if not scores:
        return ArmEvidence(evidence)
    gaps = np.concatenate([advantages(values) for values in scores], 2)
    return ArmEvidence(evidence, scores=np.concatenate(scores, 2), advantages=gaps)


def _arm(scenario: Scenario, effort: Effort, prior_seed: int, workers: int | None) -> ArmEvidence:
    rivals = rivals_of(scenario)
    may_share = effort.studies > 0 and _has_distributions(scenario)
    if is_yoked(scenario):
        run = simulated(scenario, effort.yoked_sets, "judgements", workers)
        scores = role_scores(run)
        alike = identical(scenario, rivals).argmax(1)
        return ArmEvidence(
            evidence_of_sets(scores, alike),
            SetsSharingValues(run, scores, alike, prior_seed) if may_share else None,
            scores=scores,
            advantages=advantages(scores),
            run=run,
        )
    with report_model_errors([code for spec in rivals.values() for code in spec.own_code]):
        evidence = _with_enough_points(scenario, rivals, effort, prior_seed)
    assert evidence.by_point is not None
    studies = ResampledSubjects(evidence.by_point) if may_share else None
    return ArmEvidence(replace(evidence, by_point=None), studies)


def _has_distributions(scenario: Scenario) -> bool:
    folders = [scenario.folder, Path.cwd()]
    return any(
        drawn_names(spec)
        for name, group in scenario.groups.items()
        for spec in role_specs(f"groups.{name}", group, scenario.task, folders)
    )


def _with_enough_points(
    scenario: Scenario, rivals: Rivals, effort: Effort, prior_seed: int
) -> Evidence:
    """Evidence from more and more points, until its bounds are close or it becomes too costly."""
    rows = WORK / cost_of_a_subject(scenario, rivals)
    if shares_trials(scenario, rivals):
        subjects = int(np.clip(rows / 2, min(effort.subjects, 512), effort.subjects))
        orders = int(np.clip(rows / 2 / effort.points, 4, effort.orders))
        orders = orders if orders_differ(scenario.task) else 1
        points = effort.points
        most = min(effort.most_points, 4 * rows / orders)

        def evidence(points: int) -> Evidence:
            return on_shared_trials(scenario, rivals, points, subjects, orders, prior_seed)
    else:
        rows /= len(rivals)
        subjects = int(np.clip(rows / 16, min(effort.replayed, 200), effort.replayed))
        uncertain = any(map(drawn_names, rivals.values()))
        points = FEWEST_SHARED if uncertain and effort.studies else 16
        most = min(effort.most_points // 16, max(8 * rows / subjects, 64)) if uncertain else points

        def evidence(points: int) -> Evidence:
            return by_replay(scenario, rivals, points, subjects, prior_seed)

    found = evidence(points)
    while np.ptp(separation.bounds(found)) > CLOSE and 4 * points <= most:
        points *= 4
        found = evidence(points)
    return found
