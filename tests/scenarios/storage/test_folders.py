"""A folder holds one run, and nothing that is not ours is ever touched."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from building import lights
from disturbing import assert_same_tables, finished, until, waiting, write_study

from epicycle import analysis
from epicycle.environments import InputError
from epicycle.scenarios import Run, load, run
from epicycle.scenarios.execution import estimate
from epicycle.scenarios.spec.plan import parts, plan

SMALL = lights(5, model="counting") | {"sweep": {"task.trials": [2, 3]}}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    "files",
    [["thesis.tex"], ["events/notes.txt"], ["manifest.json"], [".epicycle.lock", "report.html"]],
    ids=str,
)
def test_someone_elses_folder_is_left_as_it_is(tmp_path, files, replace):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('{"name": "mine"}')
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"something other than a run|not ours"):
        run(SMALL, tmp_path, replace=replace)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("change", [{"seed": 2}, {"subjects": 6}, {"task.reliability": 0.7}])
def test_another_scenario_is_never_mixed_in(tmp_path, change):
    run(SMALL, tmp_path, workers=1, shard="1/2")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds a run of another scenario"):
        run(load(SMALL, change), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("replace", [False, True])
def test_a_newer_format_is_refused(simulate, replace):
    folder = simulate(SMALL).folder
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format": 3}))
    before = contents(folder)
    for attempt in (Run, lambda folder: run(SMALL, folder, replace=replace)):
        with pytest.raises(InputError, match=r"has format 3.*upgrade"):
            attempt(folder)
    assert contents(folder) == before


def test_replacing_deletes_the_run_and_what_was_made_from_it_and_no_more(simulate):
    folder = simulate(SMALL).folder
    analysis.export(folder)
    analysis.report(folder)
    for name in ("notes.txt", "csv/people.csv"):
        (folder / name).write_text("text")
    smaller = load(SMALL, {"task.trials": 2})
    assert_same_tables(run(smaller, folder, replace=True), simulate(smaller))
    assert [path.name for path in folder.glob("events/*")] == ["000000.parquet"]
    assert [path.name for path in folder.glob("csv/*")] == ["people.csv"]
    assert (folder / "notes.txt").exists() and not (folder / "report.html").exists()


def test_a_report_lasts_for_as_long_as_it_is_true(simulate):
    folder = simulate(SMALL).folder
    analysis.fit(folder, "guess", workers=1)
    analysis.report(folder)
    before = finished(folder)
    run(SMALL, folder)
    assert (folder / "report.html").exists()
    assert run(load(SMALL, title="Another title"), folder).title == "Another title"
    assert finished(folder) == before and not (folder / "report.html").exists()
    assert (folder / "fits").exists()
    run(SMALL, folder, replace=True)
    assert not (folder / "fits").exists()


def test_a_model_can_be_mended_until_it_has_finished_a_part(tmp_path):
    study = write_study(tmp_path)
    folder = tmp_path / "run"
    (model,) = tmp_path.glob("*.py")

    def edit(old, new):
        model.write_text(model.read_text().replace(old, new))

    edit("super().observe", "super().misspelt_observe")
    with pytest.raises(InputError, match="AttributeError"):
        run(study, folder, workers=1)
    assert not folder.exists()  # The contract check has met the fault.
    edit("super().misspelt_observe(trial)", "1 / (self.subjects in (1, 5)); super().observe(trial)")
    with pytest.raises(InputError, match="ZeroDivisionError"):
        run(study, folder, workers=1)
    before = finished(folder)
    edit("1 / (self.subjects in (1, 5)); ", "")
    run(study, folder, workers=1, shard="2/4")
    assert before and before < finished(folder)
    edit("super().observe(trial)", "pass")
    with pytest.raises(InputError, match="holds a run by other code"):
        run(study, folder, workers=1)


@pytest.mark.parametrize("rival", ["the same", "refused", "replacing"])
def test_two_runs_in_one_folder(simulate, tmp_path, rival):
    study = write_study(tmp_path)
    folder = tmp_path / "run"
    expected = simulate(SMALL if rival == "replacing" else study)
    (tmp_path / "wait").touch()
    with ThreadPoolExecutor() as threads:
        try:
            first = threads.submit(run, study, folder, workers=1)
            until(lambda: waiting(tmp_path))
            if rival == "the same":
                second = threads.submit(run, study, folder, workers=1)
            else:
                second = threads.submit(run, SMALL, folder, replace=rival == "replacing")
                second.exception()
        finally:
            (tmp_path / "wait").unlink()
    errors = [str(each.exception() or "") for each in (first, second)]
    assert ("has replaced this one" in errors[0]) if rival == "replacing" else not errors[0]
    assert ("another scenario" in errors[1]) if rival == "refused" else not errors[1]
    assert_same_tables(folder, expected)


@pytest.mark.parametrize(
    "scenario",
    [
        lights(60_000, model="guess"),
        lights(200, model="guess", timing={"self_paced": True}),
        lights(500, model="guess") | {"sweep": {"task.trials": [2, 4, 6]}},
    ],
    ids=["cohorts", "self-paced", "sweep"],
)
def test_the_estimate_of_the_disk_is_near(simulate, scenario):
    size = sum(path.stat().st_size for path in simulate(scenario).folder.glob("*/*.parquet"))
    assert estimate.estimate(parts(plan(load(scenario)))).size == pytest.approx(size, rel=0.3)


def test_only_a_large_run_says_what_it_needs(epicycle, monkeypatch):
    command = "run", "population", "--workers", 1, "--no-report", "--json", "--replace"
    assert "needs" not in epicycle(*command)[2]
    monkeypatch.setattr(estimate, "LARGE_PARTS", 2)
    status, printed, errors = epicycle(*command)
    assert status == 0 and json.loads(printed)
    assert errors.startswith("This needs about ") and " on 1 core, and " in errors


def test_a_run_that_the_disk_cannot_hold_is_refused_before_it_starts(simulate, monkeypatch):
    folder = simulate(SMALL).folder
    before = contents(folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5e6))
    for out in (folder, folder / "new" / "run"):
        with pytest.raises(InputError, match=r"needs about \d+ MB, .* has 5(\.1)? MB free"):
            run(lights(1_000_000, {"trials": 25}, model="guess"), out, replace=True)
    assert contents(folder) == before and not (folder / "new").exists()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda old: old["versions"].update(numpy="1.0"), r"made with numpy 1\.0, and this is"),
        (lambda old: old["scenario"]["task"].pop("announce"), "made by another version"),
        (lambda old: old.update(code="other"), "by other code"),
        (lambda old: old["scenario"]["task"].update(trials=3), "differs in task.trials"),
        (lambda old: old["scenario"]["groups"].update(h={}), "differs in groups.h"),
    ],
)
def test_an_old_run_is_refused_for_its_true_reason(tmp_path, change, reason):
    scenario = lights(1, {"trials": 1}, model="guess")
    manifest = run(scenario, tmp_path, workers=1).manifest
    change(manifest)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=reason):
        run(scenario, tmp_path, workers=1)
