"""Temporal-difference learning as Bayesian inference."""

import numpy as np

from ...environments import Floats, Ints, Parameter
from ...environments.conditioning.world import MAX_VARIANCE
from ...environments.support.errors import UnsuitedError
from .gaussian import diagonal, update
from .stepping import MAX_STEPS, Stepping

MAX_FEATURES = 500


class KalmanTD(Stepping):
    """A Kalman filter over the steps of a trial, whose covariances link cues across time."""

    name = "kalman_td"
    citation = "Gershman (2015)"

    prior_variance = Parameter(
        1, 0, MAX_VARIANCE, "Variance of each weight at first", above=True, bounds=(0.01, 20)
    )
    noise_variance = Parameter(
        1, 1e-6, MAX_VARIANCE, "Variance of each step's outcome", fit=(0.01, 20)
    )
    drift_variance = Parameter(
        0.01, 0, MAX_VARIANCE, "Variance that a weight gains on each step", fit=(1e-5, 0.5)
    )
    discount = Parameter(0.98, 0, 1, "Worth of an outcome one step later, γ", fit=(0, 1))
    trial_steps = Parameter(
        10, 2, MAX_STEPS, "Steps in a trial, empty ones included", whole=True, shared=True
    )

    def start(self) -> None:
        super().start()
        if self.table.steps > self.steps:
            raise UnsuitedError(f"trial_steps: a trial needs {self.table.steps}, not {self.steps}")
        if len(self.table.features) > MAX_FEATURES:
            raise UnsuitedError(f"the cues' durations may come to {MAX_FEATURES} steps in all")
        self.covariance = self.prior_variance[:, None, None] * np.eye(len(self.table.features))
        # The time, in trials, whose drift was added during a trial and is not to be added again.
        self.drift_applied: Floats = np.zeros(self.subjects)

    @property
    def steps(self) -> int:
        return int(self.trial_steps[0])

    def learn_steps(self, kind: Ints, r: Floats) -> None:
        self.drift_applied = self.current_trial.seen.astype(float)
        drift = (self.drift_variance * self.drift_applied)[:, None]
        before = self.table.x[kind, 0]
        variances = diagonal(self.covariance)
        for step in range(1, self.table.steps + 1):
            variances += drift
            now = self.table.x[kind, step]
            outcome = r * self.table.outcome_on[kind, step, None]
            self.step_values[..., step - 1] = self.summed(now, self.step_weights)
            difference = before - self.discount[:, None] * now
            _, self.step_errors[..., step - 1], _ = update(
                self.step_weights, self.covariance, difference, outcome, self.noise_variance
            )
            before = now
        variances += (self.steps - self.table.steps) * drift

    def elapse(self, seconds: Floats) -> None:
        """Pauses and missed trials are empty steps."""
        trials = seconds / self.rules.trial_seconds
        empty_trials = np.maximum(trials - self.drift_applied, 0)
        self.drift_applied = np.maximum(self.drift_applied - trials, 0)
        diagonal(self.covariance)[:] += (empty_trials * self.steps * self.drift_variance)[:, None]

    def state(self) -> dict[str, Floats]:
        return super().state() | self.by_feature("step_variance", diagonal(self.covariance))

    def memory(self) -> float:
        return self.numbers_per_subject(self.step_weights, self.covariance)
