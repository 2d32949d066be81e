from collections import Counter
from itertools import permutations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from brute_force import all_graphs, edges_of, lit_sets
from building import FOUR, lights, matrix, trial, within
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from epicycle.environments import Draws
from epicycle.environments.graphs.hypotheses import AcyclicGraphs, AllGraphs
from epicycle.environments.lights import Lights

rates = st.sampled_from([0.0, 0.05, 0.5, 0.8, 1.0])


def rules(names="ABCD", **task):
    return Lights(lights=list(names), structures={"none": ""}, **task).rules


@st.composite
def set_ups(draw):
    names = "ABCDE"[: draw(st.integers(2, 5))]
    edges = draw(st.lists(st.sampled_from(list(permutations(names, 2))), max_size=9, unique=True))
    roles = draw(st.lists(st.sampled_from("+-..."), min_size=len(names), max_size=len(names)))
    push, cover = ("".join(n for n, r in zip(names, roles, strict=True) if r == s) for s in "+-")
    return names, tuple(edges), push, cover


@pytest.mark.parametrize(
    ("structure", "expected"),
    [
        (
            "diamond",
            {"A": 0.04, "AB": 0.032, "AC": 0.032, "ABC": 0.0256}
            | {"ABD": 0.128, "ACD": 0.128, "ABCD": 0.6144},
        ),
        ("loop", {"A": 0.2, "AB": 0.16, "ABC": 0.128, "ABCD": 0.512}),
    ],
)
def test_known_outcomes_of_pushing_a(structure, expected):
    graph = matrix(edges_of(FOUR[structure]), "ABCD")
    for lit, chance in expected.items():
        assert rules().likelihood(graph, trial("A", "", lit), [0.8, 0]) == pytest.approx(chance)


@pytest.mark.parametrize("background", [0.0, 0.1])
@given(set_ups(), rates)
def test_likelihood_is_brute_force_over_working_sensors(background, set_up, reliability):
    names, edges, push, cover = set_up
    chances = lit_sets(edges, names, push, cover, reliability, background)
    free = rules(names, pushes="any", covers="any")
    move, cells = free.trial_types
    cells = cells[move == free.intervention(f"push {' '.join(push)} cover {' '.join(cover)}")]
    ours = free.likelihood(matrix(edges, names), cells, [reliability, background])
    theirs = np.array([chances["".join(np.compress(lit, list(names)))] for lit in cells.lit])
    assert ours == pytest.approx(theirs, abs=1e-12)
    assert ((ours == 0) == (theirs == 0)).all()


def test_likelihood_on_the_complete_graph():
    edges = tuple(permutations("ABCD", 2))
    for lit, chance in lit_sets(edges, "ABCD", "B", "", 0.3).items():
        ours = rules().likelihood(matrix(edges, "ABCD"), trial("B", "", lit), [0.3, 0])
        assert ours == pytest.approx(chance, rel=1e-12)


@given(st.integers(0, 542), rates, rates)
def test_acyclic_likelihood_is_the_noisy_or_product(number, reliability, background):
    free = rules(pushes="any", covers="any", hypotheses="acyclic")
    graph = free.hypotheses.graphs[number]
    cells = free.trial_types[1]
    on = 1 - (1 - background) * (1 - reliability) ** (cells.lit @ graph.astype(int))
    expected = np.where(cells.free, np.where(cells.lit, on, 1 - on), 1).prod(1)
    assert free.likelihood(graph, cells, [reliability, background]) == pytest.approx(expected)


def test_the_classic_game_has_its_published_sizes():
    classic = rules()
    assert (len(classic.interventions), classic.trial_type_count) == (16, 80)
    assert len(np.unique(classic.hypotheses.graphs, axis=0)) == 4096
    assert len(rules(pushes="any", covers="any").interventions) == 3**4


@pytest.mark.parametrize(("size", "count"), [(3, 25), (4, 543), (5, 29281)])
def test_acyclic_graphs_are_counted_and_listed(size, count):
    graphs = AcyclicGraphs(size)
    assert graphs.count == len(graphs.graphs) == count
    assert graphs.density[0, 1] == pytest.approx(graphs.graphs[:, 0, 1].mean())


@pytest.mark.parametrize("hypotheses", [AcyclicGraphs(3), AcyclicGraphs(4), AllGraphs(3)])
def test_drawn_graphs_are_uniform(hypotheses):
    drawn = Counter(map(bytes, hypotheses.draw("test", Draws(np.arange(30_000), 1))))
    assert set(drawn) == set(map(bytes, hypotheses.graphs))
    assert chisquare(list(drawn.values())).pvalue > 1e-4


def test_the_table_of_forms_gives_every_likelihood():
    for free in rules(), rules(pushes="any", covers="any", hypotheses="acyclic"):
        space = free.likelihood_table()
        believed = [0.37, 0.21]
        direct = free.likelihood(space.graphs, free.trial_of_type[:, None], believed)
        assert space.values(believed)[space.form, 0] == pytest.approx(direct, rel=1e-11)
    assert len(all_graphs("ABC", acyclic=True)) == len(
        rules("ABC", hypotheses="acyclic").likelihood_table().graphs
    )


def test_outcomes_are_drawn_with_their_likelihood(simulate):
    structure = "A>B B>C C>A C>D B>A"
    trials = 20_000
    task = {"structures": {"s": structure}, "trials": 20, "background": 0.15, "reliability": 0.6}
    params = {"script": ["push A cover D", "push B"]}
    events = simulate(lights(2000, task, model="guess", policy="script", params=params)).events
    for push, cover in [("A", "D"), ("B", "")]:
        seen = Counter(events.filter(push=push)["lit"].str.replace_all(" ", ""))
        chances = lit_sets(edges_of(structure), "ABCD", push, cover, 0.6, 0.15)
        assert set(seen) <= set(chances)
        expected = [trials * chance for chance in chances.values()]
        assert chisquare([seen[lit] for lit in chances], expected).pvalue > 1e-4


def test_sensors_can_differ_in_reliability(simulate):
    graph = nx.DiGraph(
        [("A", "B", {"reliability": 0.3}), ("A", "C"), ("A", "D", {"reliability": 1})]
    )
    group = {"model": "guess", "policy": "script", "params": {"script": ["push A"]}}
    run = simulate(lights(1000, {"structures": {"fork": graph}}, **group))
    assert set(run.problems["structure"]) == {"A>B:0.3 A>C A>D:1.0"}
    for light, chance in {"B": 0.3, "C": 0.8, "D": 1}.items():
        share = run.events["lit"].str.contains(light).mean()
        within(4, share, chance, (chance * (1 - chance) / 8000) ** 0.5)


def test_a_yoked_set_shares_its_drawn_apparatus(simulate):
    task = {
        "structures": {"any": "random", "sparse": {"edge_probability": 0.4}},
        "hypotheses": "acyclic",
        "reliability": {"uniform": [0.5, 0.5]},
    }
    problems = simulate(lights(500, task, model="guess", roles=["autonomous", "follower"])).problems
    sets = problems.group_by("subject", "problem").agg(pl.n_unique("structure", "reliability"))
    assert sets["structure"].max() == sets["reliability"].max() == 1
    assert problems["reliability"].n_unique() == 1000
    graphs = [nx.DiGraph(edges_of(text)) for text in problems.filter(problem="sparse")["structure"]]
    assert all(map(nx.is_directed_acyclic_graph, graphs))
    within(4, np.mean([g.number_of_edges() for g in graphs]), 2.4, (6 * 0.24 / 500) ** 0.5)


@pytest.mark.parametrize(
    "text", ["A>B B>C", "A -> B, B -> C", " b>c ;a → b ", "A>B>C", "A-->B,B>C", "A>B\r\nB>C"]
)
def test_edges_read_as_people_type_them(text):
    task = Lights(structures={"s": text})
    assert task.apparatus("s", Draws(np.ones(1, int))).structures == ["A>B B>C"]


@pytest.mark.parametrize("model", ["neurath", "edge_tester", "simple_endorser", "counting"])
def test_ten_lights(simulate, model):
    task = {"lights": 10, "structures": {"ring": "A>B>C>D>E>F>G>H>I>J>A"}, "trials": 4}
    run = simulate(lights(3, task, model=model))
    assert len(run.judgements) == 3 * 90
    ring = rules("ABCDEFGHIJ")
    graph = np.roll(np.eye(10, dtype=bool), 1, 1)
    assert ring.by_intervention(
        ring.likelihood(graph, ring.trial_types[1], [0.8, 0])
    ) == pytest.approx(1)


def test_problems_may_differ_in_their_candidates(simulate):
    pair = {"edges": "A>B B>C", "hypotheses": ["A>B B>C", "A>B A>C"]}
    task = {"lights": 3, "trials": 1, "structures": {"pair": pair, "open": "A>B B>C"}}
    prior = simulate(lights(1, task, "beliefs", model="bayes")).judgements.filter(trial=0)
    assert prior.filter(problem="pair")["value"].to_list() == pytest.approx([1, 0.5, 0, 0.5, 0, 0])
    assert prior.filter(problem="open")["value"].to_list() == pytest.approx([0.5] * 6)
