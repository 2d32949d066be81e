"""Studies in which everyone has the same parameters, whose values nobody knows.

Such people tell the analyst less than people who differ, since each repeats the others' luck. A
study's evidence for a rival is the likelihood of all its subjects together, averaged over points of
that rival's prior. The point at which the study really is does not count among them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import softmax

from ...environments import Floats, Ints
from ..fitting.importance import log_mean
from .separation import MOST_SUBJECTS, named, of_the_true_rival

SIZES = np.unique([*range(1, 13), *np.geomspace(13, MOST_SUBJECTS, 36).round().astype(int)])
CERTAIN = 0.99


class Studies(Protocol):
    points: int
    most_subjects: int  # In a larger study, the luck of the simulated subjects would show.

    def log_likelihoods(self, truths: Ints, count: int, generator: np.random.Generator) -> Floats:
        """(true rival, study, rival, point), of `count` more subjects at each study's point."""


@dataclass(frozen=True)
class SharedEvidence:
    sizes: Ints
    logs: Floats  # (sizes, true rival, study, rival)

    def only(self, rivals: list[int]) -> SharedEvidence:
        return SharedEvidence(self.sizes, self.logs[:, rivals][..., rivals])

    def accuracy_by_size(self) -> Floats:
        """For studies of 1, 2, … subjects, as far as they were simulated."""
        accuracy = [_accuracy(logs) for logs in self.logs]
        return np.interp(np.arange(1, self.sizes[-1] + 1), self.sizes, accuracy)


class ResampledSubjects:
    """Subjects at one point, drawn by importance resampling from subjects of the whole prior."""

    def __init__(self, by_point: Floats) -> None:
        """`by_point` has log likelihoods as (true rival, subject, rival, point)."""
        _, self._count, _, self.points = by_point.shape
        self.most_subjects = self._count // 4
        self._logs = (by_point - by_point.max((2, 3), keepdims=True)).clip(-1e4)
        self._cumulative = []
        for rival, logs in enumerate(self._logs):
            weights = softmax(logs[:, rival].astype(float), 1).T + 1e-300
            shares = weights.cumsum(1) / weights.sum(1, keepdims=True)
            # Point k's shares run from k to k + 1, so that one search serves all the points.
            self._cumulative.append((shares + np.arange(self.points)[:, None]).ravel())

    def log_likelihoods(self, truths: Ints, count: int, generator: np.random.Generator) -> Floats:
        sums = np.zeros((len(self._logs), len(truths), *self._logs.shape[2:]), np.float32)
        for total, logs, cumulative in zip(sums, self._logs, self._cumulative, strict=True):
            for _ in range(count):
                found = cumulative.searchsorted(truths + generator.random(len(truths)))
                total += logs[found % self._count]
        return sums


def shared_evidence(
    arms: Mapping[str | None, Studies], count: int
) -> dict[str | None, SharedEvidence]:
    """Of `count` studies for each rival, by arm. The key None is for all the arms together."""
    points = min(studies.points for studies in arms.values())
    most = min(studies.most_subjects for studies in arms.values())
    truths = np.arange(count) % points
    is_truth = (truths[:, None] == np.arange(points))[:, None]
    generator = np.random.default_rng(0)
    sums: dict[str | None, Floats] = {}
    found: dict[str | None, list[Floats]] = {arm: [] for arm in [*arms, None]}
    reached = 0
    for size in SIZES[max(most, 1) >= SIZES]:
        for arm, studies in arms.items():
            more = studies.log_likelihoods(truths, size - reached, generator)[..., :points]
            sums[arm] = sums.get(arm, 0) + np.where(is_truth, -np.inf, more)
        reached = size
        tables = sums | {None: np.sum(list(sums.values()), 0)}
        unsettled = [
            arm for arm, logs in found.items() if not logs or _accuracy(logs[-1]) < CERTAIN
        ]
        for arm in unsettled:
            found[arm].append(log_mean(tables[arm]))
        if not unsettled:
            break
    return {arm: SharedEvidence(SIZES[: len(logs)], np.array(logs)) for arm, logs in found.items()}


def _accuracy(logs: Floats) -> float:
    return float(of_the_true_rival(named(logs)).mean())
