import numpy as np
import polars as pl
import pytest
from building import FOUR, YOKED, lights, within
from polars.testing import assert_frame_equal

from epicycle.analysis import compare, contrast, export, fit, fits, import_data, recover, trace
from epicycle.analysis.report.views import view_of
from epicycle.environments import InputError
from epicycle.scenarios import Run, load
from epicycle.scenarios import simulate as in_memory
from epicycle.scenarios.storage.schema import TABLES

WATCHED = ["autonomous", "observer"]
SMALL = {"lights": 3, "trials": 12, "structures": {"chain": "A>B B>C", "fork": "A>B A>C"}}
TOLD = {"task.announce": True}


def advantage(run, **which):
    row = compare(run).filter(role="observer", **which).row(0, named=True)
    return row["difference"], (row["high"] - row["low"]) / 3.92


def test_arms_have_separate_subjects_and_a_sweeps_cells_share_theirs():
    scenario = lights(5, model="guess", params={"lapse": {"beta": [2, 2]}})
    scenario |= {"arms": {"a": {}, "b": {"task": {"trials": 2}}}}
    run = in_memory(scenario | {"sweep": {"task.reliability": [0.5, 0.9]}})
    assert (run.arms, run.swept) == (["a", "b"], ["task.reliability"])
    assert run.subjects["lapse"].n_unique() == 10
    assert run.problems.select("arm", "trials").unique().sort("arm").rows() == [("a", 8), ("b", 2)]
    assert trace(run, cell={"arm": "b"})["trial"].max() == 2


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"task.trails": 3}, "with arm = x: task.trails: unknown key 'trails'; did you mean"),
        ({"log": "events"}, 'arms.x."log": this key cannot be changed by an arm'),
        ({"groups.h.model": "bayes"}, "there is no group 'h'"),
    ],
)
def test_a_bad_arm_is_refused_by_its_key(arm, message):
    with pytest.raises(InputError, match=message):
        load(lights(model="guess") | {"arms": {"x": arm}})


def test_announcing_removes_the_advantage_of_a_private_question():
    scenario = lights(600, SMALL, model="edge_tester", roles=WATCHED)
    run = in_memory(scenario | {"arms": {"standard": {}, "told": TOLD}})
    private, error = advantage(run, arm="standard")
    assert private > 10 * error
    told, error = advantage(run, arm="told")
    within(3.5, told, 0, error)
    leaders, observers = run.events.filter(arm="told").partition_by("role")
    assert leaders["announced"].n_unique() == 6
    assert leaders["announced"].equals(observers["announced"])
    assert run.events.filter(arm="standard")["announced"].is_null().all()


def test_announcing_changes_nothing_for_a_leader_or_a_model_with_no_question():
    for model, roles in [("neurath", YOKED), ("edge_tester", YOKED[:1])]:
        scenario = lights(20, model=model, roles=roles)
        assert_frame_equal(
            in_memory(scenario).judgements, in_memory(load(scenario, TOLD)).judgements
        )


@pytest.mark.slow
def test_a_fit_uses_what_was_announced():
    scenario = lights(12, SMALL, "beliefs", model="edge_tester", roles=WATCHED)
    told = in_memory(load(scenario, TOLD))
    tables = {name: told.scan(name).collect() for name in TABLES}
    tables["events"] = tables["events"].with_columns(announced=pl.lit(None, pl.String))
    losses = []
    for run in (told, Run.of_tables(told.manifest, [tables])):
        fit(run, "edge_tester", fix={"lapse": 1e-12, "sharpness": 3}, workers=1)
        losses.append(
            fits(run).latents.filter(model="edge_tester", role="observer", quantity="nll").collect()
        )
    keys = ["subject", "problem", "trial"]
    edges = told.beliefs.filter(role="observer")
    changes = edges.filter(pl.col("value").diff().over("subject", "problem") != 0).select(keys)
    known, unknown = (loss.join(changes, keys).sort(keys)["value"] for loss in losses)
    # Only one of the six questions could have changed that edge.
    assert len(changes) > 20
    assert (unknown - known).to_numpy() == pytest.approx(np.log(6))


def test_a_recording_removes_the_advantage_of_setting_the_pace():
    group = {"model": "bayes", "roles": WATCHED, "params": {"speed": {"uniform": [0.5, 1]}}}
    group["timing"] = {"self_paced": True, "noise": 0.3, "operation_seconds": 0.2}
    arms = {"standard": {}, "recorded": {"timing.recorded": True}}
    run = in_memory(lights(80, SMALL, **group) | {"arms": arms})
    live, error = advantage(run, arm="standard")
    assert live > 4 * error
    assert advantage(run, arm="recorded") == (0, 0)
    assert set(run.events.filter(arm="recorded")["event"]) == {"outcome"}


@pytest.mark.slow
def test_rivals_runs_as_written(shared):
    run = in_memory(shared / "scenarios/rivals.toml")
    clear = contrast(run).filter(pl.col("p_holm") < 0.001).select("contrast", "group").rows()
    assert clear == [("telling_helps", "own_question"), ("own_pace_helps", "pace")]
    for arm, group in [("told", "own_question"), ("recorded", "pace")]:
        difference, error = advantage(run, arm=arm, group=group)
        within(3.5, difference, 0, error)


def test_a_model_can_watch_a_followers_trials(simulate):
    source = simulate(lights(20, {"structures": FOUR}, model="neurath", roles=YOKED))
    follows = {"run": str(source.folder), "role": "follower"}
    run = simulate({"groups": {"ideal": {"model": "bayes", "follows": follows}}})
    columns = ["subject", "problem", "trial", "push", "cover", "lit"]
    seen = run.events.filter(role="observer").select(columns)
    assert_frame_equal(seen, source.events.filter(role="follower").select(columns))
    ideal = compare(source, measure="ideal_accuracy").filter(role="follower")["ideal_accuracy"]
    assert compare(run)["accuracy"][1] == pytest.approx(ideal.item())
    headline = view_of(run).headline()
    assert "The model bayes, which watched the trials as followers of the model neurath" in headline
    assert "no effect of choosing" in headline
    with pytest.raises(InputError, match="can only be watched"):
        load({"groups": {"g": {"model": "bayes", "follows": follows, "roles": ["follower"]}}})


def test_partners_follow_one_arm_and_hear_its_announcements(simulate):
    scenario = lights(300, SMALL, model="edge_tester") | {"arms": {"standard": {}, "told": TOLD}}
    group = {"model": "edge_tester", "roles": ["observer"]}
    follows = {"run": str(simulate(scenario).folder)}
    with pytest.raises(InputError, match="name the arm"):
        load({"groups": {"g": group | {"follows": follows}}})
    told, error = advantage(
        simulate({"groups": {"g": group | {"follows": follows | {"arm": "told"}}}})
    )
    within(3.5, told, 0, error)


def test_arms_survive_an_export_and_are_recovered_as_separate_people(simulate, tmp_path):
    params = {"endorsement": {"beta": [2, 2]}}
    scenario = lights(6, SMALL, "beliefs", model="simple_endorser", params=params)
    scenario |= {"arms": {"standard": {}, "told": TOLD}}
    run = simulate(scenario)
    export(run, tmp_path / "csv")
    assert_frame_equal(import_data(tmp_path / "csv", tmp_path / "again").events, run.events)
    points = recover(scenario, tmp_path / "recovered", workers=1).points
    assert np.allclose(sorted(points["true"]), sorted(run.subjects["endorsement"]))
