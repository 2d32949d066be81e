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

    A subject may be copied, as a particle filter does, and each copy has numbers of its own.
    """

    def __init__(self, subjects: Ints, *address: int | str, role: str = "") -> None:
        self.subjects = subjects
        self.trial = 0
        self._address = address
        self._role = role
        self._first_subject = int(subjects.min())
        self._span = int(subjects.max()) - self._first_subject + 1
        in_order = self._span == len(subjects) and (np.diff(subjects) == 1).all()
        self._rows = slice(None) if in_order else subjects - self._first_subject
        self._philox = np.random.Philox(0)
        self._generator = np.random.Generator(self._philox)
        # A state of lists is set several times faster than one of arrays.
        self._state: Any = {**self._philox.state, "buffer": [0] * 4}
        self._keys: dict[tuple[str, str], list[int]] = {}
        self._copy_addresses: Array | None = None  # For each row; 0 for the original subject.
        self._generation = 0  # How many times `take` has been called to arrive at these rows.

    def __len__(self) -> int:
        return len(self.subjects)

    def again(self, repeat: int) -> Draws:
        """Fresh numbers for each `repeat` of something that is done several times on one trial."""
        role = "" if self._role == "passive" else self._role  # An address never changes.
        fresh = Draws(self.subjects, *self._address, repeat, role=role)
        fresh.trial = self.trial
        fresh._copy_addresses = self._copy_addresses
        return fresh

    def take(self, rows: Ints) -> Draws:
        """The numbers of some rows. A row keeps its own, and each repeat of it gets fresh ones."""
        taken = Draws(self.subjects[rows], *self._address, role=self._role)
        taken.trial = self.trial
        taken._generation = self._generation + 1
        occurrence = _earlier_occurrences(rows)
        if self._copy_addresses is None:
            inherited = np.zeros_like(occurrence)
        else:
            inherited = self._copy_addresses[rows]
        fresh = _hashed(inherited + _hashed(occurrence + np.uint64(taken._generation << 32)))
        addresses = np.where(occurrence > 0, fresh, inherited)
        taken._copy_addresses = addresses if addresses.any() else None
        return taken

    def uniform(self, purpose: str, *shape: int, yoked: bool = False) -> Floats:
        """Numbers in [0, 1), with the subject axis first; if `yoked`, the same in every role."""
        use = ("" if yoked else self._role, purpose)
        if use not in self._keys:
            digest = blake2b(ascii((*self._address, *use)).encode(), digest_size=16).digest()
            self._keys[use] = np.frombuffer(digest, "<u8").tolist()
        width = prod(shape)
        # Philox gives four numbers for each value of its counter.
        block, skip = divmod(self._first_subject * width, 4)
        self._state["state"] = {"key": self._keys[use], "counter": [block, self.trial, 0, 0]}
        self._philox.state = self._state
        numbers = self._generator.random(skip + self._span * width)[skip:]
        numbers = numbers.reshape(self._span, *shape)[self._rows]
        if self._copy_addresses is None:
            return numbers
        # Hashing the original's numbers costs the same however many generations of copies exist.
        addresses = self._copy_addresses.reshape(-1, *[1] * len(shape))
        fresh = _hashed((numbers * 2.0**53).astype(np.uint64) + addresses) >> np.uint64(11)
        return np.where(addresses > 0, fresh * 2.0**-53, numbers)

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


def _earlier_occurrences(rows: Ints) -> Array:
    """For each entry, how many of the entries before it have the same value."""
    order = rows.argsort(kind="stable")
    sorted_rows = rows[order]
    occurrences = np.empty(len(rows), np.uint64)
    occurrences[order] = np.arange(len(rows)) - sorted_rows.searchsorted(sorted_rows)
    return occurrences


def many_uniform(seeds: Floats, *shape: int) -> Floats:
    """Many numbers from each of some uniform ones, several times as fast as `Draws.uniform`."""
    return _stream((seeds * 2.0**53).astype(np.uint64), prod(shape)).reshape(len(seeds), *shape)


@kernel
def _stream(seeds: Array, count: int) -> Floats:
    """(seeds, count): a SplitMix64 stream of uniform numbers from each seed."""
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
        threshold = uniform[row] * weights[row].sum()
        cumulative = 0.0
        for i in range(weights.shape[1]):
            cumulative += weights[row, i]
            if cumulative > threshold:
                picked[row] = i
                break
    return picked


def systematic_counts(weights: Floats, count: int, offset: Floats) -> Ints:
    """Systematic resampling: how many of `count` copies go to each weight on the last axis.

    The copies are evenly spaced points on the cumulative weight, shifted by a uniform `offset`.
    """
    cumulative = weights.cumsum(-1)
    cumulative_counts = np.ceil(cumulative / cumulative[..., -1:] * count - offset).astype(int)
    return np.asarray(np.diff(cumulative_counts, prepend=0))
