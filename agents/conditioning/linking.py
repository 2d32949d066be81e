"""What learners that link every stimulus to every other have in common."""

from abc import abstractmethod
from itertools import permutations
from typing import ClassVar

import numpy as np

from ...environments import Floats, Ints, Parameter
from ...environments.support.errors import UnsuitedError
from ...environments.support.parameters import ByName
from .base import ConditioningLearner
from .needs import SERIAL

MOST_LOGGED = 12  # Links are logged among the outcomes and this many cues.


class Linking(ConditioningLearner):
    """An outcome is a stimulus like any other, and order within a trial is ignored."""

    takes: ClassVar = (SERIAL,)
    initial_weight = None

    salience = Parameter(0.4, 0, 1, "Salience of a stimulus", above=True, fit=(0.01, 1))
    saliences = ByName(salience, "Some cues' and outcomes' own saliences")

    def start(self) -> None:
        rules = self.rules
        if rules.levels is None:
            raise UnsuitedError(f"{self.name} needs outcomes that come or do not, unlike a world's")
        shown = {name for _, ending, _ in rules.trial_types for name in rules.endings[ending]}
        outcomes = [name for name in rules.outcome_names if name in shown or not rules.values]
        self.stimuli = [*rules.cues, *outcomes]
        self.alpha = self.values_by_cue(self.salience, "saliences", outcomes=outcomes)
        self.links = np.zeros((self.subjects, len(self.stimuli), len(self.stimuli)))
        self.off_diagonal = 1 - np.eye(len(self.stimuli))
        self.in_ending = np.array(
            [[name in ending_names for name in outcomes] for ending_names in rules.endings], float
        )
        # (outcomes as stimuli, outcomes predicted). On one scale, a bad outcome counts against.
        self.readout = np.eye(len(outcomes))
        if rules.values:
            self.readout = np.sign([rules.values[name] for name in outcomes]).reshape(-1, 1)

    @abstractmethod
    def link(self, x: Floats, sizes: Floats) -> None:
        """Learn from which stimuli are present. `sizes` is 1 for a cue, and an outcome's value."""

    @abstractmethod
    def responses(self, x: Floats) -> Floats:
        """(subjects, stimuli): the response for each, when all the subjects are shown one x."""

    def learn(self, x: Floats, r: Floats) -> None:
        outcomes_present = self.in_ending.take(self.current_trial.ending, 0)
        self.link(np.hstack([x, outcomes_present]), np.hstack([x, outcomes_present * abs(r)]))

    def predict_compounds(self, compounds: Ints) -> Floats:
        cues = self.shape[2]
        no_outcomes = np.zeros(len(self.readout))
        predictions = []
        for x in self.rules.intensities[compounds]:
            responses = self.responses(np.append(x, no_outcomes))
            predictions.append(responses[:, cues:] @ self.readout)
        return np.stack(predictions, -1)

    def state(self) -> dict[str, Floats]:
        cues = self.shape[2]
        count = len(self.stimuli)
        logged = [n for n in range(count) if n < MOST_LOGGED or n >= cues]
        links = {
            f"link {self.stimuli[i]}>{self.stimuli[j]}": self.links[:, i, j]
            for i, j in permutations(logged, 2)
        }
        return self.predictions_as_weights() | links

    def memory(self) -> float:
        return self.numbers_per_subject(self.links)
