"""The delta rule, with learning about absent cues."""

from typing import ClassVar

import numpy as np

from ...environments import Floats, Option, Parameter
from .rescorla_wagner import RescorlaWagner


class VanHamme(RescorlaWagner):
    """Rescorla-Wagner, in which a cue that is expected but absent learns in the other direction."""

    name = "van_hamme"
    citation = "Van Hamme & Wasserman (1994); Dickinson & Burke (1996)"
    takes: ClassVar = ()
    most_cues = 500

    absent_salience = Parameter(-0.5, -1, 0, "Factor on an absent cue's salience", fit=(-1, 0))
    expected = Option(
        "paired",
        ("paired", "trained"),
        "Which absent cues learn: those once shown with a cue now present, or any with a weight",
    )

    def start(self) -> None:
        super().start()
        self.paired = np.zeros((self.subjects, self.shape[2], self.shape[2]), bool)

    def error_shares(self, x: Floats, shares: Floats) -> Floats:
        present = x > 0
        if self.expected == "trained":
            expected = self.weights != 0
        else:
            expected = np.einsum("sc,scd->sd", present, self.paired)[:, None]
            self.paired |= present[:, :, None] & present[:, None]
        absent = self.absent_salience[:, None] * self.cue_salience * ~present
        return np.asarray(shares + expected * absent[:, None])

    def memory(self) -> float:
        if self.expected == "paired":
            return self.numbers_per_subject(self.weights, self.paired)
        return self.numbers_per_subject(self.weights)
