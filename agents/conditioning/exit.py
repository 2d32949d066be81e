"""Attention that shifts within a trial, and is learnt for each pattern."""

from math import inf
from typing import ClassVar

import numpy as np

from ...environments import Floats, Ints, Parameter
from .rates import Salient

BIAS = "X"


class Exit(Salient):
    """Shifts attention to the cues that reduce the error, and remembers that for each pattern."""

    name = "exit"
    citation = "Kruschke (2001a), with catlearn's defaults"
    takes: ClassVar = ()
    defaults: ClassVar = {"response_gain": 4.42}
    most_cues = 200

    initial_weight = None
    rate = Parameter(0.222, 0, 1, "Learning rate of the weights", fit=(0, 1))
    specificity = Parameter(
        2.87, 0, inf, "How narrowly an exemplar is tuned, c", above=True, bounds=(0.1, 20)
    )
    capacity = Parameter(
        2.48, 1, inf, "Power in the sharing of attention, P", above=True, bounds=(1.1, 20)
    )
    shift_rate = Parameter(4.42, 0, inf, "Size of a shift of attention", fit=(0, 10))
    attention_rate = Parameter(1.13, 0, inf, "Learning rate of attention", fit=(0, 2))
    shifts = Parameter(10, 0, 100, "Shifts of attention on a trial", whole=True, shared=True)
    bias_salience = Parameter(0.401, 0, inf, "Salience of a cue X that is always on", above=True)

    def start(self) -> None:
        """A design's own X is the bias cue if it is on every trial. Otherwise one is added."""
        super().start()
        cues = self.rules.cues
        trained = list(self.rules.trained)
        self.names = list(cues)
        self.inputs = self.rules.intensities.copy()  # (compounds, cues and the bias)
        self.input_salience = self.cue_salience.copy()
        if BIAS in cues and self.inputs[trained, cues.index(BIAS)].all():
            bias = cues.index(BIAS)
            self.inputs[:, bias] = 1
            self.input_salience[:, bias] = self.params["saliences"].get(BIAS, self.bias_salience)
        else:
            self.names.append("bias")
            self.inputs = np.column_stack([self.inputs, np.ones(len(self.inputs))])
            self.input_salience = np.column_stack([self.input_salience, self.bias_salience])
        self.exemplars = self.inputs[trained]
        self.associations = np.zeros((*self.shape[:2], len(self.names)))
        self.gain_weights = np.zeros((self.subjects, *self.exemplars.shape))

    def learn(self, x: Floats, r: Floats) -> None:
        x = self.inputs.take(self.current_trial.compound, 0)
        seen = self.current_trial.seen[:, None]
        matches, initial_gains = self.gains(x)
        gains = initial_gains
        norm, attention, powered = self.attention(gains)
        prediction = self.summed(attention, self.associations)
        self.error = (r - prediction) * seen

        # Attention shifts by gradient descent on the squared error, with respect to the gains.
        for _ in range(int(self.shifts[0])):
            error = r - prediction
            direct_effect = np.einsum("so,soc->sc", error, self.associations)
            effect_through_norm = powered * np.einsum("so,so->s", error, prediction)[:, None]
            descent = direct_effect - effect_through_norm
            shifted = np.maximum(gains + self.shift_rate[:, None] * x * descent / norm, 0)
            gains = np.where(np.einsum("sc->s", shifted)[:, None] > 0, shifted, gains)
            norm, attention, powered = self.attention(gains)
            prediction = self.summed(attention, self.associations)

        step = self.rate[:, None] * (r - prediction) * seen
        self.associations += step[..., None] * attention[:, None]
        gain_step = self.attention_rate[:, None] * (gains - initial_gains) * initial_gains * seen
        self.gain_weights += gain_step[:, None] * matches[..., None] * self.exemplars
        self.check_bounded(self.gain_weights, "attention_rate or shift_rate", most=inf)

    def gains(self, x: Floats) -> tuple[Floats, Floats]:
        """How well each exemplar matches, and each cue's gain."""
        salience = self.input_salience
        only_in_input = (salience * x) @ (1 - self.exemplars.T)
        only_in_exemplar = (salience * (1 - x)) @ self.exemplars.T
        matches = np.exp(-self.specificity[:, None] * (only_in_input + only_in_exemplar))
        log_factor = np.einsum("se,sec->sc", matches, self.gain_weights).clip(-100, 100)
        return matches, x * salience * np.exp(log_factor)

    def attention(self, gains: Floats) -> tuple[Floats, Floats, Floats]:
        """The norm N of the gains, the attention a, and a to the power P − 1."""
        capacity = self.capacity[:, None]
        gain_sum = np.einsum("sc->s", gains)[:, None]
        scaled = gains / gain_sum
        powered = np.power(scaled, capacity - 1, out=np.zeros_like(scaled), where=scaled > 0)
        total = np.einsum("sc,sc->s", powered, scaled)[:, None]
        norm = total ** (1 / capacity)
        return norm * gain_sum, scaled / norm, powered * (norm / total)

    def predict_compounds(self, compounds: Ints) -> Floats:
        predictions = []
        for x in self.inputs[compounds]:
            _, gains = self.gains(x)
            _, attention, _ = self.attention(gains)
            predictions.append(self.summed(attention, self.associations))
        return np.stack(predictions, -1)

    def state(self) -> dict[str, Floats]:
        rows = self.by_name("weight", self.names, self.associations)
        return rows | self.by_outcome("error", self.error)

    def memory(self) -> float:
        return self.numbers_per_subject(self.associations, self.gain_weights)
