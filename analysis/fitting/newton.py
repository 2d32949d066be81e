"""Maximising many small functions whose derivatives are known, each within its own bounds.

It is Newton's method with Levenberg-Marquardt damping. A parameter on a bound stays there for as
long as the gradient presses it outward, and one whose bounds are equal is fixed.
"""

from collections.abc import Callable

import numpy as np

from ...environments import Bools, Floats, Ints
from ...environments.support.arrays import kernel

# Of some cases, at a point for each: the values, the gradients and the Hessians. Only the lower
# half of a Hessian is read.
Derivatives = Callable[[Ints, Floats], tuple[Floats, Floats, Floats]]

TOLERANCE = 1e-9  # A smaller expected rise ends the search.
MOST_STEPS = 60
FIRST_DAMPING = 0.01
LEAST_DAMPING = 1e-11  # It keeps a step finite where two parameters do the same thing.


def maximise(
    derivatives: Derivatives, start: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """Each case's best point and its value. The arrays are (cases, parameters)."""
    points = start.clip(low, high)
    values, gradients, hessians = derivatives(np.arange(len(points)), points)
    damping = np.zeros(len(points))
    cases = np.flatnonzero(np.isfinite(values))
    for _ in range(MOST_STEPS):
        trial_points, rises = _damped_steps(cases, points, gradients, hessians, damping, low, high)
        cases = cases[rises > TOLERANCE]
        if not len(cases):
            break
        trial_points = trial_points[rises > TOLERANCE]
        new_values, new_gradients, new_hessians = derivatives(cases, trial_points)
        improved = new_values > values[cases]
        moved = cases[improved]
        points[moved] = trial_points[improved]
        values[moved] = new_values[improved]
        gradients[moved] = new_gradients[improved]
        hessians[moved] = new_hessians[improved]
        more_damping = np.maximum(10 * damping[cases], FIRST_DAMPING)
        damping[cases] = np.where(improved, damping[cases] / 30, more_damping)
    return points, values


@kernel
def _damped_steps(
    cases: Ints,
    points: Floats,
    gradients: Floats,
    hessians: Floats,
    damping: Floats,
    low: Floats,
    high: Floats,
) -> tuple[Floats, Floats]:
    """Where some cases' damped steps lead, and the rise that each would make without bounds."""
    size = points.shape[1]
    trial_points = np.empty((len(cases), size))
    rises = np.zeros(len(cases))
    can_move = np.empty(size, np.bool_)
    factor = np.empty((size, size))
    step = np.empty(size)
    for row, case in enumerate(cases):
        for i in range(size):
            can_rise = points[case, i] < high[case, i] and gradients[case, i] >= 0
            can_fall = points[case, i] > low[case, i] and gradients[case, i] <= 0
            can_move[i] = (can_rise or can_fall) and hessians[case, i, i] != 0
        case_damping = max(damping[case], LEAST_DAMPING)
        for _ in range(size):
            while case_damping < 1e30 and not _cholesky(
                hessians[case], can_move, case_damping, factor
            ):
                case_damping = max(10 * case_damping, FIRST_DAMPING)
            _cholesky_solve(factor, gradients[case], can_move, step)
            if not _hold_blocked(points[case], step, low[case], high[case], can_move):
                break
        for i in range(size):
            rises[row] += step[i] * gradients[case, i] / 2
            trial_points[row, i] = min(max(points[case, i] + step[i], low[case, i]), high[case, i])
    return trial_points, rises


@kernel
def _hold_blocked(point: Floats, step: Floats, low: Floats, high: Floats, can_move: Bools) -> bool:
    """Hold any parameter that a step would take straight out of its bounds. Says if any was."""
    any_blocked = False
    for i in range(len(point)):
        if (step[i] < 0 and point[i] <= low[i]) or (step[i] > 0 and point[i] >= high[i]):
            can_move[i] = False
            any_blocked = True
    return any_blocked


@kernel
def _cholesky(hessian: Floats, can_move: Bools, damping: float, factor: Floats) -> bool:
    """Cholesky's factor of minus the damped Hessian. It fails where the function is not concave."""
    for i in range(len(can_move)):
        for j in range(i + 1):
            entry = -hessian[i, j] if can_move[i] and can_move[j] else 1.0 * (i == j)
            if i == j:
                entry += damping * abs(entry)
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if i == j and not entry > 0:
                return False
            factor[i, j] = np.sqrt(entry) if i == j else entry / factor[j, j]
    return True


@kernel
def _cholesky_solve(factor: Floats, gradient: Floats, can_move: Bools, step: Floats) -> None:
    """Fill `step` with Newton's step, by forward and then backward substitution."""
    size = len(step)
    for i in range(size):
        step[i] = gradient[i] if can_move[i] else 0.0
        for k in range(i):
            step[i] -= factor[i, k] * step[k]
        step[i] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            step[i] -= factor[k, i] * step[k]
        step[i] /= factor[i, i]
