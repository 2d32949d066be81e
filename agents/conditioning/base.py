"""What learners of a conditioning design have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from math import inf
from typing import Any, ClassVar

import numpy as np

from ...environments import Array, Draws, Floats, InputError, Ints, Parameter
from ...environments.conditioning import ConditioningRules, ConditioningTrial
from ...environments.conditioning.coding import WIDTH
from ...environments.conditioning.design import MAX_CUES
from ...environments.support.errors import UnsuitedError, unknown
from ...environments.support.parameters import Params
from ..catalogue import learners
from ..learner import Learner
from .needs import INTENSITIES, RATES, SIMILARITY, WIDTHS, needs_of, refusal

CHAPTER = "Daw, Courville & Dayan (2008)"
LEAST_CUES = Parameter(  # For a model to which even a cue that is never shown matters.
    1,
    1,
    200,
    "If fewer cues are trained, it adds some that are never shown",
    whole=True,
    shared=True,
)
RUNAWAY = 1e6  # A weight this many times the largest outcome has diverged.
RUNAWAY_ANSWER = 1000  # An answer this many times the largest outcome has diverged.


class ConditioningLearner(Learner[ConditioningRules, ConditioningTrial]):
    """A learner for conditioning. By default it predicts the sum of the present cues' weights."""

    understands = ConditioningRules
    most_cues: ClassVar[int] = MAX_CUES
    takes: ClassVar[tuple[str, ...]] = (INTENSITIES, SIMILARITY)  # Of what a design may need.

    # A model whose weights do not add sets this to None.
    initial_weight: Any = Parameter(0, -inf, inf, "Every cue's weight at the start", fit=(-1, 1))
    current_trial: ConditioningTrial  # The one that is being learnt from.

    def __init__(
        self, rules: ConditioningRules, params: Params, draws: Draws, horizon: int
    ) -> None:
        self._check_design(rules)
        self.shape = len(draws), len(rules.outcomes), len(rules.cues)
        self.weights: Floats = np.zeros(self.shape)
        self.weights += np.reshape(params.get("initial_weight", 0), (-1, 1, 1))
        self.error: Floats = np.zeros(self.shape[:2])  # The last outcome, less its prediction.
        # (subjects, compounds, cues): x for each compound. It has one row if the subjects agree.
        self.codings = rules.coded(params.get(WIDTH, np.ones(1)))
        self._changes_rate = RATES in needs_of(rules)
        super().__init__(rules, params, draws, horizon)

    def _check_design(self, rules: ConditioningRules) -> None:
        """Refuse a design that has too many cues, or that this model cannot represent."""
        name = self._model_name
        count = self.cue_count(rules)
        if count > self.most_cues:
            raise UnsuitedError(
                f"{name} takes up to {self.most_cues} cues, and a design has {count}"
            )
        abilities = self.abilities()
        needs = needs_of(rules)
        unmet_needs = [need for need in needs if need not in abilities]
        if unmet_needs:
            raise refusal(name, unmet_needs[0], _models_that_meet(needs))

    @property
    def _model_name(self) -> str:
        return str(vars(type(self)).get("name", type(self).__name__))

    @staticmethod
    def cue_count(rules: ConditioningRules) -> int:
        """How many of a design's cues count toward `most_cues`."""
        return len(rules.cues)

    @classmethod
    def abilities(cls) -> set[str]:
        """The needs of a design that it meets: `takes`, and what follows from the model's form."""
        abilities = set(cls.takes)
        sums_weights = (
            cls.predict is ConditioningLearner.predict and cls.answer is ConditioningLearner.answer
        )
        if sums_weights and SIMILARITY in cls.takes:
            abilities.add(WIDTHS)
        if "rate" in cls.settings():
            abilities.add(RATES)
        return abilities

    def start(self) -> None:
        """Weights start at `initial_weight`."""

    @abstractmethod
    def learn(self, x: Floats, r: Floats) -> None:
        """Learn from cues x (subjects, cues) and rewards r (subjects, outcomes).

        Both are zero for a subject who missed the trial.
        """

    def cue_contributions(self) -> Floats:
        """(subjects, outcomes, cues): what each cue adds to a prediction."""
        return self.weights

    def predict(self, x: Floats) -> Floats:
        """(subjects, outcomes, compounds): what is expected after each row of x."""
        return np.tensordot(self.cue_contributions(), x, (2, 1))

    def predict_compounds(self, compounds: Ints) -> Floats:
        """(subjects, outcomes, compounds): what is expected after some of the rules' compounds."""
        if len(self.codings) == 1:
            return self.predict(self.codings[0, compounds])
        return np.asarray(
            np.einsum("soc,sxc->sox", self.cue_contributions(), self.codings[:, compounds])
        )

    def observe(self, trial: ConditioningTrial) -> None:
        self.learn(self.code_trial(trial), trial.reward)

    def code_trial(self, trial: ConditioningTrial) -> Floats:
        """Take up a trial, with any rate that it sets. Gives its x."""
        self.current_trial = trial
        if self._changes_rate:
            by_delivery = [
                [delivery.rate, 1 + delivery.doubled] for delivery in self.rules.deliveries
            ]
            rate, factor = np.array(by_delivery, float).take(trial.delivery, 0).T
            vars(self)["rate"] = factor * np.where(np.isnan(rate), self.params["rate"], rate)
        if len(self.codings) == 1:
            return np.asarray(self.codings[0].take(trial.compound, 0))
        return self.codings[np.arange(self.subjects), trial.compound]

    def answer(self) -> Floats:
        return self._answers(np.arange(1, len(self.rules.compounds)))

    def answer_only(self, questions: Ints) -> Floats:
        """The questions must cover whole compounds, as judgements do."""
        if type(self).answer is not ConditioningLearner.answer:
            return np.asarray(self.answer(), float).take(questions, 1)
        outcomes = len(self.rules.outcomes)
        return self._answers(1 + questions[::outcomes] // outcomes)

    def _answers(self, compounds: Ints) -> Floats:
        predictions = self.predict_compounds(compounds)
        expected = (*self.shape[:2], len(compounds))
        if np.shape(predictions) != expected:
            raise InputError(
                f"{self._model_name}: predict gave an array of shape {np.shape(predictions)}, "
                f"not (subjects, outcomes, compounds) = {expected}"
            )
        answers = predictions.swapaxes(1, 2).reshape(self.subjects, -1)
        # A world's outcomes have no largest value, so its answers get the wider limit.
        limit = RUNAWAY if self.rules.levels is None else RUNAWAY_ANSWER
        self.check_bounded(answers, "its learning rates", limit)
        return answers

    def state(self) -> dict[str, Floats]:
        return self.by_cue("weight", self.weights) | self.by_outcome("error", self.error)

    def predictions_as_weights(self) -> dict[str, Floats]:
        """For a model that has no weights: the prediction for each cue alone."""
        cues = [cue for cue in self.rules.cues if cue not in self.rules.members]
        alone = self.predict_compounds(np.arange(1, len(cues) + 1))
        return self.by_name("weight", cues, alone)

    def operations(self, trial: ConditioningTrial) -> float:
        return self.memory()

    def memory(self) -> float:
        return self.numbers_per_subject(self.weights)

    def bytes_per_subject(self) -> float:
        coding_bytes = int(self.codings[0].nbytes) if WIDTH in self.params else 0
        return super().bytes_per_subject() + coding_bytes

    def numbers_per_subject(self, *arrays: Array) -> int:
        """How many of these arrays' numbers are one subject's."""
        return sum(array.size for array in arrays) // self.subjects

    def summed(self, x: Floats, weights: Floats) -> Floats:
        """(subjects, outcomes): the sum over the cues that each subject is shown."""
        return np.asarray(np.einsum("sc,soc->so", x, weights))

    def check_bounded(self, weights: Floats, culprits: str, most: float = RUNAWAY) -> None:
        """Give up on subjects whose weights have run away, and say which parameters to lower."""
        most *= max(self.rules.largest_value, 1)
        if not -most < weights.min(initial=0) <= weights.max(initial=0) < most:
            diverged = ~(abs(weights).reshape(self.subjects, -1).max(1) < most)
            self.fail(
                diverged,
                f"{self._model_name} diverges on trial {self.draws.trial}; lower {culprits}",
            )
            weights[diverged] = 0

    def values_by_cue(
        self,
        default: Floats,
        table: str,
        *,
        outcomes: Sequence[str] | None = None,
        products: bool = True,
    ) -> Floats:
        """(subjects, cues and then `outcomes`): each one's value in a table, or else the default.

        `table` names a `ByName` parameter. With `products`, a configural cue that the table leaves
        out has the product of its members' values.
        """
        values = dict(self.params[table])
        known = list(self.rules.elsewhere)
        if outcomes is not None:
            known += self.rules.outcome_names
        for cue in values.keys() - set(known):
            raise InputError(f"{table}: {unknown('cue', cue, known)}")
        if products:
            for cue, members in self.rules.members.items():
                member_values = [values.get(member, default) for member in members]
                values.setdefault(cue, np.prod(member_values, 0))
        names = [*self.rules.cues, *(outcomes or ())]
        return np.column_stack([values.get(name, default) for name in names])

    def by_outcome(self, quantity: str, values: Floats) -> dict[str, Floats]:
        """Rows for the beliefs table, from (subjects, outcomes), or (subjects,) if they agree."""
        if values.ndim == 1:
            return {quantity: values}
        return dict(zip(self.rules.for_each_outcome(quantity), values.T, strict=True))

    def by_cue(self, quantity: str, values: Floats) -> dict[str, Floats]:
        """Rows for the beliefs table, from (subjects, outcomes, cues) or (subjects, cues)."""
        return self.by_name(quantity, self.rules.cues, values)

    def by_name(self, quantity: str, names: Sequence[str], values: Floats) -> dict[str, Floats]:
        """Rows for the beliefs table, from values whose last axis has these names."""
        labels = [f"{quantity} {name}" for name in names]
        if values.ndim == 3 and not self.rules.values:
            labels = [row for label in labels for row in self.rules.for_each_outcome(label)]
        return dict(zip(labels, values.T.reshape(len(labels), len(values)), strict=True))


def _models_that_meet(needs: Sequence[str]) -> list[str]:
    return [
        name
        for name, model in learners().items()
        if issubclass(model, ConditioningLearner) and set(needs) <= model.abilities()
    ]


class BinaryLearner(ConditioningLearner):
    """A learner of the chance that an outcome takes the higher of its two values."""

    def start(self) -> None:
        levels = self.rules.levels
        requirement = f"{self._model_name} needs outcomes with two values"
        if levels is None:
            raise UnsuitedError(f"{requirement}, and a world's are continuous")
        if len(levels) > 2:
            raise UnsuitedError(f"{requirement}, and a design has {len(levels)}")
        if len(levels) < 2:
            levels = (0, levels[0] if any(levels) else 1)
        self.low, self.high = sorted(levels)

    def observe(self, trial: ConditioningTrial) -> None:
        shown = trial.compound[:, None] > 0
        if (shown & (trial.reward != self.low) & (trial.reward != self.high)).any():
            raise InputError(
                f"{self._model_name} needs every outcome to be {self.low:g} or {self.high:g}"
            )
        self.learn(self.code_trial(trial), (trial.reward == self.high).astype(float))
        self.error *= shown * (self.high - self.low)

    def predict_compounds(self, compounds: Ints) -> Floats:
        return self.low + (self.high - self.low) * super().predict_compounds(compounds)
