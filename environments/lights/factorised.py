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
    read = np.empty((len(beliefs), len(marginal)))
    sums = np.empty(starts[-1])
    abc, abd, acd, bcd = sums[:512], sums[512:1024], sums[1024:1536], sums[1536:2048]
    ab, ac, ad = sums[2048:2112], sums[2112:2176], sums[2176:2240]
    bc, bd, cd = sums[2240:2304], sums[2304:2368], sums[2368:2432]
    for subject in range(len(beliefs)):
        abcd = beliefs[subject]
        _sum_axis(abcd, abc, 512, 1)
        _sum_axis(abcd, abd, 64, 8)
        _sum_axis(abcd, acd, 8, 64)
        _sum_axis(abcd, bcd, 1, 512)
        _sum_axis(abd, ab, 64, 1)
        _sum_axis(abc, ac, 8, 8)
        _sum_axis(abd, ad, 8, 8)
        _sum_axis(abc, bc, 1, 64)
        _sum_axis(abd, bd, 1, 64)
        _sum_axis(acd, cd, 1, 64)
        at = 0
        for row in range(len(marginal)):
            belief = sums[starts[marginal[row]] : starts[marginal[row] + 1]]
            readout = readouts[at : at + len(belief)]
            total = 0.0
            for i in range(len(belief)):
                total += belief[i] * readout[i]
            read[subject, row] = total
            at += len(belief)
    return read


@kernel
def _sum_axis(whole: Array, out: Array, before: int, after: int) -> None:
    """Sum a flat (before, 8, after) array over its middle axis."""
    for i in range(before):
        for k in range(after):
            total = 0.0
            for j in range(8):
                total += whole[np.uint64((i * 8 + j) * after + k)]
            out[np.uint64(i * after + k)] = total
