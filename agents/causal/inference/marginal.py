"""An exact posterior when the likelihood depends on something unknown, which is summed out."""

from dataclasses import dataclass, replace

import numpy as np

from ....environments import Array, Bools, Floats, Ints
from ....environments.graphs.likelihood_table import LikelihoodTable, distinct_forms
from ....environments.support.arrays import kernel
from ...capabilities import SharedByCohort
from . import kernels
from .posterior import Posterior, discounted

SCATTER = 0x2545F4914F6CDD1D  # An odd number that spreads keys over a hash table.


@dataclass(frozen=True)
class Conditionals(SharedByCohort):
    """The distinct values of P(case | graph, trials) in a cohort."""

    cases: Floats  # (conditionals, slots, cases)
    setting: Ints  # For each, its row of the two arrays below.
    chances: Floats  # (settings, 1, cases): the prior.
    values: Floats  # (settings, distinct forms, cases)
    numbers: Ints  # Which of the distinct forms each form is.


class MarginalPosterior(Posterior):
    """The unknown has a few cases: nodes of a quadrature over reliability, or hidden causes.

    `values` has a last axis of cases, and `chances` gives their prior. There may be several
    independent unknowns, of which each trial involves one: the one in `slots[trial_type]`.

    Most graphs leave the unknown just as many others do. So each distinct belief about it is kept
    once, and `held[subject, graph]` is its number.
    """

    def __init__(
        self, table: LikelihoodTable, subjects: int, prior: Floats, values: Floats, chances: Floats
    ) -> None:
        super().__init__(table, subjects, prior, values)
        self.slots = table.confounder
        setting = np.arange(max(len(values), len(chances)))
        prior, distinct = (own[setting % len(own)] for own in (chances[:, None], self._by_graph[0]))
        cases = prior.repeat(self.slots.max() + 1, 1)
        self.given = Conditionals(cases, setting, prior, distinct, distinct_forms(values)[1])
        first = np.arange(subjects, dtype=np.int32) % len(setting)
        self.held: Ints = first[:, None].repeat(len(table.graphs), 1)

    @property
    def size(self) -> int:
        return len(self.table.graphs) * int(self.given.cases[0].size)

    def update(self, trial_type: Ints) -> Bools:
        given, lookup = self.given, (self.table.form, self.given.numbers, self.slots)
        shape = len(given.cases), given.cases.shape[1], given.values.shape[1]
        steps, live, counts = _number_steps(self.weights, self.held, lookup, trial_type, shape)
        likelihood, after, cases, setting = _take_steps(
            given.cases, given.setting, given.values, steps
        )
        self.given = replace(given, cases=cases, setting=setting)
        return _move_on(self.weights, self.held, live, counts, likelihood, after)

    def mix(self, kept: Floats) -> None:
        """Each graph has its own share of the prior, so none is like another after this."""
        before, given, held = kept[:, None] * self.weights, self.given, self._all_held().ravel()
        super().mix(kept)
        share = np.divide(before, self.weights, out=np.ones_like(before), where=self.weights > 0)
        setting = given.setting.take(held)
        cases = given.cases.take(held, 0)
        cases += (1 - share.reshape(-1, 1, 1)) * (given.chances.take(setting, 0) - cases)
        self.given = replace(given, cases=cases, setting=setting)
        self.held = np.arange(len(cases), dtype=np.int32).reshape(self.held.shape)

    def discount(self, power: Floats) -> None:
        given, count = self.given, len(self.given.cases)
        powers, which = np.unique(power, return_inverse=True)
        pairs, held = np.unique(which[:, None] * count + self._all_held(), return_inverse=True)
        setting = given.setting[pairs % count]
        cases = discounted(
            given.cases[pairs % count], given.chances[setting], powers[pairs // count]
        )
        totals = cases.sum(-1)
        self.given = replace(given, cases=cases / totals[..., None], setting=setting)
        self.held = held.reshape(self.held.shape).astype(np.int32)
        self._reweigh(discounted(self.weights, self.prior, power) * totals.prod(1)[self.held])

    def _all_held(self) -> Ints:
        """`held`, in which a graph with no weight is given the heaviest one's conditional."""
        heaviest = np.take_along_axis(self.held, self.weights.argmax(1)[:, None], 1)
        return np.where(self.weights > 0, self.held, heaviest)

    def _values(self) -> tuple[Floats, Ints]:
        cases, by_setting = self.given.cases, self.given.values
        if len(by_setting) == 1:
            values = cases.reshape(-1, cases.shape[2]) @ by_setting[0].T
            return values.reshape(len(cases), -1), self.held
        values = np.empty((*cases.shape[:2], by_setting.shape[1]))
        for number, own in enumerate(by_setting):
            rows = self.given.setting == number
            values[rows] = np.tensordot(cases[rows], own, (2, 1))
        return values.reshape(len(cases), -1), self.held


@kernel
def _number_steps(
    weights: Array,
    held: Array,
    lookup: tuple[Array, Array, Array],
    trial_type: Array,
    shape: tuple[int, ...],
) -> tuple[Array, Array, Array]:
    """The distinct steps (conditional, slot, form), as flat indices. `held` gets their numbers.

    Also lists each subject's graphs that have weight, and counts them. The rest are not kept up.
    """
    form, numbers, slots = lookup
    bits = int(np.log2(min(held.size, shape[0] * shape[1] * shape[2]))) + 2
    seen, steps, found = np.full(1 << bits, -1, np.int32), np.empty(held.size, np.int64), 0
    live, counts = np.empty((len(held), held.shape[1] + 1), np.uint32), np.empty(len(held), np.intp)
    for subject in range(len(held)):
        shown, count = np.uint64(trial_type[subject]), np.uint64(0)
        for graph in range(held.shape[1]):
            live[subject, count] = graph
            count += np.uint64(weights[subject, graph] > 0)
        counts[subject] = count
        for i in range(counts[subject]):
            own = live[subject, i]
            step = (held[subject, own] * shape[1] + slots[shown]) * shape[2]
            step += numbers[form[shown, own]]
            place = step * SCATTER >> 64 - bits & len(seen) - 1
            while seen[place] >= 0 and steps[seen[place]] != step:
                place = place + 1 & len(seen) - 1
            if seen[place] < 0:
                seen[place], steps[found] = found, step
                found += 1
            held[subject, own] = seen[place]
    return steps[:found], live, counts


@kernel
def _take_steps(
    cases: Array, setting: Array, values: Array, steps: Array
) -> tuple[Array, Array, Array, Array]:
    """Each step's likelihood and the conditional that it leads to; and the new conditionals.

    Those that differ by rounding alone are one. They are found by a hash of their weighted sums.
    """
    (_, slots, count), forms = cases.shape, values.shape[1]
    likelihood, after = np.empty(len(steps)), np.empty(len(steps), np.int32)
    new, settings = np.empty((len(steps), slots, count)), np.empty(len(steps), np.int64)
    bits = int(np.log2(len(steps))) + 3
    seen, sums, found = np.full(1 << bits, -1, np.int32), np.empty(len(steps)), 0
    marks = np.sqrt(np.arange(slots * count) + np.pi).reshape(slots, count)
    for number, step in enumerate(steps):
        parent, changed, form = step // (slots * forms), step // forms % slots, step % forms
        own, total, mark = setting[parent], 0.0, 0.0
        for case in range(count):
            total += cases[parent, changed, case] * values[own, form, case]
        for slot in range(slots):
            scale = 1 / total if slot == changed and total > 0 else 0.0
            for case in range(count):
                factor = values[own, form, case] * scale if scale else 1.0
                new[found, slot, case] = kernels.floored(cases[parent, slot, case] * factor)
                mark += new[found, slot, case] * marks[slot, case]
        place = ((np.float64(mark).view(np.int64) >> 14) + own) * SCATTER >> 64 - bits
        other, apart = seen[place], 1
        if other >= 0 and settings[other] == own and abs(sums[other] - mark) < 1e-12 * mark:
            apart = 0
            for slot in range(slots):
                for case in range(count):
                    gap = new[found, slot, case] - new[other, slot, case]
                    apart += abs(gap) > 1e-6 * new[other, slot, case]
        if apart:
            seen[place], settings[found], sums[found] = found, own, mark
            found += 1
        likelihood[number], after[number] = total, seen[place]
    return likelihood, after, new[:found], settings[:found]


@kernel
def _move_on(
    weights: Array, held: Array, live: Array, counts: Array, likelihood: Array, after: Array
) -> Array:
    """Bayes' rule for the graphs, each of which then holds the conditional after its step."""
    impossible = np.zeros(len(held), np.bool_)
    for subject in range(len(held)):
        mass = 0.0
        for i in range(counts[subject]):
            graph = live[subject, i]
            mass += weights[subject, graph] * likelihood[np.uint32(held[subject, graph])]
        impossible[subject] = mass == 0
        for i in range(counts[subject]):
            graph = live[subject, i]
            step = np.uint32(held[subject, graph])
            factor = likelihood[step] * (1 / mass) if mass else 1.0
            weights[subject, graph] = kernels.floored(weights[subject, graph] * factor)
            held[subject, graph] = after[step]
    return impossible
