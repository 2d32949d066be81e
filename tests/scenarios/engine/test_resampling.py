"""Sessions with some of their subjects, as a particle filter needs them."""

import numpy as np
import pytest
from building import lights, session, trial, within
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from epicycle.agents import LightsLearner, Parameter
from epicycle.environments import Draws, InputError
from epicycle.scenarios import check_model


class Notebook:
    def __init__(self, subjects):
        self.pushes = np.zeros((4, subjects))  # The subject axis need not come first.


class Awkward(LightsLearner):
    """With 12 subjects, its shared arrays are as long as its cohort."""

    rate = Parameter(0.3, 0, 1, "Step size")

    def start(self):
        self.n = self.subjects
        self.rows = np.arange(self.subjects)
        self.bias = np.linspace(0, 0.01, len(self.rules.questions))
        self.belief = self.alias = np.full((self.n, len(self.rules.questions)), 0.5)
        self.notebook = Notebook(self.n)
        self.history = []
        self.lists = [[] for _ in range(self.n)]
        self.countdown = 15
        self.step = self.learn

    def observe(self, trial):
        self.countdown -= 1
        self.history.append(trial.lit.sum(1))
        self.notebook.pushes[: trial.push.shape[1]] += trial.push.T
        self.late = np.linspace(0.9, 1, len(self.rules.questions))
        for counts, lit in zip(self.lists, trial.lit, strict=True):
            counts.append(lit.sum())
        self.step(trial)

    def learn(self, trial):
        lit = trial.lit[self.rows][:, self.rules.edges[1]]
        self.alias += self.rate[:, None] * self.late * (lit - self.alias)

    def answer(self):
        counts = sum(self.history) + self.notebook.pushes[0] + [sum(lit) for lit in self.lists]
        return self.belief / 2 + self.bias + (counts + self.countdown).reshape(self.n, 1) / 1000


def steps(leaders, trials):
    for shown in trials:
        leaders.begin_trial()
        leaders.observe(shown)
    return leaders.values()


@given(st.lists(st.integers(0, 11), min_size=1, max_size=14), st.integers(0, 4))
def test_an_awkward_learner_needs_no_special_code(rows, before):
    whole = session(lights(12, model=Awkward, params={"rate": {"beta": [2, 2]}}))
    trials = [trial("A", "", "A", subjects=12) for _ in range(6)]
    for shown, lit in zip(trials, np.random.default_rng(0).random((6, 12, 3)) < 0.5, strict=True):
        shown.lit[:, 1:] = lit
    steps(whole, trials[:before])
    taken = steps(whole.take(rows), [shown[rows] for shown in trials[before:]])
    assert taken == pytest.approx(steps(whole, trials[before:])[rows])


def test_the_contract_catches_state_that_cannot_be_taken():
    class Secretive(Awkward):
        def start(self):
            super().start()
            belief = self.belief
            self.read = lambda: belief

        def answer(self):
            return self.read()

    check_model(Awkward)
    with pytest.raises(InputError, match="a copy with some of its subjects"):
        check_model(Secretive)


def test_repeats_of_a_subject_diverge():
    one = session(lights(1, model="simple_endorser", params={"endorsement": 0.3}))
    many = one.take(np.zeros(4000, int))
    endorsed = steps(many, [trial("A", "", "AB", subjects=4000)])[:, 0]
    within(4, endorsed.mean(), 0.3, (0.21 / 4000) ** 0.5)
    assert endorsed[0] == steps(one, [trial("A", "", "AB")])[0, 0]


def test_copies_of_copies_have_independent_uniform_numbers():
    draws = Draws(np.arange(1, 11), 1).take(np.arange(10).repeat(500))
    generator = np.random.default_rng(0)
    for _ in range(5):
        before = draws.uniform("x")
        rows = generator.integers(0, 5000, 5000)
        draws = draws.take(rows)
        first = np.unique(rows, return_index=True)[1]
        assert (draws.uniform("x")[first] == before[rows[first]]).all()
    numbers = np.hstack([draws.uniform("x", 3), draws.again(1).uniform("x", 3)])
    assert len(np.unique(numbers)) == numbers.size
    assert stats.kstest(numbers.ravel(), "uniform").pvalue > 1e-4
    within(4.5, np.corrcoef(numbers.T), np.eye(6), 5000**-0.5)
