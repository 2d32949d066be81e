"""Invented people who rate on a slider, each kind with one habit. Nothing here is from Epicycle."""

from dataclasses import dataclass

import numpy as np

PEOPLE = 16
TRIALS = 48
COMPOUNDS = {"A": [1, 0], "B": [0, 1], "A B": [1, 1]}


@dataclass(frozen=True)
class Trials:
    cues: np.ndarray  # (people, trials): each one's place in COMPOUNDS.
    outcomes: np.ndarray

    @property
    def present(self):
        return np.array(list(COMPOUNDS.values()), float)[self.cues]


def trials_of(random):
    """A brings the outcome at first, and B does from halfway. Each person has their own order."""
    cues = random.permuted(np.tile(np.arange(TRIALS) % 3, (PEOPLE, 1)), axis=1)
    chances = np.where(np.arange(TRIALS)[:, None] < TRIALS / 2, [0.9, 0.1, 0.9], [0.1, 0.9, 0.9])
    return Trials(cues, random.random(cues.shape) < chances[np.arange(TRIALS), cues])


# What people expect before each trial, from 0 to 1.


def no_learning(trials, random):
    return np.tile(random.uniform(0.3, 0.7, (PEOPLE, 1)), TRIALS)


def rescorla_wagner(trials, random):
    rates = random.uniform(0.15, 0.4, (PEOPLE, 1))
    weights = np.zeros((PEOPLE, 2))
    expected = np.empty((PEOPLE, TRIALS))
    for trial in range(TRIALS):
        present = trials.present[:, trial]
        expected[:, trial] = (weights * present).sum(1)
        weights += rates * present * (trials.outcomes[:, trial] - expected[:, trial])[:, None]
    return expected


def kalman(trials, random):
    drifts = random.uniform(0.002, 0.02, (PEOPLE, 1, 1))
    weights = np.zeros((PEOPLE, 2))
    covariance = np.tile(np.eye(2), (PEOPLE, 1, 1))
    expected = np.empty((PEOPLE, TRIALS))
    for trial in range(TRIALS):
        present = trials.present[:, trial]
        expected[:, trial] = (weights * present).sum(1)
        shared = np.einsum("pij,pj->pi", covariance, present)
        gain = shared / ((shared * present).sum(1, keepdims=True) + 0.2)
        weights += gain * (trials.outcomes[:, trial] - expected[:, trial])[:, None]
        covariance += drifts * np.eye(2) - gain[:, :, None] * shared[:, None]
    return expected


# Habits. Each turns opinions, from about 0 to 100, into ratings. `strength` is from 0 to 1.


def no_habit(opinions, trials, strength, random):
    return opinions


def habituating(opinions, trials, strength, random):
    return opinions + 20 * strength * (2 * np.exp(-np.arange(TRIALS) / 12) - 1)


def leaving_the_slider(opinions, trials, strength, random):
    ratings = opinions.copy()
    for trial in range(1, TRIALS):
        left = random.random(PEOPLE) < 0.6 * strength[:, 0]
        ratings[left, trial] = ratings[left, trial - 1]
    return ratings


def favouring_the_ends(opinions, trials, strength, random):
    return 50 + (1 + 2 * strength) * (opinions - 50)


def reversing_the_scale(opinions, trials, strength, random):
    since = np.arange(TRIALS) - random.integers(0, TRIALS - 4, (PEOPLE, 1))
    return np.where((since >= 0) & (since < 4 * strength), 100 - opinions, opinions)


def rounding_to_tens(opinions, trials, strength, random):
    return np.where(strength > 0.4, opinions.round(-1), opinions)


def giving_up_halfway(opinions, trials, strength, random):
    has_given_up = (strength > 0.7) & (np.arange(TRIALS) >= TRIALS / 2)
    return np.where(has_given_up, random.uniform(0, 100, opinions.shape), opinions)


def slipping(opinions, trials, strength, random):
    slips = random.random(opinions.shape) < 0.1 * strength
    return np.where(slips, random.uniform(0, 100, opinions.shape), opinions)


def wandering(opinions, trials, strength, random):
    return opinions + random.normal(0, 3 * strength, opinions.shape).cumsum(1)


def being_startled(opinions, trials, strength, random):
    after_an_outcome = np.pad(trials.outcomes[:, :-1], [(0, 0), (1, 0)])
    return opinions + 12 * strength * after_an_outcome


def liking_one_cue(opinions, trials, strength, random):
    liked = random.integers(0, 2, PEOPLE)
    return opinions + 15 * strength * trials.present[np.arange(PEOPLE), :, liked]


TRUTHS = [no_learning, rescorla_wagner, kalman]
HABITS = {
    "None": no_habit,
    "Habituating": habituating,
    "Leaving the slider where it was": leaving_the_slider,
    "Favouring the ends of the scale": favouring_the_ends,
    "Reversing the scale for a few trials": reversing_the_scale,
    "Rounding to tens": rounding_to_tens,
    "Giving up halfway": giving_up_halfway,
    "Slipping to any rating": slipping,
    "Wandering up and down": wandering,
    "Rating higher just after an outcome": being_startled,
    "Liking one cue from the start": liking_one_cue,
}


def study(seed, truth, habit):
    """The columns of a file. Age changes nothing in learning, but the old have stronger habits."""
    random = np.random.default_rng(seed)
    trials = trials_of(random)
    opinions = 15 + 70 * truth(trials, random) + random.normal(0, 8, (PEOPLE, TRIALS))
    is_old = np.arange(PEOPLE) % 2 == 1
    strength = (random.uniform(0.2, 0.6, PEOPLE) + 0.4 * is_old)[:, None]
    return {
        "id": np.arange(PEOPLE).repeat(TRIALS),
        "age": np.where(is_old, "old", "young").repeat(TRIALS),
        "cues": np.array(list(COMPOUNDS))[trials.cues].ravel(),
        "outcome": np.where(trials.outcomes, "US", "none").ravel(),
        "rating": habit(opinions, trials, strength, random).clip(0, 100).round().ravel(),
    }
