"""Configural learning."""

from math import inf
from typing import ClassVar

import numpy as np

from ...environments import Floats, Ints, Parameter
from ...environments.conditioning.stimuli import spell
from .needs import INTENSITIES, SIMILARITY, WIDTHS
from .rates import Salient, TwoRates


class Pearce(TwoRates, Salient):
    """Each whole pattern of cues has its own strength, and lends it to similar patterns."""

    name = "pearce"
    citation = "Pearce (1987, 1994); Kinder & Lachnit (2003)"
    takes: ClassVar = (INTENSITIES, SIMILARITY, WIDTHS)
    defaults: ClassVar = {"rate": 0.2, "absent_rate": "rate"}

    initial_weight = None
    specificity = Parameter(
        2, 0, inf, "Power on the likeness of patterns, d", above=True, fit=(0.1, 20)
    )

    def start(self) -> None:
        super().start()
        self.unit_of = np.full(len(self.rules.compounds), -1)
        self.unit_of[list(self.rules.trained)] = range(len(self.rules.trained))
        self.strength = np.zeros((*self.shape[:2], len(self.rules.trained)))
        x = self.codings[:, list(self.rules.trained)]
        self.units = _unit_length(self.cue_salience[:, None] * x)

    def learn(self, x: Floats, r: Floats) -> None:
        unit = self.unit_of[self.current_trial.compound]
        self.error = (r - self.expected(x)) * (unit >= 0)[:, None]
        self.strength[np.arange(self.subjects), :, unit] += self.rate_for(r) * self.error
        self.check_bounded(self.strength, "rate")

    def expected(self, x: Floats) -> Floats:
        """(subjects, outcomes), for the pattern that each subject is shown."""
        overlap = np.einsum("suc,sc->su", self.units, _unit_length(self.cue_salience * x))
        likeness = np.power(overlap, self.specificity[:, None], out=overlap, where=overlap > 0)
        return self.summed(likeness, self.strength)

    def predict_compounds(self, compounds: Ints) -> Floats:
        return np.stack([self.expected(self.codings[:, compound]) for compound in compounds], -1)

    def state(self) -> dict[str, Floats]:
        names = [spell(self.rules.compounds[number]) for number in self.rules.trained]
        return (
            self.predictions_as_weights()
            | self.by_outcome("error", self.error)
            | self.by_name("strength", names, self.strength)
        )

    def memory(self) -> float:
        return self.numbers_per_subject(self.strength)

    def bytes_per_subject(self) -> float:
        return 8 * self.numbers_per_subject(self.strength, self.units)


def _unit_length(x: Floats) -> Floats:
    return np.asarray(x / np.sqrt(np.einsum("...c,...c->...", x, x) + 1e-300)[..., None])
