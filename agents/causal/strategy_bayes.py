"""A Bayesian who also wonders how the interventions were chosen."""

from collections.abc import Mapping

import numpy as np

from ...environments import Floats
from ...environments.abilities import offered_moves
from ...environments.graphs.rules import GraphTrial
from ...environments.support.arrays import kernel, normalised
from .bayes import Bayes
from .inference.kernels import update_weights

STRATEGIES = ("information_gain", "positive_test", "random")


class StrategyBayes(Bayes):
    """Joint inference over the graph and the strategy behind the interventions.

    Each strategy takes an intervention in proportion to its value, given the trials so far.
    """

    name = "strategy_bayes"
    citation = "Glymour, Bayesian Ptolemaic Psychology"

    def start(self) -> None:
        super().start()
        # P(strategy | graph, trials), as (subjects, strategies, graphs).
        shape = self.subjects, len(STRATEGIES), self.posterior.weights.shape[1]
        self.strategy = np.full(shape, 1 / len(STRATEGIES))

    def observe(self, trial: GraphTrial) -> None:
        information = self.posterior.information().round(9).clip(0)
        values = np.stack(
            [information, self.posterior.positive_test_score(), np.ones_like(information)], 1
        )
        offered = offered_moves(self.rules, self.draws.trial)
        chances = normalised(values if offered is None else (values + 1e-300) * offered)
        chosen = self.rules.trial_types[0].take(self.rules.trial_type(trial), mode="clip")
        likelihood = np.where(trial.seen[:, None], chances[np.arange(self.subjects), :, chosen], 1)

        given_graph = _update_strategies(self.strategy, likelihood)
        update_weights(self.posterior.weights, given_graph, np.arange(self.subjects))
        super().observe(trial)

    def state(self) -> Mapping[str, Floats]:
        marginal = np.einsum("sg,skg->ks", self.posterior.weights, self.strategy)
        return {**super().state(), **dict(zip(STRATEGIES, marginal, strict=True))}

    def operations(self, trial: GraphTrial) -> float:
        return super().operations(trial) * len(STRATEGIES)

    def memory(self) -> float:
        return super().memory() * len(STRATEGIES)


@kernel
def _update_strategies(strategy: Floats, likelihood: Floats) -> Floats:
    """Bayes' rule for each graph, in place. Gives P(intervention | graph)."""
    subjects, strategies, graphs = strategy.shape
    totals = np.zeros((subjects, graphs))
    for s in range(subjects):
        total = totals[s]
        for k in range(strategies):
            own, chance = strategy[s, k], likelihood[s, k]
            for graph in range(graphs):
                total[graph] += own[graph] * chance
        for k in range(strategies):
            own, chance = strategy[s, k], likelihood[s, k]
            for graph in range(graphs):
                share = own[graph] * chance / total[graph] if total[graph] else own[graph]
                own[graph] = max(share, 1e-200)
    return totals
