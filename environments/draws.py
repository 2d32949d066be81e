"""Random numbers that are addressed, not consumed."""

from hashlib import blake2b
from math import prod
from typing import Any

import numpy as np
import scipy

from .support.arrays import Array, Bools, Floats, Ints, kernel


class Draws:
    """The random numbers of some subjects, one row for each.

    A number depends on the address (seed, group, problem), the role, the subject, the current
    `trial` and its purpose. Asking again gives the same number, and no subject's depends on who
    else is in the cohort. Keep the shape for a purpose independent of the cohort too.
    """

    def __init__(self, subjects: Ints, *address: int | str, role: str = "") -> None:
        self.subjects = subjects
        self.trial = 0
        self._address, self._role = address, role
        self._first = int(subjects.min())
        self._span = int(subjects.max()) - self._first + 1
        in_order = self._span == len(subjects) and (np.diff(subjects) == 1).all()
        self._rows = slice(None) if in_order else subjects - self._first
        self._philox = np.random.Philox(0)
        self._generator = np.random.Generator(self._philox)
        # A state of lists is set several times faster than one of arrays.
        self._state: Any = {**self._philox.state, "buffer": [0] * 4}
        self._keys: dict[tuple[str, str], list[int]] = {}
        self._copies: Array | None = None  # An address for each copy of a subject; 0 for itself.
        self._takes = 0

    def __len__(self) -> int:
        return len(self.subjects)

    def again(self, time: int) -> Draws:
        """Fresh numbers for something that is done several times on the present trial."""
        role = "" if self._role == "passive" else self._role  # An address never changes.
        fresh = Draws(self.subjects, *self._address, time, role=role)
        fresh.trial, fresh._copies = self.trial, self._copies
        return fresh

    def take(self, rows: Ints) -> Draws:
        """The numbers of some rows. A row keeps its own, and each repeat of it gets fresh ones."""
        taken = Draws(self.subjects[rows], *self._address, role=self._role)
        taken.trial, taken._takes = self.trial, self._takes + 1
        order, repeat = rows.argsort(kind="stable"), np.empty(len(rows), np.uint64)
        repeat[order] = np.arange(len(rows)) - rows[order].searchsorted(rows[order])
        copies = np.zeros_like(repeat) if self._copies is None else self._copies[rows]
        fresh = _hashed(copies + _hashed(repeat + np.uint64(taken._takes << 32)))
        copies = np.where(repeat > 0, fresh, copies)
        taken._copies = copies if copies.any() else None
        return taken

    def uniform(self, purpose: str, *shape: int, yoked: bool = False) -> Floats:
        """Numbers in [0, 1), with the subject axis first; if `yoked`, the same in every role."""
        if (use := ("" if yoked else self._role, purpose)) not in self._keys:
            digest = blake2b(ascii((*self._address, *use)).encode(), digest_size=16).digest()
            self._keys[use] = np.frombuffer(digest, "<u8").tolist()
        width = prod(shape)
        block, skip = divmod(self._first * width, 4)  # Philox gives four numbers for each count.
        self._state["state"] = {"key": self._keys[use], "counter": [block, self.trial, 0, 0]}
        self._philox.state = self._state
        numbers = self._generator.random(skip + self._span * width)[skip:]
        numbers = numbers.reshape(self._span, *shape)[self._rows]
        if self._copies is None:
            return numbers
        # Hashing the original's numbers costs the same however many generations of copies exist.
        copies = self._copies.reshape(-1, *[1] * len(shape))
        fresh = _hashed((numbers * 2.0**53).astype(np.uint64) + copies) >> np.uint64(11)
        return np.where(copies > 0, fresh * 2.0**-53, numbers)

    def nth_uniform(self, purpose: str, nth: Ints, *shape: int) -> Floats:
        """Numbers for the nth time that something happens, where n may differ between subjects."""
        first, *others = np.unique(nth)
        numbers = self.uniform(f"{purpose} {first}", *shape)
        for n in others:
            numbers[nth == n] = self.uniform(f"{purpose} {n}", *shape)[nth == n]
        return numbers

    def normal(self, purpose: str, *shape: int) -> Floats:
        """Standard normal numbers, by the inverse CDF, so that each takes exactly one draw."""
        return scipy.special.ndtri(np.maximum(self.uniform(purpose, *shape), 2.0**-54))

    def chance(self, purpose: str, probability: Floats) -> Bools:
        """True with the given probabilities, whose first axis is the subject's."""
        return self.uniform(purpose, *probability.shape[1:]) < probability

    def integers(self, purpose: str, count: int, *shape: int) -> Ints:
        """Whole numbers from 0 to count - 1."""
        return (self.uniform(purpose, *shape) * count).astype(np.intp)

    def pick(self, purpose: str, weights: Floats) -> Ints:
        """An index into the last axis, in proportion to the weights."""
        return pick(weights, self.uniform(purpose, *weights.shape[1:-1]))


def many_uniform(seeds: Floats, *shape: int) -> Floats:
    """Many numbers from each of some uniform ones, several times as fast as `Draws.uniform`."""
    return _stream((seeds * 2.0**53).astype(np.uint64), prod(shape)).reshape(len(seeds), *shape)


@kernel
def _stream(seeds: Array, count: int) -> Floats:
    numbers = np.empty((len(seeds), count))
    for row in range(len(seeds)):
        start = _hashed(seeds[row])
        for i in range(count):
            bits = _hashed(start + np.uint64(i) * np.uint64(0x9E3779B97F4A7C15))
            numbers[row, i] = np.int64(bits >> np.uint64(11)) * 2.0**-53
    return numbers


@kernel
def _hashed(bits: Any) -> Any:
    """The mixing function of SplitMix64 (Steele, Lea & Flood, 2014), on 64-bit words."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def pick(weights: Floats, uniform: Floats) -> Ints:
    """The index into the last axis at which the cumulative weight passes a uniform draw."""
    rows = np.ascontiguousarray(weights, float).reshape(-1, weights.shape[-1])
    return _pick(rows, np.ravel(uniform)).reshape(weights.shape[:-1])


@kernel
def _pick(weights: Array, uniform: Array) -> Ints:
    picked = np.zeros(len(weights), np.int64)
    for row in range(len(weights)):
        mark, cumulative = uniform[row] * weights[row].sum(), 0.0
        for i in range(weights.shape[1]):
            cumulative += weights[row, i]
            if cumulative > mark:
                picked[row] = i
                break
    return picked


def systematic_counts(weights: Floats, count: int, offset: Floats) -> Ints:
    """How many of `count` evenly spaced points, from one offset, fall on each of the last axis."""
    cumulative = weights.cumsum(-1)
    reached = np.ceil(cumulative / cumulative[..., -1:] * count - offset).astype(int)
    return np.asarray(np.diff(reached, prepend=0))
