"""Kruschke's network, learnt as a whole."""

from functools import cache
from itertools import product

import numpy as np

from ...environments import Floats
from .network import Network, firing, hidden_states, outcome_given_hidden

BATCH = 8  # Posteriors that are worked out at once, few enough to stay in the processor's cache.


class GloballyBayesian(Network):
    """The same network with one posterior over both layers, which ignores the order of trials."""

    name = "globally_bayesian"
    most_cues = 3

    def start(self) -> None:
        super().start()
        # Order does not matter, so it only counts each pattern of cues with each outcome.
        self.counts = np.zeros((*self.shape[:2], len(self.hidden), 2))
        self.last_trial_counts: Floats = np.zeros_like(self.counts)

    def learn(self, x: Floats, r: Floats) -> None:
        shown = np.eye(len(self.hidden))[self.pattern_numbers(x)]
        shown[:, 0] = 0  # A trial with no cue teaches nothing.
        self.last_trial_counts = shown[:, None, :, None] * np.stack([1 - r, r], -1)[:, :, None]
        self.counts += self.last_trial_counts

    def predict(self, x: Floats) -> Floats:
        return self._chances(self.counts)[..., self.pattern_numbers(x)]

    def errors(self) -> Floats:
        chance_before = self._chances(self.counts - self.last_trial_counts)
        absent = self.last_trial_counts[..., 0]
        present = self.last_trial_counts[..., 1]
        errors = present * (1 - chance_before) - absent * chance_before
        return np.asarray(errors.sum(2) * (self.high - self.low))

    def memory(self) -> float:
        return self.shape[1] * len(_tables(self.hidden.shape[1])[0])

    def bytes_per_subject(self) -> float:
        count_bytes = 32 * self.numbers_per_subject(self.counts)
        return count_bytes + 8 * self.numbers_per_subject(self.output_prior)

    def _chances(self, counts: Floats) -> Floats:
        """(subjects, outcomes, patterns): the posterior chance of the outcome."""
        chances, log_likelihoods = _tables(self.hidden.shape[1])
        log_prior = self.output_prior.repeat(self.shape[1], 0)
        # A row has one network's counts and then its log prior. Equal rows are worked out once.
        count_columns = len(log_likelihoods)
        rows = np.hstack([counts.reshape(len(log_prior), -1), log_prior])
        rows, inverse = np.unique(rows, axis=0, return_inverse=True)
        sums = np.empty((len(rows), chances.shape[1]))
        for start in range(0, len(rows), BATCH):
            batch = slice(start, start + BATCH)
            observed = np.flatnonzero(rows[batch, :count_columns].any(0))
            log_posterior = rows[batch, observed] @ log_likelihoods[observed]
            log_posterior = log_posterior.reshape(len(log_posterior), log_prior.shape[1], -1)
            log_posterior += rows[batch, count_columns:, None]
            log_posterior -= log_posterior.max((1, 2), keepdims=True)
            weights = np.exp(log_posterior, out=log_posterior)
            sums[batch] = weights.reshape(len(weights), -1) @ chances
        means = sums[:, :-1] / sums[:, -1:]
        return np.asarray(means[inverse].reshape(counts.shape[:3]))


@cache
def _tables(cues: int) -> tuple[Floats, Floats]:
    """Two tables over the hypotheses, which are every pair of output weights v and input weights W.

    The first has a row for each hypothesis: the chance of the outcome after each pattern, and then
    a 1 for the normalising sum. The second has a column for each: the log chance that each pattern
    is followed by no outcome, and by the outcome.
    """
    patterns = hidden_states(cues)
    networks = np.array(list(product(range(len(patterns)), repeat=cues)))  # Every W.
    firing_chances = firing(patterns)[:, np.arange(cues), networks][:, :, None]
    hidden_chances = np.where(patterns, firing_chances, 1 - firing_chances).prod(-1)
    chance = hidden_chances @ outcome_given_hidden(cues).T  # (patterns, W, v)
    chance = chance.swapaxes(1, 2).reshape(len(patterns), -1)
    log_likelihoods = np.log(np.stack([1 - chance, chance], 1)).reshape(-1, chance.shape[1])
    return np.column_stack([*chance, np.ones(chance.shape[1])]), log_likelihoods
