"""The moment-generating function of Beta(yes + 1, no + 1): the mean of exp(slope·x).

It is Kummer's function M(yes + 1, yes + no + 2, slope). A run of neighbouring values follows from
two of them by the recurrences of DLMF 13.3, each taken in the direction in which errors shrink.
"""

from math import exp

import numpy as np

from ...environments import Floats
from ...environments.support.arrays import kernel

NEGLIGIBLE = 1e-17


@kernel
def beta_mgf(yes: int, no: int, slope: float) -> float:
    """The mean of exp(slope·x) under Beta(yes + 1, no + 1), by its power series."""
    # A falling slope is a rising one in 1 − x. That way no term is negative, and nothing cancels.
    shape = yes + 1 if slope >= 0 else no + 1
    scale = 1.0 if slope >= 0 else exp(slope)
    total = 1.0
    term = 1.0
    n = 0
    while term > NEGLIGIBLE * total:
        term *= abs(slope) * (shape + n) / ((yes + no + 2.0 + n) * (n + 1))
        total += term
        n += 1
    return scale * total


@kernel
def mgfs_moving(yes: int, no: int, slope: float, count: int) -> Floats:
    """beta_mgf(yes + i, no − i) for each i below `count`."""
    mgfs = np.ones(count)
    if slope == 0:
        return mgfs
    # Outwards from here, both coefficients are positive.
    pivot = max(0, min(int((no - yes - slope) / 2), count - 2))
    for i in range(pivot, min(pivot + 2, count)):
        mgfs[i] = beta_mgf(yes + i, no - i, slope)
    for i in range(pivot + 1, count - 1):
        a = yes + i + 1
        b = no - i + 1
        mgfs[i + 1] = (b * mgfs[i - 1] + (a - b + slope) * mgfs[i]) / a
    for i in range(pivot, 0, -1):
        a = yes + i + 1
        b = no - i + 1
        mgfs[i - 1] = (a * mgfs[i + 1] + (b - a - slope) * mgfs[i]) / b
    return mgfs


@kernel
def mgfs_adding(yes: int, no: int, slope: float, count: int) -> Floats:
    """beta_mgf(yes + i, no) for each i below `count`."""
    mgfs = np.ones(count)
    if slope == 0:
        return mgfs
    # Go up while the second parameter of M is below the slope, and come down over the rest.
    split = max(0, min(int(slope) - yes - no, count))
    for i in range(split):
        a = yes + i
        b = yes + no + i
        if i < 2:
            mgfs[i] = beta_mgf(a, no, slope)
        else:
            mgfs[i] = (b + 1) * (b * mgfs[i - 2] + (slope - b) * mgfs[i - 1]) / (a * slope)
    for i in range(count - 1, split - 1, -1):
        a = yes + i + 2
        b = yes + no + i + 2
        if i >= count - 2:
            mgfs[i] = beta_mgf(yes + i, no, slope)
        else:
            mgfs[i] = ((b - slope) * mgfs[i + 1] + a * slope / (b + 1) * mgfs[i + 2]) / b
    return mgfs
