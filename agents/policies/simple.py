"""Policies that weigh no evidence."""

import numpy as np

from ...environments import Draws, Floats, InputError, Rules
from ...environments.abilities import move_number, offered_moves
from ...environments.support.errors import at
from ...environments.support.parameters import Params, Setting
from ..capabilities import HasPlan
from ..policy import Policy


class Random(Policy[Rules, object]):
    """Every intervention is as good as any other."""

    name = "random"
    indifferent = True

    def values(self, learner: object) -> Floats:
        return np.ones((len(self.draws), len(self.rules.interventions)))


class Plan(Policy[Rules, HasPlan]):
    """The next step of the learner's own plan."""

    name = "plan"
    citation = "Glymour, Bayesian Ptolemaic Psychology"
    needs = (HasPlan,)

    def values(self, learner: HasPlan) -> Floats:
        moves = np.arange(len(self.rules.interventions))
        return np.where(learner.planned()[:, None] == moves, 1.0, 0)


class Moves(Setting):
    default = ()
    meaning = "Interventions such as 'push A cover B', taken in turn and then from the top"

    @property
    def allowed(self) -> str:
        return "a list of interventions"

    def check(self, value: object) -> None:
        if not isinstance(value, list) or not all(isinstance(move, str) for move in value):
            raise InputError(
                f"should be a list such as ['push A', 'push A cover B'], not {value!r}"
            )


class Script(Policy[Rules, object]):
    """A fixed list of interventions."""

    name = "script"
    script = Moves()

    def __init__(self, rules: Rules, params: Params, draws: Draws) -> None:
        super().__init__(rules, params, draws)
        with at("script"):
            self.moves = [move_number(rules, text) for text in params["script"]]
            if not self.moves:
                raise InputError("give the interventions, as in params.script = ['push A']")

    def values(self, learner: object) -> Floats:
        values = np.zeros((len(self.draws), len(self.rules.interventions)))
        move = self.moves[(self.draws.trial - 1) % len(self.moves)]
        offered = offered_moves(self.rules, self.draws.trial)
        if offered is not None and not offered[move] and offered.sum() > 1:
            name = self.rules.interventions[move]
            raise InputError(f"script: {name!r} is not on offer on trial {self.draws.trial}")
        values[:, move] = 1
        return values
