"""The compiled inner loops of an exact posterior."""

import numpy as np

from ...environments.arrays import Array, kernel

FLOOR = 1e-250  # What is merely very unlikely must not underflow into being impossible.


@kernel
def _floored(weight: float) -> float:
    return max(weight, FLOOR) if weight > 0 else 0.0


@kernel
def weigh(weights: Array, likelihoods: Array, row: Array) -> Array:
    impossible = np.zeros(len(weights), np.bool_)
    for subject in range(len(weights)):
        belief, likelihood, total = weights[subject], likelihoods[row[subject]], 0.0
        for graph in range(len(belief)):
            total += belief[graph] * likelihood[graph]
        impossible[subject] = total == 0
        if total > 0:
            scale = 1 / total
            for graph in range(len(belief)):
                belief[graph] = _floored(belief[graph] * likelihood[graph] * scale)
    return impossible


@kernel
def weigh_cases(
    weights: Array, cases: Array, slots: Array, form: Array, cell: Array, values: Array
) -> Array:
    impossible = np.ones(len(weights), np.bool_)
    for subject in range(len(weights)):
        belief, forms, value = weights[subject], form[cell[subject]], values[subject % len(values)]
        given = cases[subject, slots[cell[subject]]]
        for graph in range(len(belief)):
            if belief[graph] > 0 and (given[graph] * value[forms[graph]]).any():
                impossible[subject] = False
                break
        if impossible[subject]:
            continue
        total = 0.0
        for graph in range(len(belief)):
            if belief[graph] > 0:
                likelihood, at = 0.0, forms[graph]
                for case in range(given.shape[1]):
                    likelihood += given[graph, case] * value[at, case]
                if likelihood > 0:
                    scale = 1 / likelihood
                    for case in range(given.shape[1]):
                        given[graph, case] = _floored(given[graph, case] * value[at, case] * scale)
                belief[graph] = belief[graph] * likelihood
                total += belief[graph]
        for graph in range(len(belief)):
            belief[graph] = _floored(belief[graph] / total)
    return impossible


@kernel
def distinct_cases(cases: Array, live: Array) -> tuple[Array, Array]:
    """The distinct beliefs about the unknown among some graphs, and which one each graph has.

    Beliefs that differ by rounding alone are found by a hash of their mean case.
    """
    slots, _, count = cases.shape
    firsts, rows, found = np.empty(len(live), np.intp), np.empty(len(live), np.intp), 0
    seen = np.full(4093, -1, np.int32)
    for i, graph in enumerate(live):
        mean = 0.0
        for slot in range(slots):
            for case in range(count):
                mean += cases[slot, graph, case] * (case + 1.0) * (slot + 1.3)
        key = np.uint64(mean * 1e8) % np.uint64(4093)
        distance = 1.0
        if seen[key] >= 0:
            distance, other = 0.0, firsts[seen[key]]
            for slot in range(slots):
                for case in range(count):
                    distance += abs(cases[slot, graph, case] - cases[slot, other, case])
        if distance > 1e-13:
            seen[key], firsts[found] = found, graph
            found += 1
        rows[i] = seen[key]
    given = np.empty((found, slots, count))
    for row in range(found):
        for slot in range(slots):
            for case in range(count):
                given[row, slot, case] = cases[slot, firsts[row], case]
    return given, rows


@kernel
def expect(live: Array, weights: Array, terms: Array, rows: Array, forms: Array) -> Array:
    """The weighted sum over graphs of each cell's term.

    A term is a probability and its surprise, as the two parts of a complex number, so that one
    look-up and one addition serve for both.
    """
    sums = np.zeros(forms.shape[1], np.complex128)
    for i in range(0, len(live), 2):
        # Graphs come in pairs, which halves the stores.
        j = min(i + 1, len(live) - 1)
        first, second = weights[i], weights[j] if j > i else 0.0
        row, other, graph, next_graph = rows[i], rows[j], live[i], live[j]
        for cell in range(len(sums)):
            x, y = terms[row, forms[graph, cell]], terms[other, forms[next_graph, cell]]
            sums[cell] += complex(
                first * x.real + second * y.real, first * x.imag + second * y.imag
            )
    return sums


@kernel
def joint(live: Array, weights: Array, values: Array, rows: Array, forms: Array) -> Array:
    """Each graph's weight times its probability of each cell."""
    joints = np.empty((len(live), forms.shape[1]))
    for i in range(len(live)):
        value, form = values[rows[i]], forms[live[i]]
        for cell in range(len(form)):
            joints[i, cell] = weights[i] * value[form[cell]]
    return joints
