"""A three-cue Kalman filter in other libraries. Each gives subject-trials per CPU second.

Every subject has its own order of trials. Drawing the orders is not timed.
"""

import numpy as np
from harness import cpu_seconds

CUES = np.array([[1.0, 1, 0], [1, 0, 1]])
REWARDS = np.array([1.0, -1])
TRIALS = 100
NOISE = 0.5
DRIFT = 0.1


def orders(subjects: int) -> np.ndarray:
    """The type of each subject's trials, in order. Half are of each of the two types."""
    half_each = np.tile(np.arange(TRIALS) % 2, (subjects, 1))
    return np.random.default_rng(0).permuted(half_each, axis=1)


def simdkalman(subjects: int = 10_000, batch: int = 1000) -> float:
    from simdkalman import primitives

    def work() -> None:
        for cohort in batches:
            mean = np.zeros((batch, 3, 1))
            covariance = np.tile(np.eye(3), (batch, 1, 1))
            for types in cohort.T:
                cues = CUES[types, None]
                rewards = REWARDS[types, None, None]
                mean, covariance = primitives.update(mean, covariance, cues, noise, rewards)
                mean, covariance = primitives.predict(mean, covariance, transition, drift)

    batches = orders(subjects).reshape(-1, batch, TRIALS)
    noise = np.array([[NOISE]])
    transition = np.eye(3)
    drift = DRIFT * np.eye(3)
    return subjects * TRIALS / cpu_seconds(work, 2)


def filterpy(subjects: int = 200) -> float:
    from filterpy.kalman import KalmanFilter

    def work() -> None:
        for order in trial_orders:
            learner = KalmanFilter(dim_x=3, dim_z=1)
            learner.R *= NOISE
            learner.Q *= DRIFT
            for kind in order:
                learner.update(REWARDS[kind], H=CUES[kind, None])
                learner.predict()

    trial_orders = orders(subjects)
    return subjects * TRIALS / cpu_seconds(work, 2)


def mesa(subjects: int = 500) -> float:
    """With each trial's cues and outcome collected into a data frame, which is not saved."""
    from mesa import Agent, DataCollector, Model

    drift = DRIFT * np.eye(3)

    class Subject(Agent):
        def __init__(self, model: Model, order: list[int]) -> None:
            super().__init__(model)
            self.order = iter(order)
            self.weights = np.zeros(3)
            self.covariance = np.eye(3)

        def step(self) -> None:
            kind = next(self.order)
            x = CUES[kind]
            self.cues = ("A B", "A C")[kind]
            self.reward = REWARDS[kind]
            cross_covariance = self.covariance @ x
            gain = cross_covariance / (cross_covariance @ x + NOISE)
            self.weights += gain * (self.reward - self.weights @ x)
            self.covariance += drift - gain[:, None] * cross_covariance

    class Experiment(Model):
        def __init__(self) -> None:
            super().__init__()
            self.log = DataCollector(agent_reporters={"cues": "cues", "reward": "reward"})
            for order in trial_orders:
                Subject(self, order)

        def step(self) -> None:
            self.agents.do("step")
            self.log.collect(self)

    def work() -> None:
        experiment = Experiment()
        for _ in range(TRIALS):
            experiment.step()
        assert len(experiment.log.get_agent_vars_dataframe()) == subjects * TRIALS

    trial_orders = orders(subjects).tolist()
    return subjects * TRIALS / cpu_seconds(work, 2)
