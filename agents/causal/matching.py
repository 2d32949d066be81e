"""What Glymour's two heuristics for the aliens share: do the outer two say the same word?"""

import numpy as np

from ...environments import Floats, InputError
from ...environments.aliens import AliensRules, AliensTrial
from ..learner import Learner


class Matching(Learner[AliensRules, AliensTrial]):
    """Chooses between a common cause and a common effect with the same alien in the middle."""

    understands = AliensRules
    fixed = ("response_gain",)
    citation = "Glymour, Bayesian Ptolemaic Psychology"

    def start(self) -> None:
        graphs = self.rules.hypotheses.graphs
        sends_to_both = np.argwhere(graphs.sum(2) == 2)
        suitable = graphs.shape == (2, 3, 3) and len(sends_to_both) == 1 and graphs[0].sum() == 2
        if not suitable or (graphs[0] != graphs[1].T).any():
            raise InputError(
                f"{self.name} needs three aliens and two structures: a common cause such as "
                "'C>A C>B', and its reverse"
            )
        self.common_cause, middle = sends_to_both[0]
        self.outer = np.delete(np.arange(3), middle)
        if np.take(self.rules.masked, self.outer).any():
            raise InputError(f"{self.name} compares the outer aliens, so they cannot be masked")
        self.lead = np.zeros(self.subjects)  # Of matches over mismatches.

    def vote(self, trial: AliensTrial) -> Floats:
        """1 for a match, -1 for a mismatch and 0 for a trial missed."""
        first, second = trial.words[:, self.outer].T
        return np.where(first == second, 1.0, -1.0) * trial.seen

    def answer(self) -> Floats:
        says_common_cause = self.lead[:, None] > 0
        is_common_cause = np.arange(2) == self.common_cause
        return np.where(says_common_cause == is_common_cause, 1.0, 0.0)

    def operations(self, trial: AliensTrial) -> float:
        return 1

    def memory(self) -> float:
        return 1
