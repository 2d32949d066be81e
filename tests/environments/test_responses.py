"""Every response is a distribution: it sums to 1, and draws what it scores."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epicycle.environments import Draws, OneOfSeveral, Rules, YesOrNo, YesOrNoSingly, tasks
from epicycle.scenarios.contract.responses import check_response

CHANCES = st.floats(0.001, 1)


class Asking(Rules):
    def __init__(self, count):
        self.count = count

    @property
    def questions(self):
        return [f"q{number}" for number in range(self.count)]

    def columns(self, trials):
        return {}


def cohort_of(response_type, rules, subjects, **given):
    values = {name: setting.default for name, setting in response_type.settings().items()} | given
    draws = Draws(np.arange(subjects))
    settings = response_type.settings()
    return response_type(
        {name: settings[name].draw(name, v, draws) for name, v in values.items()}, rules
    )


@pytest.mark.parametrize("response_type", [YesOrNo, YesOrNoSingly, OneOfSeveral])
@given(values=st.lists(CHANCES, min_size=2, max_size=5), lapse=CHANCES, gain=st.floats(0, 20))
def test_the_chances_of_all_answers_sum_to_one(response_type, values, lapse, gain):
    rules = Asking(len(values))
    size = response_type.questions_per_response(rules)
    answers = np.array(list(product([0.0, 1.0], repeat=size)))
    if response_type is OneOfSeveral:
        answers = answers[answers.sum(1) == 1]
    response = cohort_of(response_type, rules, len(answers), lapse=lapse, response_gain=gain)
    with np.errstate(divide="ignore"):
        logs = response.log_likelihood(np.tile(values[:size], (len(answers), 1)), answers)
    assert np.exp(logs).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "table", [{"kind": kind, **table} for kind, task in tasks().items() for table in task.examples]
)
def test_every_built_in_response_keeps_the_contract(table):
    task = tasks()[table["kind"]].model_validate(table)
    check_response(task.response, task.rules_of(task.problems[0]))
