"""The facts in a report's sentences are those of the study, for every task and kind of run."""

import re
from contextlib import closing
from itertools import islice

import polars as pl
import pytest
from building import YOKED, lights
from playing import Clock, Player, study
from scipy import stats

from epicycle.analysis import fit, fits, import_data, report
from epicycle.analysis.report.fit_methods import fit_in_words
from epicycle.analysis.report.methods import methods
from epicycle.analysis.report.tables import formatted
from epicycle.analysis.report.views import view_of
from epicycle.scenarios import load
from epicycle.scenarios import simulate as in_memory
from epicycle.scenarios.study.database import FILE, connect
from epicycle.scenarios.study.host import Host

SLIPS = r"(?<![\d.,])(?<!to )1 (trial|problem|light|block|set|subject|participant)s|\b0 comp|None"


def methods_of(run):
    shown = view_of(run)
    text = methods(run, shown.task_in_words(), shown.tests_in_words())
    assert not re.search(SLIPS, text + shown.headline())
    return text


def assert_says(text, *facts):
    assert [fact for fact in facts if fact not in text] == []


@pytest.mark.parametrize(
    ("task", "group", "facts"),
    [
        (
            {"kind": "lights", "lights": 3, "trials": 1, "covers": 0, "reliability": 1}
            | {"structures": {"s": {"edges": "A>B", "hypotheses": ["A>B", "B>A", "A>C"]}}},
            {"model": "guess", "roles": YOKED[:2]},
            [
                "3 lights. Each met 1 problem (s: A>B). A problem had 1 trial.",
                "one of 3 candidates. A move could push 1 light and cover none. A sensor always",
                "The study had 1 yoked set.",
            ],
        ),
        (
            {"kind": "aliens", "trials": 3, "zaps": 2, "transmission": 0.7, "masked": ["C"]}
            | {"structures": {"x": "C>A", "y": "A>C"}, "blocks": ["x", "y", "x"]},
            {"model": "guess"},
            ["3 blocks, counting repeats", "3 trials, and then one was zapped on each of 2", "0.7"],
        ),
        (
            {"kind": "conditioning", "designs": {"d": ["2A+", "#A"]}, "configural_cues": True},
            {"model": "rescorla_wagner", "params": {"rate": 0.25}},
            ["“d” (2A+ | #A)", "configural_cues = true", "rate = 0.25", "1 simulated subject."],
        ),
        (
            {
                "kind": "contingency",
                "tables": {"t": {"counts": [1, 3, 4, 2]}},
                "direction": "preventive",
            },
            {"model": "delta_p"},
            ["1 contingency table", "10 cases, shown all at once", "prevents", "of strength."],
        ),
    ],
    ids=["lights", "aliens", "conditioning", "contingency"],
)
def test_the_methods_of_a_simulation(task, group, facts):
    run = in_memory({"subjects": 1, "seed": 7, "task": task, "groups": {"g": group}})
    assert_says(methods_of(run), *facts, "with the seed 7")


def test_settings_that_differ_between_conditions_are_given_as_ranges():
    arms = {"short": {"task.trials": 2}, "long": {"task.reliability": 0.5}}
    run = in_memory(lights(2, model="guess") | {"arms": arms})
    assert_says(methods_of(run), "2 to 8 trials", "probability 0.5 to 0.8")


def test_the_methods_of_imported_ratings(case):
    assert_says(
        methods_of(case("exports", "gorilla.csv")),
        "4 cues (A, B, C and D)",
        "8 trials with feedback, and a participant gave 10 ratings",
        "There were 3 participants. The study had 2 groups, with 1 in “ctl” and 2 in “exp”.",
        "averaged in each phase",
    )


def test_the_methods_of_imported_tables(tmp_path):
    frame = pl.DataFrame({"present": [1, 1, 0], "effect": [1, 0, 0], "cause": [None, None, 1]})
    mapping = {"task": {"kind": "contingency"}, "columns": {name: name for name in frame.columns}}
    text = methods_of(import_data(frame, tmp_path / "run", map=mapping))
    assert_says(text, "3 cases, shown in turn", "took the question to be", "was 1 participant.")


@pytest.fixture(scope="module")
def uneven_sets(tmp_path_factory):
    """Four leaders. Two have both partners, one has only an observer, and one has nobody."""
    rows = [(f"a{n}", "autonomous", None, "A>B") for n in range(4)]
    rows += [(f"f{n}", "follower", f"a{n}", "none") for n in range(2)]
    rows += [(f"o{n}", "observer", f"a{n}", "A>B" if n else "B>A") for n in range(3)]
    frame = pl.DataFrame(rows, ["participant", "role", "leader", "judgement"], orient="row")
    frame = frame.with_columns(push=pl.lit("A"), lit=pl.lit("A B"))
    task = {"kind": "lights", "reliability": 0.9, "structures": {"main": "A>B"}}
    mapping = {"task": task, "columns": {name: name for name in frame.columns}}
    return import_data(frame, tmp_path_factory.mktemp("sets"), map=mapping)


def test_sets_that_are_not_whole_are_counted_as_they_are(uneven_sets):
    assert_says(
        methods_of(uneven_sets),
        "There were 9 participants.",
        "2 yoked sets of 1 leader, 1 follower and 1 observer; 1 yoked set of 1 leader and 1 obs",
        "No partner was recorded for 1 leader.",
    )


def test_a_gap_that_is_not_known_is_given_with_its_interval(case):
    run = case("partners", drop={"condition": "naive"})
    low, high = stats.ttest_1samp([1] * 5 + [-1] + [0] * 14, 0).confidence_interval()
    gap = f"20.0 points of accuracy (95% interval {100 * low:.1f} to {100 * high:.1f})"
    assert_says(view_of(run).headline(), "did not differ detectably", gap)


def test_a_model_that_is_yoked_to_people(uneven_sets):
    group = {"model": "guess", "roles": ["observer"], "follows": {"run": uneven_sets.folder}}
    run = in_memory({"groups": {"g": group}})
    assert_says(
        methods_of(run),
        "There were 4 participants.",
        "had people in the role autonomous and the model guess",
        "The simulation was run",
    )
    assert_says(
        view_of(run).headline(), "The data do not show whether the model guess", "95% interval"
    )


@pytest.fixture
def served(tmp_path):
    """Let some players finish a study, while one more only begins it. Gives the imported run."""

    def serving(scenario, players):
        with closing(connect(tmp_path / FILE)) as database:
            host = Host(load(scenario), database, Clock())
            for _ in range(players):
                Player(host).join().play()
            Player(host).join().play("move", puzzle=1)
        return import_data(tmp_path, tmp_path / "imported")

    return serving


def test_the_methods_of_a_served_study(served):
    assert_says(
        methods_of(served(study(["autonomous"], subjects=3), 2)),
        "3 lights. Each met 1 problem (chain: A>B B>C). A problem had 2 trials.",
        "There were 2 participants. Participants reported their beliefs after every trial.",
        "left out 1 other participant who had yet to finish.",
        "played in a web browser",
    )


def test_people_who_are_yoked_to_a_model(served, simulate):
    source = study(subjects=4) | {"groups": {"ideal": {"model": "bayes", "params": {"lapse": 0.5}}}}
    follows = {"run": str(simulate(source).folder)}
    group = {"model": "human", "roles": ["follower"], "follows": follows}
    run = served(source | {"groups": {"people": group}}, 3)
    assert_says(
        report(run).read_text("utf-8"),
        "There were 3 participants.",
        "3 yoked sets of 1 leader and 1 follower.",
        "had the model bayes",
        "lapse = 0.5",
        "and people in the role follower, and took the leaders from an earlier run.",
        "people, who repeated the trials of the model bayes",
        "is no effect of choosing",
    )


def test_a_sweep_over_models_that_follow_people_draws_the_share_of_right_picks(case):
    follows = {"run": case("two_candidates").folder}
    group = {"model": "bayes", "roles": ["observer"], "follows": follows}
    shown = view_of(in_memory({"groups": {"g": group}, "sweep": {"groups.g.params.lapse": [0, 1]}}))
    _, scores = islice(shown.sections(), 2)
    drawn = [value for line in scores.figure.axes[0].lines for value in line.get_ydata()]
    assert sorted(drawn) == pytest.approx(sorted(100 * shown.table["exact"]))


@pytest.mark.parametrize(
    ("to", "words"), [("interventions", "interventions"), ("both", "interventions and judgements")]
)
def test_the_methods_say_what_a_fit_was_to(to, words):
    run = in_memory(lights(2, {"lights": 2, "structures": {"s": "A>B"}}, "beliefs", model="guess"))
    fit(run, "guess/random", to=to, workers=1)
    text = fit_in_words(fits(run), run)
    assert f"fitted to the {words} of 2 subjects." in text
    assert "a move's value" not in text


@pytest.mark.parametrize(("shares", "words"), [(True, "as a share"), (False, "as its policy gave")])
def test_the_methods_say_how_a_fit_valued_moves(case, shares, words):
    run = case("two_candidates", keep={"id": ["s0", "s1"]})
    fit(run, "bayes", to="interventions", fix={"shares": shares}, workers=1)
    text = fit_in_words(fits(run), run)
    assert f"In the model bayes, a move's value was taken {words}" in text
    assert "choice between shares" not in text
    assert "was not counted in their BIC" in text  # With one trial, nothing can decay.


def responses(folder, values, **keys):
    """Two people's responses to a cue that is always followed by the outcome, and to another."""
    rows = [
        (who, cue, outcome, value + gap * (trial % 3))
        for who, gap in [("p", values[0] / 50), ("q", values[0] / 20)]
        for trial, learnt in enumerate(values)
        for cue, outcome, value in [("A", "US", learnt), ("B", "none", values[0])]
    ]
    frame = pl.DataFrame(rows, ["participant", "cues", "outcome", "judgement"], orient="row")
    mapping = {"task": {"kind": "conditioning"}, "columns": {name: name for name in frame.columns}}
    return import_data(frame, folder / "run", map=mapping | keys)


def test_the_methods_of_a_fit_to_ratings(tmp_path):
    run = responses(tmp_path, [80.0, 50, 35, 27, 24, 22, 21, 20], scale=[0, 100])
    models = fit(run, "rescorla_wagner", workers=1)
    text = fit_in_words(fits(run), run)
    for name, free in models.select("model", "free").rows():
        said = re.search(rf"{name} had the free parameters (.*?)\. ", text)[1]
        assert re.split(", | and ", said) == free.split()
    assert_says(
        text,
        "The model rescorla_wagner and the baselines",
        "The baseline trend had",
        "response_stickiness is the chance",
        "at an end of the scale",
        "response_slope was negative",
    )


def test_a_measure_in_raw_units_is_reported_in_them(tmp_path):
    volts = [2e-5, 4e-5, 5e-5, 7e-5]
    contrasts = {"learning": {"higher": "A", "lower": "B"}}
    run = responses(tmp_path, volts, contrasts=contrasts)
    shown = view_of(run)
    assert_says(shown.answer(), "from 0.000021 for “B” to 0.000046 for “A”", "is 0.000025")
    assert [row[2] for row in formatted(shown.table)[1]] == ["0.000046", "0.000021"]
    assert_says(methods_of(run), "gave 8 responses", "the units in which they were recorded")
    assert "escaled" not in methods_of(run)


def test_a_figure_says_what_it_leaves_out():
    structures = {f"s{n}": "A>B" for n in range(20)} | {"drawn": "random"}
    run = in_memory(lights(6, {"lights": 2, "trials": 1, "structures": structures}, model="guess"))
    shown = view_of(run)
    (chosen,) = shown.what_leaders_chose()
    (beliefs,) = shown.beliefs()
    assert "Only the first 18 of 21 problems" in chosen.text
    assert_says(beliefs.text, "Only the first 6 of 20", "differed between subjects are not drawn")


def test_a_blank_cell_means_only_that_it_does_not_apply():
    columns = {"role": ["autonomous", "follower", "observer"], "difference": [None, 0.1, 0.2]}
    columns |= {"low": [None, None, 0.1], "high": [None, None, 0.3], "left_out": 0, "note": None}
    headings, rows, _ = formatted(pl.DataFrame(columns))
    assert headings == ["role", "difference", "95% interval"]
    assert [row[2] for row in rows] == ["", "undefined", "[0.1000, 0.3000]"]
