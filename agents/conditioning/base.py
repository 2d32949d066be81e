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
from ..learner import Learner
from .needs import INTENSITIES, RATES, SIMILARITY, WIDTHS, check_needs, needs_of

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
WILD_ANSWER = 1000  # The same for an answer.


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
        name = self._model_name
        if (count := self.cue_count(rules)) > self.most_cues:
            raise UnsuitedError(
                f"{name} takes up to {self.most_cues} cues, and a design has {count}"
            )
        check_needs(name, self.abilities(), rules)
        self.shape = len(draws), len(rules.outcomes), len(rules.cues)
        self.weights: Floats = np.zeros(self.shape)
        self.weights += np.reshape(params.get("initial_weight", 0), (-1, 1, 1))
        self.error: Floats = np.zeros(self.shape[:2])  # The last outcome, less its prediction.
        # (subjects, compounds, cues): x for each compound. It has one row if the subjects agree.
        self.codings = rules.coded(params.get(WIDTH, np.ones(1)))
        self._changes_rate = RATES in needs_of(rules)
        super().__init__(rules, params, draws, horizon)

    @property
    def _model_name(self) -> str:
        return str(vars(type(self)).get("name", type(self).__name__))

    @staticmethod
    def cue_count(rules: ConditioningRules) -> int:
        """How many of a design's cues count toward `most_cues`."""
        return len(rules.cues)

    @classmethod
    def abilities(cls) -> set[str]:
        """`takes`, and what follows from it and from the model's form."""
        adds = (cls.predict, cls.answer) == (
            ConditioningLearner.predict,
            ConditioningLearner.answer,
        )
        widths = [WIDTHS] if adds and SIMILARITY in cls.takes else []
        return {*cls.takes, *widths, *([RATES] if "rate" in cls.settings() else [])}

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
        """The same, for some of the rules' compounds."""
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
            own = np.array([[d.rate, 1 + d.doubled] for d in self.rules.deliveries], float)
            rate, factor = own.take(trial.delivery, 0).T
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
        if np.shape(predictions) != (expected := (*self.shape[:2], len(compounds))):
            raise InputError(
                f"{self._model_name}: predict gave an array of shape {np.shape(predictions)}, "
                f"not (subjects, outcomes, compounds) = {expected}"
            )
        answers = predictions.swapaxes(1, 2).reshape(self.subjects, -1)
        most = RUNAWAY if self.rules.levels is None else WILD_ANSWER  # A world has no largest.
        self.check_bounded(answers, "its learning rates", most)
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
        return self.held(self.weights)

    def bytes_per_subject(self) -> float:
        return super().bytes_per_subject() + (
            int(self.codings[0].nbytes) if WIDTH in self.params else 0
        )

    def held(self, *arrays: Array) -> int:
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

    def each_cue(
        self, usual: Floats, table: str, *, also: Sequence[str] | None = None, products: bool = True
    ) -> Floats:
        """(subjects, cues and `also` some outcomes): a parameter, with a table's own values.

        With `products`, a configural cue that the table leaves out has that of its members'.
        """
        own = dict(self.params[table])
        known = [*self.rules.elsewhere, *(self.rules.outcome_names if also is not None else ())]
        for cue in own.keys() - set(known):
            raise InputError(f"{table}: {unknown('cue', cue, known)}")
        for cue, members in self.rules.members.items() if products else ():
            own.setdefault(cue, np.prod([own.get(member, usual) for member in members], 0))
        return np.column_stack([own.get(name, usual) for name in (*self.rules.cues, *(also or ()))])

    def by_outcome(self, quantity: str, values: Floats) -> dict[str, Floats]:
        """Rows for the beliefs table, from (subjects, outcomes), or (subjects,) if they agree."""
        if values.ndim == 1:
            return {quantity: values}
        return dict(zip(self.rules.for_each_outcome(quantity), values.T, strict=True))

    def by_cue(self, quantity: str, values: Floats) -> dict[str, Floats]:
        """The same, for values with a last axis of cues."""
        return self.by_name(quantity, self.rules.cues, values)

    def by_name(self, quantity: str, names: Sequence[str], values: Floats) -> dict[str, Floats]:
        labels = [f"{quantity} {name}" for name in names]
        if values.ndim == 3 and not self.rules.values:
            labels = [own for label in labels for own in self.rules.for_each_outcome(label)]
        return dict(zip(labels, values.T.reshape(len(labels), len(values)), strict=True))


class BinaryLearner(ConditioningLearner):
    """A learner of the chance that an outcome takes the higher of its two values."""

    def start(self) -> None:
        levels = self.rules.levels
        if levels is None or len(levels) > 2:
            has = "a world's are continuous" if levels is None else f"a design has {len(levels)}"
            raise UnsuitedError(f"{self._model_name} needs outcomes with two values, and {has}")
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
