"""A constraint-based learner: tests of conditional independence on the counts."""

from functools import lru_cache
from itertools import product
from math import inf

import numpy as np
import scipy

from ...environments import TIE, Floats, InputError, Parameter
from ...environments.graphs.matrices import pack
from ...environments.lights import LightsRules, LightsTrial
from .tally import Tally

MAX_LIGHTS = 6  # It tries every set of lights as a condition.


class Constraint(Tally):
    """Drops an edge that some set of lights screens off, and orients the rest by the pushes.

    On trials that leave Y free, X is screened off by a set Z if, given Z, Y depends neither on X
    nor on X together with which lights were pushed. Dependence is a G statistic above
    `strictness` · df · ln N, a bar that rises with N so that both kinds of error vanish.
    Of X>Y and Y>X, it keeps the one whose effect more often followed a push of its cause alone.
    """

    name = "constraint"
    citation = "After Spirtes, Glymour & Scheines (2000); the tests are ours"

    strictness = Parameter(
        0.5, 0, inf, "Evidence needed for a dependence; 1 is the BIC", above=True
    )

    def start(self) -> None:
        if len(self.rules.names) > MAX_LIGHTS:
            raise InputError(f"constraint copes with up to {MAX_LIGHTS} lights; counting, with 10")
        if 1 not in self.rules.pushes:
            raise InputError("constraint orients edges by single pushes, which task.pushes forbids")
        super().start()

    def conclude(self, counts: Floats) -> Floats:
        size, trial_types = len(self.rules.names), self.rules.trial_types[1]
        dependent = np.zeros((self.subjects, size, size), bool)
        sets = np.arange(1 << size)
        for y in range(size):
            plain, with_pushes = self._scores(counts, y)
            for x in set(range(size)) - {y}:
                given = sets[sets & (1 << x | 1 << y) == 0]
                richer = np.minimum(plain, with_pushes)[:, given | 1 << x]
                dependent[:, x, y] = (richer < plain[:, given] - TIE).all(1)

        tested = trial_types.tested_edges()[0] & (trial_types.push.sum(1) == 1)[:, None, None]
        tries = np.tensordot(counts, tested, 1)
        rate = np.tensordot(counts, tested & trial_types.lit[:, None, :], 1) / np.maximum(tries, 1)
        return self.rules.question_values(dependent & (rate > rate.swapaxes(1, 2) + TIE))

    def answer(self) -> Floats:
        return self.conclusions

    def operations(self, trial: LightsTrial) -> float:
        return len(self.rules.questions) * 2 * 3.0 ** (len(self.rules.names) - 1)

    def bytes_per_subject(self) -> float:
        return 32.0 * int(_strata(self.rules, 0)[0].shape[0]) + super().bytes_per_subject()

    def _scores(self, counts: Floats, y: int) -> Floats:
        """Penalised deviance of Y given each set of lights, without and with the pushes."""
        on, off, models = _strata(self.rules, y)
        lit, dark = on @ counts.T, off @ counts.T
        total = lit + dark
        deviance = -2 * (
            scipy.special.xlogy(lit, lit)
            + scipy.special.xlogy(dark, dark)
            - scipy.special.xlogy(total, total)
        )
        trials = counts @ self.rules.trial_types[1].free[:, y]
        penalty = self.strictness * np.log(np.maximum(trials, 2))
        scores: Floats = models @ (deviance + penalty * (total > 0))
        return scores.reshape(2, -1, self.subjects).swapaxes(1, 2)


@lru_cache(maxsize=2 * MAX_LIGHTS)
def _strata(rules: LightsRules, y: int) -> tuple[scipy.sparse.csr_array, ...]:
    """Sums from trial types to strata, where Y was on and where off; and from strata to models."""
    size, trial_types = len(rules.names), rules.trial_types[1]
    free = np.flatnonzero(trial_types.free[:, y])
    push, lit = pack(trial_types.push[free]), pack(trial_types.lit[free])
    keys = [
        ((pushes << size | given) << size | push * pushes) << size | lit & given
        for pushes, given in product(range(2), range(1 << size))
        if not given >> y & 1
    ]
    strata, stratum = np.unique(np.ravel(keys), return_inverse=True)
    on, where = np.tile(trial_types.lit[free, y], len(keys)), (stratum, np.tile(free, len(keys)))
    shape = len(strata), rules.trial_type_count
    membership = np.ones(len(strata)), (strata >> 2 * size, np.arange(len(strata)))
    return (
        scipy.sparse.csr_array((1.0 * on, where), shape),
        scipy.sparse.csr_array((1.0 - on, where), shape),
        scipy.sparse.csr_array(membership, (2 << size, len(strata))),
    )
