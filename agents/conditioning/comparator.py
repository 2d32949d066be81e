"""The sometimes-competing retrieval model."""

from functools import cache
from math import inf

import numpy as np

from ...environments import Floats, Parameter
from ...environments.support.errors import UnsuitedError
from .linking import Linking

MOST_STIMULI = (60, 60, 24, 12)  # For each order.


class Comparator(Linking):
    """Cues learn without competing, and compete when they answer, through the cues they recall."""

    name = "comparator"
    citation = "Stout & Miller (2007)"
    most_cues = MOST_STIMULI[0] - 1

    extinction_rate = Parameter(
        0.2, 0, 1, "Rate of loss of a link to an absent stimulus", fit=(0, 1)
    )
    switch_rate = Parameter(0.2, 0, 1, "Rate at which facilitation becomes competition", fit=(0, 1))
    presence = Parameter(
        1, 0, inf, "Activation that a stimulus gains by being there", bounds=(0, 2)
    )
    order = Parameter(1, 0, 3, "Levels of comparison beyond the first", whole=True, shared=True)
    comparison = Parameter(1, 0, 1, "Weight of a cue as a comparator", fit=(0, 1))
    outcome_comparison = Parameter(0, 0, 1, "Weight of an outcome as a comparator")

    def start(self) -> None:
        super().start()
        order = int(self.order[0])
        count = len(self.stimuli)
        if count > MOST_STIMULI[order]:
            raise UnsuitedError(
                f"order: {order} takes up to {MOST_STIMULI[order]} stimuli, not {count}"
            )
        # [i, k, j], and 0 unless all three differ.
        differ = self.off_diagonal
        self.distinct = differ[:, :, None] * differ * differ[:, None]
        # How k bears on i's response for j: from -1, facilitation, to 1, competition.
        self.switches = np.tile(-self.distinct, (self.subjects, 1, 1, 1))
        is_cue = np.arange(count) < self.shape[2]
        self.comparator_weights = np.where(
            is_cue, self.comparison[:, None], self.outcome_comparison[:, None]
        )

    def link(self, x: Floats, sizes: Floats) -> None:
        links = self.links
        seen = self.current_trial.seen[:, None, None]
        switch_rate = (self.switch_rate[:, None] * self.alpha)[:, :, None] * links * seen
        # Once i has a link to j, its switches for j go all the way to competition.
        linked = (links != 0) & seen
        step = np.where(linked[:, :, None], 1, switch_rate[..., None] * links[:, None])
        self.switches += step * (self.distinct - self.switches) * self.distinct

        source_rate = (x * self.alpha)[:, :, None]
        target_rate = np.where(x > 0, self.alpha, self.extinction_rate[:, None])[:, None]
        links += source_rate * target_rate * (sizes[:, None] - links) * self.off_diagonal

    def responses(self, x: Floats) -> Floats:
        return np.asarray(self.compared(x, np.flatnonzero(x).tolist()).sum(1))

    def compared(self, x: Floats, rows: list[int]) -> Floats:
        """(subjects, rows, stimuli): some stimuli's responses for each of the others."""
        activation = self.links + (self.presence[:, None] * self.alpha * x)[:, None]

        @cache
        def row(order: int, i: int, among: frozenset[int]) -> Floats:
            """The response of i for each stimulus, less that of its comparators `among`."""
            if order < 0:
                return np.asarray(activation[:, i])
            comparators = sorted(among - {i})
            if order == 0 or not comparators:
                onward = activation[:, comparators]
            else:
                onward = np.stack([row(order - 1, k, among - {i}) for k in comparators], 1)
            recalled = (self.comparator_weights * row(order - 1, i, among))[:, comparators]
            switched = self.switches[:, i, comparators] * onward
            competition = np.einsum("sk,skj->sj", recalled, switched)
            return np.asarray(activation[:, i] - competition)

        everything = frozenset(range(len(x)))
        return np.stack([row(int(self.order[0]), i, everything) for i in rows], 1)

    def memory(self) -> float:
        return self.numbers_per_subject(self.links, self.switches)
