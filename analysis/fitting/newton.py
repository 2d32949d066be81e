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

TOLERANCE = 1e-9  # A smaller expected gain ends the search.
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
        tried, gains = _steps(cases, points, gradients, hessians, damping, low, high)
        cases = cases[gains > TOLERANCE]
        if not len(cases):
            break
        tried = tried[gains > TOLERANCE]
        new_values, new_gradients, new_hessians = derivatives(cases, tried)
        better = new_values > values[cases]
        moved = cases[better]
        points[moved] = tried[better]
        values[moved] = new_values[better]
        gradients[moved] = new_gradients[better]
        hessians[moved] = new_hessians[better]
        raised = np.maximum(10 * damping[cases], FIRST_DAMPING)
        damping[cases] = np.where(better, damping[cases] / 30, raised)
    return points, values


@kernel
def _steps(
    cases: Ints,
    points: Floats,
    gradients: Floats,
    hessians: Floats,
    damping: Floats,
    low: Floats,
    high: Floats,
) -> tuple[Floats, Floats]:
    """Where some cases' damped steps lead, and the gain that each would make without bounds."""
    size = points.shape[1]
    tried = np.empty((len(cases), size))
    gains = np.zeros(len(cases))
    loose = np.empty(size, np.bool_)
    factor = np.empty((size, size))
    step = np.empty(size)
    for row, case in enumerate(cases):
        for i in range(size):
            can_rise = points[case, i] < high[case, i] and gradients[case, i] >= 0
            can_fall = points[case, i] > low[case, i] and gradients[case, i] <= 0
            loose[i] = (can_rise or can_fall) and hessians[case, i, i] != 0
        added = max(damping[case], LEAST_DAMPING)
        for _ in range(size):
            while added < 1e30 and not _factorise(hessians[case], loose, added, factor):
                added = max(10 * added, FIRST_DAMPING)
            _solve(factor, gradients[case], loose, step)
            if not _pin_blocked(points[case], step, low[case], high[case], loose):
                break
        for i in range(size):
            gains[row] += step[i] * gradients[case, i] / 2
            tried[row, i] = min(max(points[case, i] + step[i], low[case, i]), high[case, i])
    return tried, gains


@kernel
def _pin_blocked(point: Floats, step: Floats, low: Floats, high: Floats, loose: Bools) -> bool:
    """Hold any parameter that a step would take straight out of its bounds. Says if any was."""
    found = False
    for i in range(len(point)):
        if (step[i] < 0 and point[i] <= low[i]) or (step[i] > 0 and point[i] >= high[i]):
            loose[i] = False
            found = True
    return found


@kernel
def _factorise(hessian: Floats, loose: Bools, damping: float, factor: Floats) -> bool:
    """Cholesky's factor of minus the damped Hessian. It fails where the function is not concave."""
    for i in range(len(loose)):
        for j in range(i + 1):
            entry = -hessian[i, j] if loose[i] and loose[j] else 1.0 * (i == j)
            if i == j:
                entry += damping * abs(entry)
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if i == j and not entry > 0:
                return False
            factor[i, j] = np.sqrt(entry) if i == j else entry / factor[j, j]
    return True


@kernel
def _solve(factor: Floats, gradient: Floats, loose: Bools, step: Floats) -> None:
    size = len(step)
    for i in range(size):
        step[i] = gradient[i] if loose[i] else 0.0
        for k in range(i):
            step[i] -= factor[i, k] * step[k]
        step[i] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            step[i] -= factor[k, i] * step[k]
        step[i] /= factor[i, i]
