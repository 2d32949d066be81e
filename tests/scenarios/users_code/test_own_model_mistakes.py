"""Slips that a first model of conditioning is likely to have."""

import numpy as np
import pytest

from epicycle.agents import ConditioningLearner, Parameter
from epicycle.environments import InputError
from epicycle.scenarios import check_model, parameters, simulate


class Delta(ConditioningLearner):
    rate = Parameter(0.2, 0, 5, "Learning rate")

    def learn(self, x, r):
        error = r - self.summed(x, self.weights)
        self.weights += self.rate[:, None, None] * error[:, :, None] * x[:, None]


class Misspelt(Delta):
    def elapsed(self, seconds):
        self.weights *= 0.5 ** seconds[:, None, None]


class WithInit(Delta):
    def __init__(self):
        self.fast = 0


class Flat(Delta):
    def predict(self, x):
        return self.weights[:, 0] @ x.T


class WholeState(Delta):
    def state(self):
        return {"all": self.weights}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Misspelt, r"nothing calls .*elapsed; did you mean elapse\?"),
        (WithInit, r"in start\(self\), not in __init__"),
        (Flat, r"not \(subjects, outcomes, compounds\)"),
        (WholeState, "'all' should have one value for each subject"),
        ("nowhere:Model", "there is no nowhere.py in"),
    ],
)
def test_the_message_names_the_slip(model, message):
    with pytest.raises(InputError, match=message):
        check_model(model)


def test_a_model_that_diverges_gives_no_numbers():
    def scenario(rate):
        task = {"kind": "conditioning", "designs": {"d": ["30AB+", "#A"]}}
        return {"task": task, "groups": {"g": {"model": Delta, "params": {"rate": rate}}}}

    assert np.allclose(simulate(scenario(0.5)).judgements["value"], 0.5)
    with pytest.raises(InputError, match="Delta diverges"):
        simulate(scenario(1.5))


def test_bounds_for_a_fit_must_lie_within_the_limits():
    with pytest.raises(InputError, match="between its limits 0 and 1"):
        Parameter(0.2, 0, 1, "Learning rate", fit=(0, 2))


def test_a_users_model_can_be_listed():
    assert "rate" in parameters(f"{__name__}.py:Delta")["name"]
