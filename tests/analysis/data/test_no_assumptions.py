"""An import assumes nothing about what people were told."""

import polars as pl
import pytest

from epicycle.analysis import compare, fit, fits, import_data, report, score
from epicycle.analysis.report.views import view_of
from epicycle.environments import InputError
from epicycle.scenarios import load

PUZZLE = {"edges": "A>B B>C", "hypotheses": ["A>B B>C", "A>B A>C"]}


def played(folder, columns, **task):
    frame = pl.DataFrame(columns)
    mapping = {"task": {"kind": "lights", "structures": {"main": PUZZLE}, **task}}
    mapping["columns"] = {name: name for name in frame.columns}
    return import_data(frame, folder / "run", map=mapping, replace=True)


def test_people_who_flip_coins_are_at_chance(case):
    run = case("two_candidates")
    assert compare(run).select("exact", "no_learning", "learned").row(0) == (0.5125, 0.5, False)
    assert set(compare(run, by_structure=True)["no_learning"]) == {0.5}
    assert "51.2%" in view_of(run).headline()
    for measure in ("efficiency", "positive_test"):
        assert not compare(run, measure=measure)["learned"].item()
    page = report(run).read_text("utf-8")
    assert "one of 2 candidates. The moves that were made pushed 1 light and covered none" in page
    assert "Covers that block" not in page
    assert "Learning curves" not in page


def test_the_scores_of_moves_and_their_levels_by_chance(tmp_path):
    # Only B tells the two graphs apart. A can set all of either working, B half of one, C nothing.
    run = played(tmp_path, {"participant": [1, 2, 3, 4], "push": list("AAAB")}, reliability=1)
    row = score(run, workers=1).row(0, named=True)
    names = "efficiency", "chance_efficiency", "positive_test", "chance_positive_test"
    assert [row[name] for name in names] == pytest.approx([1 / 4, 1 / 3, 3.5 / 4, 1 / 2])
    assert compare(run, measure="positive_test")["no_learning"].item() == pytest.approx(0.5)


def test_the_lights_and_the_moves_come_from_the_data_unless_the_map_states_them(tmp_path):
    columns = {"push": ["A B", "A", "C"], "cover": ["", "", "B"]}
    rules = played(tmp_path, columns).task.rules
    assert (len(rules.names), rules.pushes, rules.covers) == (3, range(1, 3), range(2))
    rules = played(tmp_path, columns, lights=5, pushes="any", covers=2).task.rules
    assert (len(rules.names), rules.pushes, rules.covers) == (5, range(6), range(3))


def test_what_needs_a_reliability_is_refused_by_its_key_and_the_rest_works(tmp_path):
    columns = {"push": ["B"] * 6, "lit": ["B C", "B"] * 3, "judgement": ["A>B B>C"] * 6}
    run = played(tmp_path, columns)
    assert compare(run)["exact"].item() == 1
    assert "The reliability of the sensors was not stated" in report(run).read_text("utf-8")
    group = {"model": "guess", "roles": ["follower"], "follows": {"run": run.folder}}
    for refused in [
        lambda: score(run, workers=1),
        lambda: compare(run, measure="efficiency"),
        lambda: fit(run, "bayes", workers=1),
        lambda: load({"groups": {"g": group}}),
    ]:
        with pytest.raises(InputError, match=r"set task\.reliability in the map"):
            refused()
    fit(run, "bayes", fix={"reliability": 0.5}, workers=1)
    assert "bayes" in fits(run).models["model"]


def test_the_aliens_have_no_assumed_rates_or_lengths_either(tmp_path):
    frame = pl.DataFrame(
        {"problem": "cause", "words": ["a a a", "b c c", "d z d"], "zap": [None, None, "B"]}
    )
    task = {"kind": "aliens", "structures": {"cause": "C>A C>B", "effect": "A>C B>C"}}
    mapping = {"task": task, "columns": {name: name for name in frame.columns}}
    run = import_data(frame, tmp_path / "run", map=mapping)
    assert (
        "for 2 trials, and then one was zapped on each of 1 trial" in view_of(run).task_in_words()
    )
    with pytest.raises(InputError, match=r"task\.transmission"):
        score(run, workers=1)


def test_the_import_prints_the_task_as_it_understood_it(epicycle, tmp_path):
    (tmp_path / "data.csv").write_text("push,lit,true\nA,A B,A>B\n")
    columns = 'columns = { push = "push", lit = "lit", structure = "true" }'
    (tmp_path / "map.toml").write_text(f'task.kind = "lights"\n{columns}')
    status, out, _ = epicycle("import", "data.csv", "--map", "map.toml", "--out", "run")
    said = " ".join(out.split())
    assert status == 0
    for fact in [
        "with 2 lights",
        "allowed the true graph to be any graph",
        "took it that no light",
    ]:
        assert fact in said
