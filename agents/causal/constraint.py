"""A constraint-based learner: tests of conditional independence on the counts."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import inf

import numpy as np
import scipy

from ...environments import TIE, Bools, Floats, InputError, Parameter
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
        dependent = self._dependent(counts)
        rate = self._rates_after_push(counts)
        return self.rules.question_values(dependent & (rate > rate.swapaxes(1, 2) + TIE))

    def answer(self) -> Floats:
        return self.conclusions

    def operations(self, trial: LightsTrial) -> float:
        return len(self.rules.questions) * 2 * 3.0 ** (len(self.rules.names) - 1)

    def bytes_per_subject(self) -> float:
        stratum_count = int(_strata(self.rules, 0).lit.shape[0])
        return 32.0 * stratum_count + super().bytes_per_subject()

    def _dependent(self, counts: Floats) -> Bools:
        """[subject, x, y]: whether no set of other lights screens X off from Y."""
        size = len(self.rules.names)
        dependent = np.zeros((self.subjects, size, size), bool)
        light_sets = np.arange(1 << size)  # The bits of a number are the lights in its set.
        for y in range(size):
            without_pushes, with_pushes = self._scores(counts, y)
            for x in set(range(size)) - {y}:
                given = light_sets[light_sets & (1 << x | 1 << y) == 0]
                with_x = np.minimum(without_pushes, with_pushes)[:, given | 1 << x]
                dependent[:, x, y] = (with_x < without_pushes[:, given] - TIE).all(1)
        return dependent

    def _rates_after_push(self, counts: Floats) -> Floats:
        """[subject, x, y]: how often Y came on, when it was free and X alone was pushed."""
        trial_types = self.rules.trial_types[1]
        single_push = trial_types.push.sum(1) == 1
        tested = trial_types.tested_edges()[0] & single_push[:, None, None]
        tries = np.tensordot(counts, tested, 1)
        successes = np.tensordot(counts, tested & trial_types.lit[:, None, :], 1)
        return np.asarray(successes / np.maximum(tries, 1))

    def _scores(self, counts: Floats, y: int) -> Floats:
        """Penalised deviance of Y given each set of lights, without and with the pushes."""
        strata = _strata(self.rules, y)
        lit = strata.lit @ counts.T
        dark = strata.dark @ counts.T
        total = lit + dark
        deviance = -2 * (
            scipy.special.xlogy(lit, lit)
            + scipy.special.xlogy(dark, dark)
            - scipy.special.xlogy(total, total)
        )
        trials = counts @ self.rules.trial_types[1].free[:, y]
        penalty = self.strictness * np.log(np.maximum(trials, 2))
        scores: Floats = strata.models @ (deviance + penalty * (total > 0))
        return scores.reshape(2, -1, self.subjects).swapaxes(1, 2)


@dataclass(frozen=True)
class _Strata:
    """Matrices that sum counts for the tests of one light, Y.

    A model predicts Y from a set of lights, and perhaps the pushes. A stratum is one state of
    a model's predictors.
    """

    lit: scipy.sparse.csr_array  # (strata, trial types): those in which Y was free and on.
    dark: scipy.sparse.csr_array  # (strata, trial types): those in which Y was free and off.
    models: scipy.sparse.csr_array  # (models, strata)


@lru_cache(maxsize=2 * MAX_LIGHTS)
def _strata(rules: LightsRules, y: int) -> _Strata:
    size = len(rules.names)
    trial_types = rules.trial_types[1]
    free = np.flatnonzero(trial_types.free[:, y])
    push = pack(trial_types.push[free])
    lit = pack(trial_types.lit[free])

    # A stratum's key has the bits of its model, then of the pushes, and then of the lit lights.
    keys = []
    for uses_pushes, given in product(range(2), range(1 << size)):
        if not given >> y & 1:
            model = uses_pushes << size | given
            keys.append((model << size | push * uses_pushes) << size | lit & given)
    strata, stratum = np.unique(np.ravel(keys), return_inverse=True)

    y_is_lit = np.tile(trial_types.lit[free, y], len(keys))
    entries = stratum, np.tile(free, len(keys))
    shape = len(strata), rules.trial_type_count
    model_entries = strata >> 2 * size, np.arange(len(strata))
    model_shape = 2 << size, len(strata)
    return _Strata(
        lit=scipy.sparse.csr_array((1.0 * y_is_lit, entries), shape),
        dark=scipy.sparse.csr_array((1.0 - y_is_lit, entries), shape),
        models=scipy.sparse.csr_array((np.ones(len(strata)), model_entries), model_shape),
    )
