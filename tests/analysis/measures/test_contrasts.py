from pathlib import Path

import numpy as np
import polars as pl
import pytest
from building import FOUR, YOKED, lights, within
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from epicycle.analysis import compare, contrast, effect_sizes, import_data, report
from epicycle.environments import InputError
from epicycle.scenarios import load
from epicycle.scenarios import simulate as in_memory
from epicycle.scenarios.spec import plan

EFFECTS = Path(__file__).parents[2] / "cases" / "effects"
RESULT = ["difference", "low", "high", "p"]
TWO = {"structures": {"chain": FOUR["chain"], "fork": FOUR["fork"]}}
ARMS = {"short": {"task.trials": 3, "subjects": 17}, "long": {}}
STUDY = lights(23, TWO, model="simple_endorser", roles=YOKED) | {"arms": ARMS}
MAP = {
    "task": {"kind": "conditioning", "effects": {"e": {"higher": "one: B", "lower": "two: B"}}},
    "columns": {"participant": "id", "problem": "d", "cues": "c", "outcome": "o", "judgement": "r"},
}


def accuracies(run, **which):
    answers = run.judgements.filter(**which).group_by("subject", maintain_order=True)
    return answers.agg(pl.mean("correct"))["correct"].to_numpy()


def result_of(test, difference):
    return pytest.approx([difference, *test.confidence_interval(), test.pvalue])


def ratings(folder, rows, **columns):
    """People who each gave one rating in a design. A row is (id, design, rating)."""
    frame = pl.DataFrame(rows, ["id", "d", "r"], orient="row")
    frame = frame.with_columns(c=pl.lit("B"), o=pl.lit("probe"), g="d")
    return import_data(frame, folder, map=MAP | {"columns": MAP["columns"] | columns}, replace=True)


@pytest.fixture(scope="module")
def study(simulate):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "PART_ROWS", 400)
        run = simulate(STUDY)
    assert len(run.parts) > 2
    return run


def test_a_paired_contrast_is_a_paired_t_test(study):
    table = contrast(study, higher="autonomous", lower="follower")
    assert table.select("arm", "n").rows() == [("short", 17), ("long", 23)]
    for row in table.iter_rows(named=True):
        a, b = (accuracies(study, arm=row["arm"], role=role) for role in YOKED[:2])
        assert [row[k] for k in RESULT] == result_of(stats.ttest_rel(a, b), (a - b).mean())
    assert table[RESULT].equals(compare(study).filter(role="follower")[RESULT])


def test_an_independent_contrast_is_welchs_test(study):
    table = contrast(study, higher="long", lower="short")
    assert table["role"].to_list() == YOKED
    for row in table.iter_rows(named=True):
        a, b = (accuracies(study, arm=arm, role=row["role"]) for arm in ("long", "short"))
        test = stats.ttest_ind(a, b, equal_var=False)
        assert [row[k] for k in RESULT] == result_of(test, a.mean() - b.mean())
        pooled = np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
        assert (row["effect_size"], row["n"]) == (pytest.approx(row["difference"] / pooled), 40)


def test_a_mixed_contrast_is_welchs_test_of_paired_differences(study):
    higher = ["long: autonomous", "short: observer"]
    lower = ["long:observer", "autonomous : short"]
    a, b = (
        accuracies(study, arm=arm, role="autonomous") - accuracies(study, arm=arm, role="observer")
        for arm in ("long", "short")
    )
    expected = result_of(stats.ttest_ind(a, b, equal_var=False), a.mean() - b.mean())
    assert list(contrast(study, higher=higher, lower=lower)[RESULT].row(0)) == expected


def test_a_term_may_name_a_problem(study):
    row = contrast(study, higher="long: follower: chain", lower="long: follower: fork")[RESULT]
    a, b = (accuracies(study, arm="long", role="follower", problem=p) for p in ("chain", "fork"))
    assert list(row.row(0)) == result_of(stats.ttest_rel(a, b), (a - b).mean())


def test_groups_that_follow_the_same_leaders_are_paired(simulate):
    source = simulate(lights(15, TWO, model="guess"))
    group = {"roles": ["observer"], "follows": {"run": str(source.folder)}}
    groups = {"a": group | {"model": "bayes"}, "b": group | {"model": "simple_endorser"}}
    run = simulate({"groups": groups})
    a, b = (accuracies(run, group=name, role="observer") for name in groups)
    row = contrast(run, higher="a: observer", lower="b: observer")[RESULT].row(0)
    assert list(row) == result_of(stats.ttest_rel(a, b), (a - b).mean())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("higher", "lower"),
    [
        ("a: autonomous", "a: follower"),
        ("a: follower", "b: follower"),
        (["a: autonomous", "b: follower"], ["a: follower", "b: autonomous"]),
    ],
    ids=["paired", "independent", "mixed"],
)
def test_one_null_population_in_twenty_is_rejected(null_populations, higher, lower):
    table = contrast(null_populations, higher=higher, lower=lower)
    assert len(table) == 250
    within(3, (table["p"] < 0.05).mean(), 0.05, (0.05 * 0.95 / 250) ** 0.5)
    assert stats.kstest(table["p"], "uniform").pvalue > 0.001


@pytest.fixture(scope="module")
def null_populations():
    task = {"trials": 3, **TWO}
    scenario = lights(12, task, "judgements", model="guess", roles=YOKED[:2])
    arms = {"a": {}, "b": {"subjects": 25}}
    return in_memory(scenario | {"arms": arms, "sweep": {"seed": list(range(250))}})


def test_a_design_met_by_other_people_gets_welchs_test(tmp_path):
    run = import_data(EFFECTS / "between.csv", tmp_path / "run", map=EFFECTS / "map.toml")
    test = stats.ttest_ind([67, 72, 70, 74, 68, 69], [37, 39, 38, 44, 40, 42], equal_var=False)
    ends = [end / 100 for end in test.confidence_interval()]
    assert contrast(run)[RESULT].row(0) == pytest.approx([0.3, *ends, test.pvalue])
    assert effect_sizes(run).select("size", "n", "present").row(0) == (pytest.approx(0.3), 12, True)
    assert "is 0.300 (95% interval" in report(run).read_text("utf-8")


def test_a_skipped_probe_leaves_its_person_out(tmp_path):
    run = import_data(EFFECTS / "skipped.csv", tmp_path / "run", map=EFFECTS / "map.toml")
    assert contrast(run).select("difference", "n", "left_out").row(0) == (0, 4, 2)
    assert effect_sizes(run).select("size", "n", "present").row(0) == (0, 4, False)


def test_each_design_may_be_a_separate_group(tmp_path):
    rows = [(f"{d}{n}", d, n / 10 + (d == "one") / 2) for d in ("one", "two") for n in range(4)]
    run = ratings(tmp_path / "run", rows, group="g")
    assert effect_sizes(run).select("size", "n").rows() == [(pytest.approx(0.5), 8)]
    with pytest.raises(InputError, match=r"two meanings; write 'group=one: question=B' or 'prob"):
        contrast(run, higher="one: B", lower="two: B")
    assert contrast(run, higher="problem=one", lower="problem=two")["n"].to_list() == [8]


@given(st.lists(st.tuples(*[st.none() | st.integers(0, 100)] * 2), min_size=1, max_size=8))
def test_people_who_skip_probes_never_bias_a_contrast(tmp_path, answers):
    answers = [*answers, (10, 30), (50, 20)]
    rows = [
        (f"p{n}", design, rating if rating is None else rating / 100)
        for n, both in enumerate(answers)
        for design, rating in zip(["one", "two"], both, strict=True)
    ]
    whole = np.array([both for both in answers if None not in both]) / 100
    row = contrast(ratings(tmp_path / "run", rows)).row(0, named=True)
    assert [row[k] for k in RESULT] == result_of(
        stats.ttest_rel(*whole.T), (whole @ [1, -1]).mean()
    )
    assert (row["n"], row["left_out"]) == (len(whole), len(answers) - len(whole))


def test_a_persons_probe_is_their_last_answer_however_many_trials_they_took(tmp_path):
    rows = [
        (person, design, "B", outcome, rating)
        for person, trials in [("quick", 1), ("slow", 9)]
        for design, last in [("one", 0.9), ("two", 0.1 * trials)]
        for outcome, rating in [*[("US", 0.0)] * trials, ("probe", last)]
    ]
    frame = pl.DataFrame(rows, ["id", "d", "c", "o", "r"], orient="row")
    assert contrast(import_data(frame, tmp_path / "run", map=MAP))["difference"][0] == (
        pytest.approx(0.4)
    )


def test_too_few_units_give_no_interval_and_say_why(tmp_path):
    row = contrast(ratings(tmp_path / "a", [("p", "one", 0.9), ("p", "two", 0.2)])).row(
        0, named=True
    )
    assert (row["low"], row["p"], row["n"]) == (None, None, 1)
    assert "fewer than two" in row["note"]
    alike = [(p, d, r) for p in "pq" for d, r in [("one", 0.9), ("two", 0.2)]]
    run = ratings(tmp_path / "b", alike)
    assert contrast(run).select("low", "p").row(0) == (None, 0.5)
    assert not effect_sizes(run)["present"][0]


def test_response_noise_widens_the_interval_of_an_effect():
    designs = {"one": ["4B+", "#B"], "two": ["1B+", "#B"]}
    group = {"model": "rescorla_wagner", "params": {"response_noise": 0.2}}
    task = MAP["task"] | {"designs": designs}
    run = in_memory({"subjects": 30, "task": task, "groups": {"g": group}})
    a, b = (run.judgements.filter(problem=name)["response"] for name in designs)
    ends = stats.ttest_rel(a, b).confidence_interval()
    assert effect_sizes(run).select("low", "high").row(0) == pytest.approx(ends)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            {"higher": "long: obsever"},
            "contrasts.c: higher: unknown name 'obsever'; did you mean 'ob",
        ),
        ({"higher": "long: short"}, "names two things of one kind"),
        ({"higher": "long: observer", "lower": "observer"}, "could mean the arm 'short' or 'long'"),
        ({}, "contrasts.c: a contrast needs"),
        ({"higher": "long", "measure": "acuracy"}, "contrasts.c: measure: unknown measure"),
        ({"hihger": "long"}, "did you mean 'higher'"),
    ],
)
def test_a_bad_contrast_is_refused_before_any_work(table, message):
    with pytest.raises(InputError, match=message):
        load(STUDY | {"contrasts": {"c": table}})


def test_a_map_may_have_arms_and_contrasts_and_its_groups_are_in_natural_order(tmp_path):
    rows = [
        (f"{arm}{group}{n}", arm, f"dose {group}", n / 10 + (arm == "y") * group / 20)
        for group in (10, 2)
        for arm in "yx"
        for n in range(3)
    ]
    frame = pl.DataFrame(rows, ["id", "a", "g", "r"], orient="row")
    frame = frame.with_columns(c=pl.lit("B"), o=pl.lit("probe"), d=pl.lit("one"))
    columns = MAP["columns"] | {"arm": "a", "group": "g"}
    mapping = {"task": {"kind": "conditioning"}, "columns": columns}
    mapping["contrasts"] = {"c": {"higher": "y", "lower": "x"}}
    run = import_data(frame, tmp_path / "run", map=mapping)
    found = contrast(run).select("group", pl.col("difference").round(9), "n").rows()
    assert found == [("dose 2", 0.1, 6), ("dose 10", 0.5, 6)]
    assert "dose 10" in report(run).read_text("utf-8")
    mapping["contrasts"] = {"c": {"higher": "dose 11"}}
    with pytest.raises(InputError, match=r"the map's contrasts\.c: higher: unknown name"):
        import_data(frame, tmp_path / "other", map=mapping)
