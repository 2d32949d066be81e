"""Minimising many small functions at once, within the unit cube, by a multistart Newton's method.

Each function is that of one participant. Every call of the objective evaluates all their points
together, which is what makes a fit fast. A library's optimiser asks for one point at a time.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
lazy from scipy.stats import qmc

from ...environments import Floats, Ints

Objective = Callable[[Ints, Floats], Floats]  # Of some participants, at a point for each.

DIFFERENCE_STEP = 1e-4
# Multiples of the gradient's norm that are added to the curvatures, so a step is under 1/damping.
DAMPINGS = np.array([0.01, 0.2, 1, 5, 30])
TOLERANCE = 1e-4  # A smaller decrease ends a descent.
MOST_ITERATIONS = 50
DAMPING_GROWTH = 100  # The dampings are multiplied by this after steps that all failed.
MOST_FAILED_STEPS = 3  # In a row, after which a descent ends.
SAME_MINIMUM = 0.01  # Local minima whose values are this close count as equal.
MOST_WAVES = 16  # Of starts.
PATIENCE = 3  # After so many waves in a row without a lower minimum, the search ends.
START_SEPARATION = 0.3  # Starts should differ by this much in some coordinate.
MERGING_DISTANCE = 0.05  # Descents this close in every coordinate would reach the same minimum.


def minimise(
    objective: Objective, participant_count: int, dimensions: int, starts: int | None
) -> tuple[Floats, Floats]:
    """Each participant's lowest point, and the objective's value there.

    A wave evaluates some points of a Halton sequence, and descends from the best of them. By
    default the first has two starts for each dimension, and at least three. If they end at
    different values there are several local minima, and further waves follow until PATIENCE of them
    in a row have found none lower.
    """
    searching = np.arange(participant_count)
    if dimensions == 0:
        no_points = np.empty((participant_count, 0))
        return no_points, objective(searching, no_points)

    starts = starts or max(3, 2 * dimensions)
    halton = halton_sequence(dimensions)
    best_points = np.full((participant_count, dimensions), 0.5)
    best_values = np.full(participant_count, np.inf)
    waves_left = np.zeros(participant_count, int)
    for wave in range(MOST_WAVES):
        halton_points = halton.random(_points_to_screen(dimensions, starts))
        screened = _points_of_wave(wave, halton_points, best_points[searching])
        wave_starts = dimensions + 1 if wave else starts
        points, values = _descend_from_best(objective, searching, screened, wave_starts)

        lowest = np.arange(len(searching)), values.argmin(1)
        wave_points = points[lowest]
        wave_values = values[lowest]
        if wave:
            is_new_minimum = wave_values < best_values[searching] - SAME_MINIMUM
            waves_left[searching] = np.where(is_new_minimum, PATIENCE, waves_left[searching] - 1)
        else:
            is_multimodal = (values > wave_values[:, None] + SAME_MINIMUM).any(1)
            waves_left[searching] = PATIENCE * is_multimodal
        improved = wave_values < best_values[searching]
        best_points[searching[improved]] = wave_points[improved]
        best_values[searching[improved]] = wave_values[improved]
        searching = np.flatnonzero(waves_left)
        if not len(searching):
            break
    return best_points, best_values


def two_local_minima(
    objective: Objective,
    participant_count: int,
    dimensions: int,
    starts: int | None,
    difference_step: float = DIFFERENCE_STEP,
) -> Floats:
    """Each participant's lowest point after one wave, and then the lowest that is far from it.

    The shape is (participants, 2, dimensions). If no descent ends far away, the two are close.
    """
    if dimensions == 0:
        return np.empty((participant_count, 2, 0))
    starts = max(starts or dimensions + 1, 3)
    participants = np.arange(participant_count)
    halton_points = halton_sequence(dimensions).random(_points_to_screen(dimensions, starts))
    screened = np.tile(halton_points, (participant_count, 1, 1))
    points, values = _descend_from_best(objective, participants, screened, starts, difference_step)
    return np.asarray(points[participants[:, None], _best_separated(points, values, 2)])


def halton_sequence(dimensions: int) -> qmc.QMCEngine:
    """A fixed sequence that covers the unit cube evenly, without its first point, a corner."""
    return qmc.Halton(dimensions, scramble=False).fast_forward(1)


def gradient_and_hessian(
    objective: Objective, participants: Ints, points: Floats, step: float = DIFFERENCE_STEP
) -> tuple[Floats, Floats]:
    """Finite differences at each point. They are all 0 if any value near it is not finite."""
    dimensions = points.shape[1]
    unit = np.eye(dimensions)
    pairs = list(combinations(range(dimensions), 2))
    stencil = np.vstack([np.zeros(dimensions), unit, -unit, *(unit[i] + unit[j] for i, j in pairs)])
    values = _evaluate(objective, participants, points[:, None] + step * stencil)
    values = np.where(np.isfinite(values).all(1, keepdims=True), values, 0)
    centre, up, down, both_up = np.split(values, [1, 1 + dimensions, 1 + 2 * dimensions], 1)
    hessian = ((up + down - 2 * centre) / step**2)[:, :, None] * unit
    for pair, (i, j) in enumerate(pairs):
        mixed = (both_up[:, pair] - up[:, i] - up[:, j] + centre[:, 0]) / step**2
        hessian[:, i, j] = hessian[:, j, i] = mixed
    return (up - down) / (2 * step), hessian


def _points_to_screen(dimensions: int, starts: int) -> int:
    return max(24 * dimensions, 8 * starts)


def _points_of_wave(wave: int, halton_points: Floats, best_points: Floats) -> Floats:
    """The points from which a wave's starts are chosen, as (participants, points, dimensions)."""
    count, dimensions = halton_points.shape
    if wave:
        halton_points = (1.4 * halton_points - 0.2).clip(0, 1)  # Many optima lie on a bound.
    points = np.tile(halton_points, (len(best_points), 1, 1))
    if wave % 2 == 0:
        return points
    # Every other wave keeps about half of the best point's coordinates, but never all of them.
    is_from_best = np.random.default_rng(wave).random(halton_points.shape) < 0.5
    is_from_best[np.arange(count), np.arange(count) % dimensions] = False
    return np.where(is_from_best, best_points[:, None], points)


def _descend_from_best(
    objective: Objective,
    participants: Ints,
    screened: Floats,
    starts: int,
    difference_step: float = DIFFERENCE_STEP,
) -> tuple[Floats, Floats]:
    """The local minima, and their values, that are reached from the best of some points."""
    values = _evaluate(objective, participants, screened)
    chosen = np.arange(len(participants))[:, None], _best_separated(screened, values, starts)
    return _descend(objective, participants, screened[chosen], values[chosen], difference_step)


def _descend(
    objective: Objective,
    participants: Ints,
    start_points: Floats,
    start_values: Floats,
    difference_step: float,
) -> tuple[Floats, Floats]:
    """Damped Newton descents from (participants, starts, dimensions): their ends and values.

    A descent that comes close to a lower one is merged into it, and is given that one's end.
    """
    starts = start_values.shape[1]
    descents = np.arange(start_values.size)
    descent_participants = participants.repeat(starts)
    points = start_points.reshape(len(descents), -1)
    values = start_values.flatten()
    is_active = np.isfinite(values)
    damping_factors = np.ones(len(descents))
    merged_into = descents
    for _ in range(MOST_ITERATIONS):
        active = np.flatnonzero(is_active)
        if not len(active):
            break
        active_participants = descent_participants[active]
        trial_points = _newton_points(
            objective, active_participants, points[active], damping_factors[active], difference_step
        )
        trial_values = _evaluate(objective, active_participants, trial_points)
        lowest = np.arange(len(active)), trial_values.argmin(1)
        decrease = values[active] - trial_values[lowest]
        improved = decrease > 0
        points[active[improved]] = trial_points[lowest][improved]
        values[active[improved]] = trial_values[lowest][improved]

        # No decrease at all may only mean that every step was too long.
        damping_factors[active] = np.where(improved, 1, DAMPING_GROWTH * damping_factors[active])
        has_tries_left = damping_factors[active] < DAMPING_GROWTH**MOST_FAILED_STEPS
        tries_shorter_steps = (decrease <= 0) & has_tries_left
        is_active[active] = (decrease > TOLERANCE) | tries_shorter_steps

        neighbours = _lowest_neighbours(
            points.reshape(start_points.shape), values.reshape(start_values.shape)
        )
        merged_into = np.where(is_active, neighbours, merged_into)
        is_active &= merged_into == descents
    for _ in range(starts):  # Each chain of mergers is followed to its end.
        merged_into = merged_into[merged_into]
    end_points = points[merged_into].reshape(start_points.shape)
    return end_points, values[merged_into].reshape(start_values.shape)


def _best_separated(points: Floats, values: Floats, count: int) -> Ints:
    """The indices of each participant's lowest points, preferring those far from a chosen one."""
    ranks = values.argsort(1, kind="stable").argsort(1)
    rank_penalty = values.shape[1]  # It puts a point behind all that have had fewer penalties.
    rows = np.arange(len(values))
    chosen = []
    for _ in range(count):
        best = ranks.argmin(1)
        chosen.append(best)
        is_near = abs(points - points[rows, None, best]).max(-1) < START_SEPARATION
        ranks += rank_penalty * is_near
        ranks[rows, best] += rank_penalty * (count + 1)
    return np.column_stack(chosen)


def _evaluate(objective: Objective, participants: Ints, points: Floats) -> Floats:
    """The objective at points of shape (participants, points, dimensions)."""
    values = objective(participants.repeat(points.shape[1]), points.reshape(-1, points.shape[2]))
    return values.reshape(points.shape[:2])


def _newton_points(
    objective: Objective,
    participants: Ints,
    points: Floats,
    damping_factors: Floats,
    difference_step: float,
) -> Floats:
    """Where a Newton step from each point leads, for each of the DAMPINGS.

    The Hessian's eigenvalues are replaced by their absolute values, so that every step is downhill.
    """
    # The finite differences must stay within the bounds, beyond which a model may be undefined.
    inner_points = points.clip(2 * difference_step, 1 - 2 * difference_step)
    gradient, hessian = gradient_and_hessian(objective, participants, inner_points, difference_step)

    # A parameter that is pressed against a bound stays there.
    can_move = ~((points <= 0) & (gradient > 0) | (points >= 1) & (gradient < 0))
    gradient = gradient * can_move
    curvatures, axes = np.linalg.eigh(hessian * can_move[:, :, None] * can_move[:, None, :])
    gradient_on_axes = np.einsum("sij,si->sj", axes, gradient)
    dampings = np.linalg.norm(gradient, axis=1)[:, None] * DAMPINGS * damping_factors[:, None]
    damped_curvatures = abs(curvatures)[:, None] + dampings[:, :, None] + 1e-9
    steps = np.einsum("sij,skj->ski", axes, gradient_on_axes[:, None] / damped_curvatures)
    origins = np.where(can_move, inner_points, points)[:, None]
    return np.asarray(np.clip(origins - steps, 0, 1))


def _lowest_neighbours(points: Floats, values: Floats) -> Ints:
    """For each descent, the flat index of the lowest that is close to it, which may be itself."""
    is_close = abs(points[:, :, None] - points[:, None]).max(-1) < MERGING_DISTANCE
    lowest = np.where(is_close, values[:, None], np.inf).argmin(-1)
    return np.asarray(lowest + values.shape[1] * np.arange(len(values))[:, None]).ravel()
