from collections import Counter
from itertools import combinations, product
from math import exp, log

import networkx as nx
import numpy as np
import polars as pl
import pytest
from brute_force import alien_words
from building import YOKED, matrix, subject, within
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from epicycle.analysis import compare, figures
from epicycle.environments import InputError
from epicycle.environments.aliens import Aliens, AliensTrial
from epicycle.scenarios import load

TWO = {"common_cause": "C>A C>B", "common_effect": "A>C B>C"}
WORDS = np.array([[1, 1, 1], [1, 2, 1], [1, 1, 2], [1, 2, 3]])
CHANCES = np.array([[0.6724, 0.2952, 0.0036, 0.0288], [0.0964, 0.8712, 0.0036, 0.0288]])


def aliens(subjects=1, task=None, **group):
    task = {"kind": "aliens", "structures": TWO, **(task or {})}
    return {"subjects": subjects, "task": task, "groups": {"g": group}}


def watched(words):
    return AliensTrial(np.zeros(np.shape(words), bool), np.array(words))


@st.composite
def graphs(draw):
    names = "ABCD"[: draw(st.integers(3, 4))]
    pairs = list(combinations(draw(st.permutations(names)), 2))
    edges = draw(st.lists(st.sampled_from(pairs), min_size=1, unique=True))
    masked = draw(st.lists(st.sampled_from(names), max_size=len(names) - 2, unique=True))
    structures = {"drawn": nx.DiGraph(edges), "none": ""}
    return names, edges, {"aliens": len(names), "masked": masked, "structures": structures}


def test_the_pattern_probabilities():
    rules = Aliens(structures=TWO).rules
    chances = rules.likelihood(rules.hypotheses.graphs[:, None], watched(WORDS), [0.8, 10])
    assert chances * [1, 2, 1, 1] == pytest.approx(CHANCES)  # C may match A, or B.


@given(graphs(), st.sampled_from([0.0, 0.3, 0.8, 1.0]), st.integers(2, 4), st.integers(0, 3))
def test_likelihood_is_brute_force_over_words(drawn, transmission, vocabulary, move):
    names, edges, task = drawn
    rules = Aliens(**task, zaps=1).rules
    worlds = alien_words(edges, names, transmission, vocabulary, [None, *names][move])
    zap = np.tile(rules.moves[0][move], (len(worlds), 1))
    cells = rules.trial_type(rules.hide(AliensTrial(zap, np.array(list(worlds)))))
    expected = np.bincount(cells, list(worlds.values()), rules.trial_type_count)
    ours = rules.likelihood(matrix(edges, names), rules.trial_types[1], [transmission, vocabulary])
    assert ours * (rules.trial_types[0] == move) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("masked", [[], ["B"]])
@pytest.mark.parametrize("seed", range(3))
def test_sampled_words_agree_with_the_likelihood(simulate, seed, masked):
    order = np.random.default_rng(seed).permutation(list("ABCD"))
    edges = [tuple(map(str, pair)) for i, pair in enumerate(combinations(order, 2)) if i != seed]
    task = {"aliens": 4, "structures": {"drawn": nx.DiGraph(edges), "none": ""}, "masked": masked}
    task |= {"blocks": ["drawn"], "trials": 4, "zaps": 16, "transmission": 0.5, "vocabulary": 4}
    run = simulate(aliens(1500, task, model="guess"))
    rules = run.task.rules
    moves, trials = rules.read(run.events)
    seen = np.bincount(rules.trial_type(trials), minlength=rules.trial_type_count)
    chances = rules.likelihood(matrix(edges, "ABCD"), rules.trial_types[1], [0.5, 4])
    expected = chances * np.bincount(moves)[rules.trial_types[0]]
    assert not seen[chances == 0].any()
    assert chisquare(seen[chances > 0], expected[chances > 0], ddof=4).pvalue > 1e-4


@pytest.mark.parametrize(
    ("model", "masked", "expected"),
    [
        ("bayes", [], [0.7880, 0.8546, 0.9233, 0.9738]),
        ("bayes", ["C"], [0.7880, 0.8525, 0.9224, 0.9725]),
        ("match_tally", [], [0.7880, 0.7235, 0.8027, 0.8799]),
        ("last_match", [], [0.7880] * 4),
    ],
)
def test_exact_accuracy_over_every_sequence_of_patterns(model, masked, expected):
    sequences = np.array(list(product(range(4), repeat=8)))
    learner, _ = subject(aliens(len(sequences), {"masked": masked}, model=model))
    weights = CHANCES[:, sequences].prod(-1).T
    accuracy = []
    for pattern in sequences.T:
        learner.observe(learner.rules.hide(watched(WORDS[pattern])))
        best = learner.answer() > learner.answer().max(1, keepdims=True) - 1e-9
        accuracy.append((weights * best / best.sum(1, keepdims=True)).sum() / 2)
    assert np.take(accuracy, [0, 1, 3, 7]) == pytest.approx(expected, abs=5.1e-5)


def test_decay_and_gain_act_on_the_log_odds(simulate):
    params = {"decay": 0.5, "response_gain": 0.7}
    learner, _ = subject(aliens(model="bayes", params=params))
    for pattern in (0, 1, 1):
        learner.observe(watched(WORDS[[pattern]]))
    odds = sum(
        exp(-0.5 * age) * log(CHANCES[0, k] / CHANCES[1, k]) for age, k in enumerate((1, 1, 0))
    )
    assert learner.answer()[0, 0] == pytest.approx(1 / (1 + exp(-odds)))

    said = simulate(aliens(5000, model="bayes", params=params)).judgements
    said = said.filter(question="common_cause", problem="common_effect")
    chance = 1 / (1 + (1 / said["value"] - 1) ** 0.7)
    within(4, said["response"].sum(), chance.sum(), (chance * (1 - chance)).sum() ** 0.5)


def test_the_shared_scenario_logs_guesses_and_words(simulate):
    run = simulate("aliens")
    assert run.events["words"].str.contains(r"^w\d+ w\d+ w\d+$").all()
    assert set(run.events["zap"]) == {""}
    assert set(run.subjects["role"]) == {"passive"}
    guesses = run.judgements.group_by("group", "subject", "problem", "trial").agg(
        pl.sum("response", "value")
    )
    assert (guesses["response"] == 1).all()
    assert guesses["value"].to_numpy() == pytest.approx(1)
    exact = np.array([0.9738, 0.8799, 0.7880, 0.5])
    within(4, compare(run)["accuracy"].to_numpy(), exact, np.sqrt(exact * (1 - exact) / 2000))


def test_zapping_separates_what_watching_cannot(simulate):
    alike = ["chain_ABC", "chain_CBA", "cause_B"]
    groups = {"ideal": {"model": "bayes", "roles": YOKED}}
    run = simulate("zapping", {"task.blocks": alike}, subjects=100, groups=groups)
    leaders = run.judgements.filter(role="autonomous")
    before = leaders.filter(pl.col("question").is_in(alike), trial=10)["value"].to_numpy()
    assert np.ptp(before.reshape(-1, 3), axis=1).max() < 1e-9
    assert leaders.filter(trial=15)["correct"].mean() > 0.9
    observers = run.judgements.filter(role="observer")
    assert (leaders["value"] - observers["value"]).abs().max() < 1e-9
    assert leaders["response"].equals(observers["response"])
    zapped = run.events.filter(pl.col("zap") != "")
    assert set(zapped["trial"]) == set(range(11, 16))
    assert zapped["words"].str.contains("ZAP").all()


def test_groups_may_differ_in_size_and_are_pooled(simulate):
    run = simulate("population")
    assert Counter(run.subjects["group"]) == {
        "guessers": 1000,
        "one_trial": 500,
        "integrators": 500,
    }
    together = figures(run)["learning"].axes[0].lines[3].get_ydata()[-1]
    assert together == pytest.approx(100 * run.judgements.filter(trial=8)["correct"].mean())


def test_a_structure_met_again_gets_a_suffix(simulate):
    blocks = ["common_cause", "common_effect", "common_cause"]
    problems = simulate(aliens(1, {"blocks": blocks}, model="bayes")).problems
    assert problems.select("problem", "order").rows()[2] == ("common_cause#2", 3)


@pytest.mark.parametrize(
    ("task", "model", "message"),
    [
        (
            {"structures": TWO | {"ring": "A>B B>A"}},
            "bayes",
            "task.structures.ring: A>B B>A is a cycle",
        ),
        ({"vocabulary": 1}, "bayes", "task.vocabulary: should be greater than or equal to 2"),
        ({"masked": ["A", "B"]}, "bayes", "task.masked: at least two"),
        ({"masked": ["A"]}, "last_match", "cannot be masked"),
        ({"structures": TWO | {"again": "C>B C>A"}}, "bayes", "listed twice"),
        ({"structures": {"x": "A>B", "y": "B>A"}}, "match_tally", "needs three aliens"),
        ({}, "neurath", "one pair at a time"),
        ({}, "counting", "cannot do the aliens task"),
        ({"blocks": ["common_caus"]}, "bayes", "did you mean 'common_cause'"),
    ],
)
def test_bad_input_is_refused_by_name(task, model, message):
    with pytest.raises(InputError, match=message):
        load(aliens(1, task, model=model))
