import numpy as np
import pytest
from building import lights

from epicycle.scenarios import load
from epicycle.scenarios.engine.randomness import Randomness, randomness
from epicycle.scenarios.spec.plan import plan


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (lambda draws: draws.take(np.array([0])), Randomness.NONE),
        (lambda draws: draws.normal("noise"), Randomness.HIDDEN),
        (lambda draws: draws.again(1).uniform("noise"), Randomness.HIDDEN),
        (lambda draws: draws.take(np.array([0])).uniform("noise"), Randomness.HIDDEN),
    ],
)
def test_every_way_to_a_random_number_is_seen(use, expected):
    (condition,) = plan(load(lights(2, model="bayes")))
    assert randomness(condition.role_specs[0], np.arange(2), use) is expected
