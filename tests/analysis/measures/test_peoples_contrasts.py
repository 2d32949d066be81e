"""For people, a contrast is about the numbers that `compare` prints."""

from collections import defaultdict
from statistics import mean

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from epicycle.analysis import compare, contrast, export, import_data, power, score, trace
from epicycle.environments import InputError

COLUMNS = {"participant": "id", "cues": "cue", "outcome": "out", "judgement": "said"}


def imported(folder, rows, names, effects=None, **keys):
    """Ratings from rows whose columns have some `names`. Those not in COLUMNS are our own names."""
    frame = pl.DataFrame(rows, names.split(), orient="row", infer_schema_length=None)
    if "out" not in frame:
        frame = frame.with_columns(out=pl.lit("probe"))
    ours = set(frame.columns) - {*COLUMNS.values(), *keys.get("covariates", ())}
    task = {"kind": "conditioning", "effects": effects or {}}
    mapping = {"task": task, "columns": COLUMNS | {name: name for name in ours}, **keys}
    return import_data(frame, folder / "run", map=mapping, replace=True)


def test_a_term_is_the_mean_of_all_the_answers_unless_told_otherwise(case):
    run = case("last_answer")
    rows = [contrast(run, higher="A", lower="B", **keys) for keys in ({}, {"last": 1})]
    found = pl.concat(rows).select("answers", pl.col("difference").round(3)).rows()
    assert found == [("all", 0.338), ("last 1", -0.091)]
    with pytest.raises(InputError, match="either `first` or `last`"):
        contrast(run, higher="A", first=1, last=1)


def test_a_problems_name_covers_every_time_that_it_was_met(case):
    run = case("repeats")
    assert contrast(run, higher="easy: A", lower="hard: A")["difference"][0] == pytest.approx(0.395)
    assert contrast(run, higher="easy#1", lower="hard#1")["difference"][0] == pytest.approx(0.01)


ANSWER = st.tuples(st.sampled_from("AB"), st.integers(0, 10))
BLOCK = st.tuples(st.sampled_from(["easy", "hard"]), st.lists(ANSWER, max_size=3))


@settings(max_examples=12)
@given(st.lists(st.lists(BLOCK, min_size=1, max_size=3), min_size=2, max_size=3), st.integers(1, 3))
def test_compare_and_contrast_give_the_same_means_as_a_plain_loop(tmp_path, people, count):
    rows = []
    said = defaultdict(lambda: defaultdict(list))
    for person, blocks in enumerate(people):
        for order, (problem, answers) in enumerate(blocks):
            for trial, (cue, rating) in enumerate([("A", 5), ("B", 4), *answers]):
                phase = "early" if trial < 3 else "late"
                rows.append((person, order, problem, phase, trial, cue, rating / 10))
                said[problem, phase, cue][person].append(rating / 10)
    run = imported(tmp_path, rows, "id order problem phase trial cue said")

    def expected(cue, chosen=slice(None)):
        means = {key: mean(mean(x[chosen]) for x in each.values()) for key, each in said.items()}
        return pytest.approx({key[:2]: value for key, value in means.items() if key[2] == cue})

    def found(table, column):
        return {(row["problem"], row["phase"]): row[column] for row in table.to_dicts()}

    assert found(compare(run).filter(question="A"), "value") == expected("A")
    assert found(contrast(run, higher="A"), "difference") == expected("A")
    assert found(contrast(run, higher="B", first=count), "difference") == expected(
        "B", slice(count)
    )
    last = contrast(run, higher="B", last=count)
    assert found(last, "difference") == expected("B", slice(-count, None))


def test_both_commands_give_response_times_when_asked_for_them(tmp_path):
    rows = [(who, "A", 0.5, seconds) for who in "pq" for seconds in (1.0, 4.0)]
    run = imported(tmp_path, rows, "id cue said rt")
    assert compare(run, measure="rt")["value"].item() == 2.5
    assert contrast(run, higher="A", measure="rt")["difference"].item() == 2.5


EFFECT = {"e": {"higher": "main: A", "lower": "main: B"}}


@pytest.mark.parametrize("phases", [True, False])
def test_an_effect_is_about_the_end_of_training(tmp_path, phases):
    steps = [
        *[("before", "A", "probe", 0.0), ("before", "B", "probe", 0.9)],
        *[("training", "A", "US", 0.1), ("training", "B", "none", 0.7)],
        *[("after", "A", "probe", 0.9), ("after", "B", "probe", 0.2), ("after", "A", "probe", 0.7)],
    ]
    rows = [(who, *step) for who in "pq" for step in steps]
    if not phases:
        rows = [(who, *rest) for who, _, *rest in rows]
    run = imported(tmp_path, rows, f"id {'phase' if phases else ''} cue out said", EFFECT)
    used = "all in phase after" if phases else "last probes"
    assert contrast(run).select("difference", "answers").row(0) == (pytest.approx(0.6), used)


def test_a_term_may_name_the_level_of_a_persons_covariate(tmp_path):
    young = [0.1, 0.3, 0.2]
    old = [0.6, 0.9, 0.7, 0.5]
    rows = [(f"y{n}", "young", 1, "A", x) for n, x in enumerate(young)]
    rows += [(f"o{n}", "old", 2, "A", x) for n, x in enumerate(old)]
    run = imported(tmp_path, rows, "id age lab cue said", covariates=["age", "lab"])
    welch = stats.ttest_ind(old, young, equal_var=False).pvalue
    for higher, lower in [("old", "young"), ("lab=2", "lab=1")]:
        found = contrast(run, higher=higher, lower=lower).select("difference", "p", "n", "left_out")
        assert found.rows() == [pytest.approx((0.475, welch, 7, 0))]


def test_a_covariate_that_differs_within_people_is_paired(tmp_path):
    stress = [0.5, 0.9, 0.7, 0.8]
    calm = [0.4, 0.6, 0.6, 0.3]
    rows = []
    for who, both in enumerate(zip(stress, calm, strict=True)):
        problems = ["x", "y"] if who % 2 else ["y", "x"]
        each = zip(problems, ["stress", "calm"], both, strict=True)
        rows += [(who, problem, state, "A", rating) for problem, state, rating in each]
    run = imported(tmp_path, rows, "id problem state cue said", covariates=["state"])
    found = contrast(run, higher="stress", lower="calm").select("difference", "p", "n")
    assert found.rows() == [pytest.approx((0.25, stats.ttest_rel(stress, calm).pvalue, 4))]


def test_questions_that_were_put_to_different_people_are_independent(tmp_path):
    rows = [(f"{cue}{n}", cue, n / 10 + (cue == "A") / 2) for cue in "AB" for n in range(3)]
    found = contrast(imported(tmp_path, rows, "id cue said"), higher="A", lower="B")
    assert found.select("difference", "n", "left_out").rows() == [(pytest.approx(0.5), 6, 0)]


def test_partners_of_one_leader_may_be_in_different_groups(case, tmp_path):
    run = case("partners")
    table = compare(run, measure="exact")
    assert table.select("group", "n", "pairs", pl.col("difference").round(9)).rows() == [
        ("active", 20, None, None),
        ("aware", 20, 20, 0.2),
        ("naive", 20, 20, 0.6),
    ]
    between = contrast(run, higher="aware", lower="naive", measure="exact")
    assert between.select("difference", "n").rows() == [(pytest.approx(0.4), 20)]
    led = contrast(run, higher="active", lower="naive", measure="exact")
    assert led["p"].item() == pytest.approx(table["p"][2])
    assert score(run, workers=1)["use_part"].to_list()[1:] == pytest.approx([0.2, 0.6])
    assert power(run).table["difference"].to_list() == pytest.approx([0.2, 0.6])
    assert trace(run, group="naive")["group"].to_list() == ["active", "naive"]
    again = import_data(export(run)[0].parent, tmp_path / "again")
    assert compare(again, measure="exact").equals(table)


@pytest.mark.parametrize("link", ["leader", "yoked_set"])
@pytest.mark.parametrize("as_group", [True, False])
def test_partners_are_paired_with_their_leaders(tmp_path, link, as_group):
    """Only the odd leaders are right, and only the last four have a partner in the group `y`."""
    rows = [(f"l{n}", "lead", "autonomous", f"l{n}", "A>B" if n % 2 else "none") for n in range(7)]
    rows += [(f"x{n}", "x", "observer", f"l{n}", "none") for n in range(7)]
    rows += [(f"y{n}", "y", "observer", f"l{n}", "A>B" if n > 3 else "none") for n in (6, 5, 4, 3)]
    names = ["participant", "kind", "role", link, "judgement"]
    frame = pl.DataFrame(rows, names, orient="row").with_columns(
        push=pl.lit("A"), lit=pl.lit("A B")
    )
    columns = {name: name for name in frame.columns if name != "kind"}
    mapping = {"task": {"kind": "lights", "structures": {"main": "A>B"}}, "columns": columns}
    mapping |= {"columns": columns | {"group": "kind"}} if as_group else {"covariates": ["kind"]}
    run = import_data(frame, tmp_path / "run", map=mapping)
    expected = -0.25, stats.ttest_rel([0, 1, 0, 1], [1, 1, 1, 0]).pvalue
    found = contrast(run, higher="lead", lower="y", measure="exact")
    assert found.select("difference", "p", "n", "left_out").row(0) == pytest.approx(
        (*expected, 4, 3)
    )
    if as_group:
        row = compare(run, measure="exact").filter(group="y").select("difference", "p").row(0)
        assert row == pytest.approx(expected)
