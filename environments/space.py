"""A hypothesis space: every graph that a subject entertains, against every trial it could see."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .arrays import Array, Floats, Ints, kernel, surprise
from .causal import GraphRules, Rates
from .errors import InputError
from .lanes import aligned

MAX_ENTRIES = 2**25  # Graphs times cells. The tables then take about 250 MB in all.
BLOCK = 2**20  # Entries to work on at once.


class Space:
    """The likelihood of each cell under each graph, for any rates.

    As functions of the rates, these likelihoods take few distinct forms (126 in the classic lights
    game). The space stores which form each entry has, so that subjects who believe in different
    rates share one table and differ only in a short list of values.

    In a suspicious space a value has one more axis, for the sets of hidden causes.
    """

    def __init__(self, rules: GraphRules, suspicious: bool) -> None:
        entries = rules.hypotheses.count * rules.cell_count
        if entries > MAX_ENTRIES:
            raise InputError(
                f"listing {rules.hypotheses.count:,} graphs against {rules.cell_count:,} possible "
                f"trials needs {entries * 8 / 1e9:,.3g} GB, and the limit is "
                f"{MAX_ENTRIES * 8 / 1e9:.2g} GB. These learners list no graphs and can cope: "
                "neurath, edge_tester, simple_endorser, particle_filter, counting"
            )
        self.rules = rules
        self.suspicious = suspicious
        self.graphs = rules.hypotheses.graphs
        self.answers = rules.answers(self.graphs)
        cells = rules.cell_count + 1
        self.confounder = rules.confounder(rules.trials) if suspicious else np.zeros(cells, int)
        self._kept: dict[str, tuple[bytes, Array]] = {}

    @property
    def form(self) -> Ints:
        """`[cell, graph]` indexes the result of `values`. The last cell is the blank trial."""
        return self._forms[0]

    def by_graph(self, values: Floats) -> tuple[Floats, Ints]:
        """Values without repeats, and `[graph, cell]`, which indexes them.

        `values` is (subjects, forms, …). Forms can agree at given rates: with no background, the
        126 of the classic game come to 39. The table indexes those of all the confounders, laid
        end to end.
        """
        rows = values.swapaxes(0, 1).reshape(values.shape[1], -1).round(14)
        keys = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}")[:, 0]
        _, first, alike = np.unique(keys, return_index=True, return_inverse=True)
        # They are numbered in order of appearance, so that other rates can share the table.
        kept = np.sort(first)
        numbers = kept.searchsorted(first[alike])

        def table() -> Ints:
            offsets = self.confounder[:-1] * len(kept)
            whole = np.empty(self.form[:-1].T.shape, np.min_scalar_type(offsets.max() + len(kept)))
            for cell, offset in enumerate(offsets):
                whole[:, cell] = (numbers + offset).take(self.form[cell])
            return whole

        return values.take(kept, 1), self._keep("by graph", numbers, table)

    @cached_property
    def exercised(self) -> Floats:
        blocks = np.array_split(self.graphs, 1 + self.form.size // BLOCK)
        shares = np.empty((len(self.graphs), len(self.rules.interventions)))
        for block, rows in zip(blocks, np.array_split(shares, len(blocks)), strict=True):
            rows[:] = self.rules.exercised(block)
        return shares

    def values(self, rates: Rates) -> Floats:
        """The likelihood of each form, as (*the axes of the rates, forms, sets of causes)."""
        _, cell, graph = self._forms
        return self._likelihood(graph, cell, [np.asarray(rate)[..., None] for rate in rates])

    def likelihoods(self, values: Floats, cell: Ints) -> tuple[Floats, Ints]:
        """Rows of likelihoods over the graphs, and which row is each subject's trial.

        `values` is (subjects, forms), or has one row for all.
        """
        if len(values) == 1 and self.form.size <= BLOCK:
            return self._keep("table", values, lambda: aligned(values[0].take(self.form))), cell
        return _look_up(values, self.form, cell), np.arange(len(cell))

    def predict(self, belief: Floats, values: Floats) -> tuple[Floats, Floats]:
        """Each cell's probability, and each intervention's expected entropy given the graph.

        The subjects have their own beliefs over the graphs, and share one list of values.
        """
        step = max(1, BLOCK // len(self.graphs))
        blocks = range(0, self.rules.cell_count, step)
        cells = [belief @ values.take(self.form[:-1][at : at + step]).T for at in blocks]
        return np.hstack(cells), belief @ self.readouts(values).T

    def readouts(self, values: Floats) -> Floats:
        """What `predict` works out from the values alone, kept until they change."""
        return self._keep("readouts", values, lambda: self._new_readouts(values))

    def _keep(self, what: str, values: Array, work: Callable[[], Array]) -> Array:
        kept = self._kept.get(what)
        if kept is None or kept[0] != values.tobytes():
            kept = self._kept[what] = values.tobytes(), work()
        return kept[1]

    def _new_readouts(self, values: Floats) -> Floats:
        bits = surprise(values)
        outcomes = np.split(self.form[:-1], self.rules.first_cells[1:])
        return np.array([bits.take(forms).sum(0) for forms in outcomes])

    def _likelihood(self, graph: Array | slice, cell: Array, rates: Rates) -> Floats:
        trials = self.rules.trials[cell]
        if self.suspicious:
            return self.rules.confounded(self.graphs[graph], trials, rates)
        return self.rules.likelihood(self.graphs[graph], trials, rates)[..., None]

    @cached_property
    def _forms(self) -> tuple[Ints, Ints, Ints]:
        """The table of forms, and a cell and a graph that have each form.

        Two entries have the same form if they agree, to 13 digits, at rates of no significance.
        """
        count, cells = len(self.graphs), np.arange(self.rules.cell_count + 1)
        table = np.empty((len(cells), count), np.uint16)
        numbers: dict[int, int] = {}
        examples: list[int] = []
        for block in np.array_split(cells, 1 + table.size // BLOCK):
            cases = self._likelihood(slice(None), block[:, None], self.rules.generic_rates)
            mixed = cases @ np.sqrt(np.arange(cases.shape[-1]) + np.pi)
            signatures = mixed.ravel().view(np.int64) >> 8
            distinct = np.unique(signatures)
            which = np.searchsorted(distinct, signatures)
            where = np.empty(len(distinct), int)
            where[which] = np.arange(len(which)) + block[0] * count
            for signature, entry in zip(distinct.tolist(), where.tolist(), strict=True):
                if numbers.setdefault(signature, len(numbers)) == len(examples):
                    examples.append(entry)
            if len(numbers) > np.iinfo(table.dtype).max:
                table = table.astype(np.uint32)
            table[block] = np.array([numbers[s] for s in distinct.tolist()])[which].reshape(
                -1, count
            )
        return table, *np.divmod(examples, count)


@kernel
def _look_up(values: Array, form: Array, cell: Array) -> Array:
    likelihoods = np.empty((len(cell), form.shape[1]))
    for subject in range(len(cell)):
        value, forms = values[subject % len(values)], form[cell[subject]]
        for graph in range(len(forms)):
            likelihoods[subject, graph] = value[forms[graph]]
    return likelihoods
