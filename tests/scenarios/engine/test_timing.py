import numpy as np
import polars as pl
import pytest
from building import YOKED, lights, within
from polars.testing import assert_frame_equal

from epicycle.agents import LightsLearner


class Ponderer(LightsLearner):
    """Its thinking takes 2, 6, 3 and 4 operations. It counts the trials that it took in."""

    def start(self):
        self.learnt = np.zeros(self.subjects)
        self.seconds = 0.0

    def observe(self, trial):
        self.learnt += trial.seen

    def elapse(self, seconds):
        self.seconds += seconds

    def answer(self):
        return np.full((self.subjects, 12), 0.5)

    def state(self):
        return {"learnt": self.learnt, "seconds": self.seconds}

    def operations(self, trial):
        return [2, 6, 3, 4][self.draws.trial - 1]


def history(simulate, speeds, **timing):
    overrides = {
        role: {"params": {"speed": speed}} for role, speed in zip(YOKED, speeds, strict=True)
    }
    task = {"trials": 4, "trial_seconds": 1}
    scenario = lights(1, task, "beliefs", model=Ponderer, roles=YOKED, **overrides)
    run = simulate(scenario, timing={"operation_seconds": 1, **timing})
    events = {
        role: [
            f"{event} {trial} @{time:g}"
            for event, trial, time in rows.select("event", "trial", "time").rows()
        ]
        for (role,), rows in run.events.partition_by("role", as_dict=True).items()
    }
    last = run.beliefs.filter(trial=4).pivot("quantity", index="role", values="value")
    assert last["seconds"].equals(run.problems["seconds"])
    return events, last["learnt"].to_list(), last["seconds"].to_list()


def test_a_self_paced_experiment_worked_out_on_paper(simulate):
    # A trial is shown for 1 s. The leader then thinks for 2, 6, 3 and 4 s, and the others twice
    # as long. The follower falls behind; the observer is cut short on all but the last trial.
    events, learnt, ends = history(simulate, [1, 0.5, 0.5], self_paced=True)
    assert events["autonomous"] == [
        "outcome 1 @0",
        "outcome 2 @3",
        "outcome 3 @10",
        "outcome 4 @14",
    ]
    assert events["follower"] == ["outcome 1 @0", "outcome 2 @5", "outcome 3 @18", "outcome 4 @25"]
    assert events["observer"] == [
        *("outcome 1 @0", "interrupted 1 @3", "outcome 2 @3", "interrupted 2 @10"),
        *("outcome 3 @10", "interrupted 3 @14", "outcome 4 @14"),
    ]
    assert (learnt, ends) == ([4, 4, 1], [19, 34, 23])


def test_quicker_subjects_wait_and_a_deadline_cuts_anyone_short(simulate):
    # With 4 s allowed, the leader loses trial 2 and just makes trial 4. The follower thinks for
    # 1, 3, 1.5 and 2 s. The observer needs 4, 12, 6 and 8 s.
    events, learnt, ends = history(simulate, [1, 2, 0.5], self_paced=True, deadline=4)
    assert events["autonomous"] == [
        *("outcome 1 @0", "outcome 2 @3", "timeout 2 @8", "outcome 3 @8", "outcome 4 @12"),
    ]
    assert events["follower"] == [
        *("outcome 1 @0", "wait 1 @2", "outcome 2 @3", "wait 2 @7", "outcome 3 @8"),
        *("wait 3 @10.5", "outcome 4 @12"),
    ]
    assert events["observer"] == [
        *("outcome 1 @0", "interrupted 1 @3", "outcome 2 @3", "timeout 2 @8", "outcome 3 @8"),
        *("interrupted 3 @12", "outcome 4 @12", "timeout 4 @17"),
    ]
    assert (learnt, ends) == ([3, 4, 0], [17, 15, 17])


def test_a_deadline_alone_keeps_a_fixed_pace(simulate):
    events, learnt, _ = history(simulate, [1, 1, 1], deadline=5)
    expected = [
        *("outcome 1 @0", "wait 1 @3", "outcome 2 @6", "timeout 2 @12", "outcome 3 @12"),
        *("wait 3 @16", "outcome 4 @18"),
    ]
    assert list(events.values()) == [expected] * 3
    assert learnt == [3, 3, 3]


@pytest.mark.parametrize("model", ["bayes", "edge_tester", "counting", "win_stay"])
@pytest.mark.parametrize("seconds", [0.0, 0.0013])
def test_with_equal_speeds_self_pacing_changes_no_judgement(simulate, model, seconds):
    scenario = lights(4, {"max_trials": 12}, "beliefs", model=model, roles=YOKED)
    paced = simulate(scenario)
    free = simulate(scenario, timing={"self_paced": True, "operation_seconds": seconds})
    assert_frame_equal(
        paced.judgements.drop("time"), free.judgements.drop("time"), rel_tol=0, abs_tol=1e-9
    )
    assert set(free.events["event"]) == {"outcome"}


def test_noise_leaves_the_mean_thinking_time_alone(simulate):
    timing = {"self_paced": True, "noise": 0.5, "operation_seconds": 1}
    events = simulate(lights(40, {"trials": 26}, model="simple_endorser"), timing=timing).events
    thinking = events.select(pl.col("time").diff().over("subject") - 5)["time"].drop_nulls()
    within(4, thinking.mean(), 4, thinking.std() / 1000**0.5)
    within(4, thinking.log().std(), 0.5, 0.5 / 2000**0.5)


def test_memory_fades_more_when_more_time_passes(simulate):
    scenario = lights(200, model="bayes", policy="random", params={"fading": 0.02})
    answers = simulate(scenario, sweep={"task.trial_seconds": [1, 30]}).judgements
    quick, slow = answers.group_by("task.trial_seconds", maintain_order=True).agg(
        (pl.col("value") - 0.5).abs().mean()
    )["value"]
    assert quick > 2 * slow
