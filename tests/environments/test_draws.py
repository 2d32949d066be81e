import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from epicycle.environments import Draws


@given(st.lists(st.integers(1, 300), min_size=1), st.integers(1, 9), st.integers(0, 50))
def test_a_subjects_numbers_do_not_depend_on_the_cohort(subjects, width, trial):
    everyone = Draws(np.arange(1, 301), 1, "g")
    some = Draws(np.array(subjects), 1, "g")
    everyone.trial = some.trial = trial
    some.uniform("something else", 3)
    assert (some.uniform("x", width) == everyone.uniform("x", width)[np.array(subjects) - 1]).all()


def test_every_part_of_the_address_matters():
    subjects = np.arange(1, 2001)
    later = Draws(subjects, 1, "g", "p", role="follower")
    later.trial = 1
    streams = [
        later,
        Draws(subjects, 1, "g", "p", role="follower"),
        Draws(subjects, 2, "g", "p", role="follower"),
        Draws(subjects, 1, "gp", "", role="follower"),
        Draws(subjects, 1, "g", "q", role="follower"),
        Draws(subjects, 1, "g", "p", role="observer"),
    ]
    numbers = np.array([draws.uniform(purpose) for draws in streams for purpose in "xy"])
    assert len(np.unique(numbers)) == numbers.size
    assert abs(np.corrcoef(numbers) - np.eye(12)).max() < 4.5 / 2000**0.5


def test_distributions():
    draws = Draws(np.arange(20_000), 1)
    assert stats.kstest(draws.normal("z"), "norm").pvalue > 1e-4
    picked = np.bincount(draws.pick("p", np.tile([0, 1.0, 0, 3, 0], (20_000, 1))), minlength=5)
    assert stats.binomtest(picked[1], picked[1] + picked[3], 0.25).pvalue > 1e-4
    assert picked[[0, 2, 4]].sum() == 0
