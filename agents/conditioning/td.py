"""Temporal-difference learning."""

import numpy as np

from ...environments import Floats, Ints, Parameter
from ...environments.support.arrays import kernel
from .rates import Salient, TwoRates
from .stepping import Stepping


class TD(Stepping, TwoRates, Salient):
    """Learns the discounted future outcome at each step of a trial, from its next prediction."""

    name = "td"
    citation = "Sutton & Barto (1990)"

    discount = Parameter(0.95, 0, 1, "Worth of an outcome one step later, γ", fit=(0, 1))
    trace_decay = Parameter(0.9, 0, 1, "Share of a trace that outlasts a step, λ", fit=(0, 1))

    def learn_steps(self, kind: Ints, r: Floats) -> None:
        _td_lambda(
            self.step_weights,
            self.step_values,
            self.step_errors,
            (self.table.x, self.table.outcome_on, kind, r),
            (self.rate, self.rate_without, self.discount, self.trace_decay),
            self.cue_salience.take(self.table.cue, 1),
        )
        self.check_bounded(self.step_weights, "rate or trace_decay")


@kernel
def _td_lambda(
    step_weights: Floats,
    values: Floats,
    errors: Floats,
    trial: tuple[Floats, Floats, Ints, Floats],
    rates: tuple[Floats, Floats, Floats, Floats],
    salience: Floats,
) -> None:
    """TD(λ) with accumulating traces, in place. Fills in each step's value and error."""
    x, outcome_on, kinds, r = trial
    rate, absent_rate, discount, decay = rates
    subjects, outcomes, features = step_weights.shape
    trace = np.empty(features)
    for subject in range(subjects):
        kind = kinds[subject]
        for outcome in range(outcomes):
            weights = step_weights[subject, outcome]
            trace[:] = 0
            for step in range(1, x.shape[1]):
                value = 0.0
                previous_value = 0.0
                for feature in range(features):
                    value += weights[feature] * x[kind, step, feature]
                    previous_value += weights[feature] * x[kind, step - 1, feature]
                reward = r[subject, outcome] * outcome_on[kind, step]
                error = reward + discount[subject] * value - previous_value
                change = (rate[subject] if reward else absent_rate[subject]) * error
                for feature in range(features):
                    decayed = discount[subject] * decay[subject] * trace[feature]
                    trace[feature] = decayed + x[kind, step - 1, feature]
                    weights[feature] += change * salience[subject, feature] * trace[feature]
                values[subject, outcome, step - 1] = value
                errors[subject, outcome, step - 1] = error
