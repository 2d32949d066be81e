"""Made-up values in the shapes of files that researchers really have."""

from math import log

import polars as pl
import pytest

from epicycle.analysis import compare, export, figures, fit, fits, import_data, report
from epicycle.environments import InputError

ONLY_LAPSE = {"decay": 0, "response_gain": 1}
ROLES = ("observer", "autonomous")


def means(run, *keys):
    return {row[:-1]: round(row[-1], 9) for row in compare(run).select(*keys, "value").rows()}


@pytest.mark.parametrize(("name", "cues"), [("signs", ["CS+", "CS−"]), ("symbols", ["▲", "●"])])
def test_cues_keep_their_names_everywhere(case, name, cues):
    run = case(name)
    assert run.events["cues"].to_list() == cues * 2
    values = means(run, "question")
    assert {key.strip("()"): value for (key,), value in values.items()} == {
        cues[0]: 0.9,
        cues[1]: 0.1,
    }
    drawn = " ".join(
        label.get_text() for label in figures(run)["answers"].axes[0].get_yticklabels()
    )
    page = report(run).read_text("utf-8")
    exported = export(run)[2].read_text("utf-8")
    assert all(cue in text for cue in cues for text in (drawn, page, exported))


def test_a_column_has_one_separator(case):
    assert case("spaces").conditions[0].task.rules["main"].cues == ("red square", "tone")


def test_names_that_are_run_together_need_a_separator(case):
    with pytest.raises(InputError, match=r"row 3, column 'cs': 'AB' .*separator"):
        case("run_together")
    assert case("run_together", map="letters.toml").events["cues"].to_list() == ["A", "A B"]


def test_lists_as_numpy_and_json_print_them(case):
    assert case("lists").events["cues"].to_list() == ["A B", "A"]


def test_a_code_matches_its_number_however_that_is_spelt(case):
    assert case("decimal_codes").judgements["value"].to_list() == [0, 0.25, 1]


def test_a_code_for_no_value_must_be_declared(case):
    with pytest.raises(InputError, match=r"row 4, column 'resp': -99 .*missing = \[-99\]"):
        case("missing_code")
    answers = case("missing_code", map="declared.toml").judgements
    assert answers["value"].to_list() == [0.1, 0.6, 0.2, 0.5, 0.8]


@pytest.mark.parametrize("data", ["data.csv", "unicode.txt"])
def test_text_as_excel_saves_it(case, data):
    assert means(case("windows", data), "question") == {("(café)",): 0.5, ("(thé)",): 0.25}


def test_files_are_ordered_by_the_clock(case):
    trials = case("sessions", "data").events.select("time", "phase_name", "file", "row").rows()
    assert trials == [
        (0, "habituation", "k1_habituation.csv", 2),
        (10, "habituation", "k1_habituation.csv", 3),
        (100, "conditioning", "k1_conditioning.csv", 2),
        (110, "conditioning", "k1_conditioning.csv", 3),
    ]


def test_a_column_that_is_empty_throughout_is_refused(case):
    with pytest.raises(InputError, match="column 'resp': is empty on every row that is kept"):
        case("split_rows")


def test_cue_names_in_several_columns(case):
    asked = case("slots").judgements.filter(pl.col("question").str.ends_with(">X"))
    assert asked["question"].to_list() == ["AB>X", "AC>X", "A>X", "BC>X"]


def test_any_filled_cell_may_be_the_outcome(case):
    assert case("filled_cell").events["outcome"].to_list() == ["US", "", "US"]


def test_rows_may_teach_without_their_answers_counting(case):
    run = case("watching")
    assert run.events["cues"].to_list() == ["A", "A"]
    assert run.judgements.select("row", "question", "value").rows() == [
        (4, "A>X", 0),
        (4, "A>Y", 1),
    ]


def test_answers_are_summarised_by_phase(case):
    assert means(case("phases"), "phase", "question") == {("acq", "A"): 0.9, ("ext", "A"): 0.1}


def test_candidates_differ_between_problems_and_estimates_have_covariates(case):
    run = case("two_graphs")
    task = run.conditions[0].task
    assert [len(task.rules_of(problem).hypotheses.graphs) for problem in task.problems] == [2, 2]
    assert run.subjects["age"].to_list() == [8.5, 21]
    assert run.problems.filter(subject=2).sort("order")["problem"].to_list() == ["2", "1"]
    fit(run, "bayes", fix=ONLY_LAPSE, workers=1)
    estimates = fits(run).estimates.filter(model="bayes")
    assert estimates.select("participant", "age").rows() == [("1", 8.5), ("2", 21)]


def test_choices_alone_import_report_and_fit(case, tmp_path):
    assert "They gave no judgements" in report(case("choices_only")).read_text("utf-8")

    # Only B tells a chain from a common cause, so those who push it are choosing by information.
    pushes = {"informed": "BBBBBBBBBBBA", "aimless": "ABCABCABCABC"}
    rows = [
        (who, f"p{n}", push) for who, sequence in pushes.items() for n, push in enumerate(sequence)
    ]
    puzzle = {"edges": "A>B B>C", "hypotheses": ["A>B B>C", "A>B A>C"]}
    task = {"kind": "lights", "lights": 3, "covers": 0, "reliability": 1.0}
    columns = {"participant": "id", "problem": "puzzle", "push": "push"}
    mapping = {"task": task | {"structures": {f"p{n}": puzzle for n in range(12)}}}
    frame = pl.DataFrame(rows, list(columns.values()), orient="row")
    run = import_data(frame, tmp_path / "more", map=mapping | {"columns": columns})
    fit(run, "bayes/information_gain", to="interventions", workers=1)
    nll = dict(
        fits(run).estimates.filter(pl.col("model") != "guess").select("participant", "nll").rows()
    )
    by_shares = {"informed": -11 * log(11 / 12) - log(1 / 24), "aimless": 12 * log(3)}
    assert nll == pytest.approx(by_shares, abs=0.01)


def test_roles_may_change_between_problems(case):
    run = case("yoked", "swapped.csv")
    assert set(run.subjects["subject"]) == {1}
    assert run.events["rt"].sort().to_list() == [1, 1.1, 2.1, 3]
    observer = compare(run).row(1, named=True)
    assert (observer["pairs"], observer["difference"]) == (1, pytest.approx(1 / 6))


def test_a_leader_may_have_several_partners(case):
    run = case("yoked", "two_observers.csv")
    assert run.subjects.select("subject", "participant").rows() == [(1, "p1"), (1, "p2"), (1, "p4")]
    observer = compare(run).row(1, named=True)
    assert (observer["pairs"], observer["difference"]) == (1, pytest.approx(1 / 12))


@pytest.mark.slow
@pytest.mark.parametrize("data", ["swapped.csv", "two_observers.csv"])
def test_such_sets_can_be_reported_fitted_exported_and_followed(case, simulate, tmp_path, data):
    run = case("yoked", data)
    fit(run, "bayes", fix=ONLY_LAPSE | {"lapse": 0.1}, workers=1)
    assert len(fits(run).estimates.filter(model="bayes")) == run.subjects["participant"].n_unique()
    assert report(run).exists()
    again = import_data(export(run, tmp_path / "csv")[0].parent, tmp_path / "again")
    assert compare(again).equals(compare(run))
    group = {"model": "bayes", "roles": ["observer"], "follows": {"run": run.folder}}
    later = simulate({"groups": {"ideal": group}})
    seen, made = (later.events.filter(role=role, event="outcome") for role in ROLES)
    assert seen.select("problem", "lit").rows() == made.select("problem", "lit").rows()
    assert compare(later)["pairs"][1] == 1


def test_a_broken_yoke_is_shown_by_its_rows(case):
    with pytest.raises(InputError, match=r"row 3: this observer saw another .* row 2 of saw_other"):
        case("yoked", "saw_other.csv")


def test_a_structure_with_no_edges(case):
    run = case("bramley_like", "empty_graph.csv", "bramley")
    assert run.problems.select("group", "structure").rows() == [("1", "")]


def test_intensities_and_sizes(case):
    run = case("sizes")
    assert run.events.select("cues", "reward").rows() == [("A", 0.35), ("A*0.5", 0.8)]
    line = {"response_intercept": 0, "response_slope": 1, "initial_weight": 0}
    fit(run, "rescorla_wagner", fix={"rate": 0.4, "response_noise": 1, **line}, workers=1)
    predicted = fits(run).latents.filter(model="rescorla_wagner", quantity="prediction")
    assert predicted.collect()["value"].to_list() == pytest.approx([0, 0.5 * 0.4 * 0.35])


def imported(tmp_path, data, **tables):
    columns = {"participant": "id", **{name: name for name in data}}
    mapping = {"task": {"kind": "conditioning", **tables}, "columns": columns}
    return import_data(pl.DataFrame(data).with_columns(id=1), tmp_path / "run", map=mapping)


def test_cues_in_sequence_and_outcomes_that_have_only_a_size(tmp_path):
    data = {"cues": ["A", "B>A", "B > A*0.5"], "reward": [2, 0, 1], "judgement": [0, 0, 1]}
    run = imported(tmp_path, data)
    assert run.events["cues"].to_list() == ["A", "B > A", "B > A*0.5"]
    assert run.events["outcome"].to_list() == ["US", "", "US"]
    assert fit(run, "td", fix={"response_noise": 1}, pooled=True) is not None


def test_a_maps_design_gives_each_phase_its_size_and_rate(tmp_path):
    data = {"phase": [1, 2], "cues": ["A", "A"], "outcome": ["US", "US"], "judgement": [0, 1]}
    run = imported(tmp_path, data, designs={"main": ["lambda=0.4/A+", "pause 9", "A++"]})
    assert run.events.select("reward", "delivery").rows() == [(0.4, "size=0.4"), (1, "doubled")]


def test_a_size_and_an_outcome_must_agree(tmp_path):
    data = {"cues": ["A"], "outcome": ["none"], "reward": [2], "judgement": [0]}
    with pytest.raises(InputError, match=r"'reward'.*no outcome came"):
        imported(tmp_path, data)
