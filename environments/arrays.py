"""Array types, and the few numerical conventions that every folder shares."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]

TIE = 1e-9  # Values this close are equal: rounding varies with the size of a cohort.

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop on first use. Sums may be reordered, which lets them use vector units."""
    options = {"cache": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    compiled: Callable[P, R] = numba.njit(**options)(function)
    return compiled


def broadcasting(types: str, layout: str) -> Callable[[Callable[..., None]], Callable[..., Array]]:
    """Compile a loop on first use as a generalised ufunc, whose last argument is its result."""

    def decorate(function: Callable[..., None]) -> Callable[..., Array]:
        @cache
        def compiled() -> Callable[..., Array]:
            ufunc: Callable[..., Array] = numba.guvectorize(types, layout, cache=True)(function)
            return ufunc

        return wraps(function)(lambda *arrays: compiled()(*arrays))

    return decorate


def surprise(p: Floats) -> Floats:
    """Each probability's share of an entropy, in bits."""
    bits: Floats = np.log2(np.maximum(p, 1e-300))
    bits *= p
    return np.negative(bits, out=bits)


def normalised(weights: Array) -> Floats:
    """Scale the last axis to sum to 1. Where all weights are zero, they count as equal."""
    weights = np.where(weights.any(-1, keepdims=True), weights, 1.0)
    shares: Floats = weights / weights.sum(-1, keepdims=True)
    return shares


def softmax(values: Floats, gain: Floats) -> Floats:
    """Each subject's chance of taking each option. An infinite gain shares it among the best."""
    shortfall = values - values.max(-1, keepdims=True)
    weights: Floats = (shortfall >= -TIE).astype(float)
    noisy = np.isfinite(gain)
    if noisy.any():
        # A gain of 0 is indifferent even to an option whose log probability is minus infinity.
        weights[noisy] = np.exp(gain[noisy, None] * np.maximum(shortfall[noisy], -1e200))
    weights /= weights.sum(-1, keepdims=True)
    return weights
