"""Fast predictions over all 4,096 graphs on four lights.

A belief is an 8×8×8×8 array, with one axis for each light's set of parents. The parents of a
pushed or covered light do not matter, so an intervention's predictions need only the marginal over
its free lights: 512 entries for three of them, and 64 for two.
"""

from itertools import combinations

import numpy as np

from ..arrays import Array, Bools, Floats, kernel
from ..causal import GraphRules
from ..space import Space

MARGINALS = [*combinations(range(4), 3), *combinations(range(4), 2)]
STARTS = np.cumsum([0] + [8 ** len(axes) for axes in MARGINALS])


class FactorisedSpace(Space):
    def __init__(self, rules: GraphRules, suspicious: bool, free: Bools) -> None:
        super().__init__(rules, suspicious)
        smallest = [
            max(i for i, axes in enumerate(MARGINALS) if set(np.flatnonzero(lights)) <= set(axes))
            for lights in free
        ]
        # There is one readout for each cell, and then one for each intervention's entropy.
        self._marginal = np.array([*np.take(smallest, rules.cells[0]), *smallest])

    def predict(self, belief: Floats, values: Floats) -> tuple[Floats, Floats]:
        read = _read(belief, self.readouts(values), self._marginal, STARTS)
        return read[:, : self.rules.cell_count], read[:, self.rules.cell_count :]

    def _new_readouts(self, values: Floats) -> Floats:
        rows = np.vstack([values.take(self.form[:-1]), super()._new_readouts(values)])
        kept = [
            row[tuple(slice(None) if axis in MARGINALS[marginal] else 0 for axis in range(4))]
            for row, marginal in zip(rows.reshape(-1, 8, 8, 8, 8), self._marginal, strict=True)
        ]
        return np.concatenate(kept, axis=None)


@kernel
def _read(beliefs: Array, readouts: Array, marginal: Array, starts: Array) -> Array:
    """Four subjects at a time, so that each readout is fetched once for all four."""
    read = np.empty((len(beliefs) + 3, len(marginal)))
    sums, scratch = np.zeros((4, starts[-1])), np.empty(3072)
    for first in range(0, len(beliefs), 4):
        for i in range(min(4, len(beliefs) - first)):
            _marginalise(beliefs[first + i], sums[i], scratch)
        at = np.uint64(0)
        for row in range(len(marginal)):
            start = np.uint64(starts[marginal[row]])
            size = np.uint64(starts[marginal[row] + 1]) - start
            a = b = c = d = 0.0
            for k in range(size):
                weight = readouts[at + k]
                a += sums[0, start + k] * weight
                b += sums[1, start + k] * weight
                c += sums[2, start + k] * weight
                d += sums[3, start + k] * weight
            read[first, row], read[first + 1, row] = a, b
            read[first + 2, row], read[first + 3, row] = c, d
            at += size
    return read[: len(beliefs)]


@kernel
def _marginalise(abcd: Array, sums: Array, scratch: Array) -> None:
    """Fill in the marginals, end to end, in the order of MARGINALS."""
    abc, abd, acd, bcd = sums[:512], sums[512:1024], sums[1024:1536], sums[1536:2048]
    _sum_axis(abcd, bcd, 512)
    _sum_axis(abcd, acd, 64)
    _sum_axis(abcd, abd, 8)
    for whole, out in ((abcd, abc), (abc, sums[2048:2112])):
        halves, quarters = scratch[: 4 * len(out)], scratch[2048 : 2048 + 2 * len(out)]
        _sum_pairs(whole, halves)
        _sum_pairs(halves, quarters)
        _sum_pairs(quarters, out)
    _sum_axis(abc, sums[2112:2176], 8)
    _sum_axis(abd, sums[2176:2240], 8)
    _sum_axis(abc, sums[2240:2304], 64)
    _sum_axis(abd, sums[2304:2368], 64)
    _sum_axis(acd, sums[2368:2432], 64)


# These sums take the shapes that the compiler turns into vector instructions.


@kernel
def _sum_axis(x: Array, out: Array, stride: int) -> None:
    s = np.uint64(stride)
    for i in range(len(out) // stride):
        to, at = np.uint64(i) * s, np.uint64(8 * i) * s
        for k in range(s):
            a = at + k
            b = a + s + s + s + s
            half = x[a] + x[a + s] + x[a + s + s] + x[a + s + s + s]
            out[to + k] = half + x[b] + x[b + s] + x[b + s + s] + x[b + s + s + s]


@kernel
def _sum_pairs(x: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = x[2 * i] + x[2 * i + 1]
