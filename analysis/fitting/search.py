"""Minimising many small functions at once, within the unit cube.

Every call of the objective evaluates all the cases' points together, which is what makes a fit
fast. A library's optimiser asks for one point of one case at a time.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from ...environments import Bools, Floats, Ints

Objective = Callable[[Ints, Floats], Floats]  # Of some cases, at a point for each.

STEP = 1e-4  # Of the finite differences.
DAMPINGS = np.array([0.01, 0.2, 1, 5, 30])  # Times the slope, so that a step is under 1/damping.
TOLERANCE = 1e-4  # A smaller gain ends the search.
MOST_ROUNDS = 50


def minimise(
    objective: Objective, cases: int, size: int, starts: int | None
) -> tuple[Floats, Floats]:
    """Each case's best point and value: Newton's method, from the best of a spread of points.

    By default there are two starts for each dimension, and at least three.
    """
    if size == 0:
        return np.empty((cases, 0)), objective(np.arange(cases), np.empty((cases, 0)))
    from scipy.stats import qmc

    starts = starts or max(3, 2 * size)
    spread = qmc.Halton(size, scramble=False).random(1 + max(24 * size, 8 * starts))[1:]
    values = _at(objective, np.arange(cases), np.broadcast_to(spread, (cases, *spread.shape)))
    best = _best_apart(spread, values, starts)
    case = np.arange(cases).repeat(starts)
    points, value = spread[best.ravel()], np.take_along_axis(values, best, 1).ravel()

    going, caution = np.isfinite(value), np.ones(len(value))
    for _ in range(MOST_ROUNDS):
        if not len(rows := np.flatnonzero(going)):
            break
        tried = _newton_points(objective, case[rows], points[rows], caution[rows])
        found = _at(objective, case[rows], tried)
        pick = np.arange(len(rows)), found.argmin(1)
        gain = value[rows] - found[pick]
        points[rows[gain > 0]], value[rows[gain > 0]] = tried[pick][gain > 0], found[pick][gain > 0]
        # No gain at all may only mean that every step was too long.
        caution[rows] *= np.where(gain <= 0, 100, 1)
        caution[rows[gain > 0]] = 1
        tiny = abs(tried - points[rows, None]).max((1, 2)) < 1e-7
        going[rows] = (gain > TOLERANCE) | ((gain <= 0) & (caution[rows] < 1e5) & ~tiny)
        going &= ~_overtaken(points.reshape(cases, starts, size), value.reshape(cases, starts))
    winner = np.arange(cases) * starts + value.reshape(cases, starts).argmin(1)
    return points[winner], value[winner]


def _best_apart(points: Floats, values: Floats, count: int) -> Ints:
    """Each case's best points, preferring those that are not next to a better one."""
    near = abs(points[:, None] - points).max(-1) < 0.3
    ranks, chosen = values.argsort(1, kind="stable").argsort(1), []
    for _ in range(count):
        chosen.append(best := ranks.argmin(1))
        ranks += len(points) * (near[best] + count * np.eye(len(points), dtype=int)[best])
    return np.column_stack(chosen)


def _at(objective: Objective, cases: Ints, points: Floats) -> Floats:
    """The objective at several points for each case."""
    flat = objective(cases.repeat(points.shape[1]), points.reshape(-1, points.shape[2]))
    return flat.reshape(points.shape[:2])


def _newton_points(objective: Objective, cases: Ints, points: Floats, caution: Floats) -> Floats:
    """Points to try: the steps to the bottom of a local quadratic, more and less damped."""
    size = points.shape[1]
    unit, pairs = np.eye(size), list(combinations(range(size), 2))
    stencil = np.vstack([np.zeros(size), unit, -unit, *(unit[i] + unit[j] for i, j in pairs)])
    centre = points.clip(2 * STEP, 1 - 2 * STEP)
    values = _at(objective, cases, centre[:, None] + STEP * stencil)
    values = np.where(np.isfinite(values).all(1, keepdims=True), values, 0)
    here, up, down, both = np.split(values, [1, 1 + size, 1 + 2 * size], 1)
    curvature = ((up + down - 2 * here) / STEP**2)[:, :, None] * unit
    for k, (i, j) in enumerate(pairs):
        mixed = (both[:, k] - up[:, i] - up[:, j] + here[:, 0]) / STEP**2
        curvature[:, i, j] = curvature[:, j, i] = mixed
    slope = (up - down) / (2 * STEP)

    # A parameter that is pressed against a bound stays there.
    loose = ~((points <= 0) & (slope > 0) | (points >= 1) & (slope < 0))
    slope = slope * loose
    scales, axes = np.linalg.eigh(curvature * loose[:, :, None] * loose[:, None, :])
    along = np.einsum("sij,si->sj", axes, slope)
    damping = np.linalg.norm(slope, axis=1)[:, None] * DAMPINGS * caution[:, None]
    steps = along[:, None] / (abs(scales)[:, None] + damping[:, :, None] + 1e-9)
    start = np.where(loose, centre, points)[:, None]
    return np.asarray(np.clip(start - np.einsum("sij,skj->ski", axes, steps), 0, 1))


def _overtaken(points: Floats, values: Floats) -> Bools:
    """Starts that have come close to a better one of the same case, and would only follow it."""
    close = abs(points[:, :, None] - points[:, None]).max(-1) < 0.05
    ranks = values.argsort(1, kind="stable").argsort(1)
    return np.asarray((close & (ranks[:, None] < ranks[:, :, None])).any(-1).ravel())
