import numpy as np
import polars as pl
import pytest
from building import FOUR, YOKED, lights, within
from polars.testing import assert_frame_equal
from scipy import stats

from epicycle.analysis import compare
from epicycle.environments import InputError
from epicycle.scenarios import load, run
from epicycle.scenarios.spec import plan as planning
from epicycle.scenarios.storage.schema import TABLES

MIXED = {
    "subjects": 9,
    "log": "beliefs",
    "task": {"kind": "lights", "trials": 5, "max_trials": 12, "structures": FOUR},
    "groups": {
        "ideal": {"model": "bayes", "roles": YOKED, "params": {"edge_prior": {"beta": [4, 4]}}},
        "ship": {"model": "neurath", "roles": YOKED, "params": {"inattention": 0.2, "lapse": 0.1}},
        "counter": {"model": "counting", "roles": YOKED},
    },
}


def same(first, second, rows=True, without=()):
    for table in TABLES:
        a, b = (
            r.scan(table).filter(rows).drop(without, strict=False).collect()
            for r in (first, second)
        )
        keys = [key for key in ("group", "subject", "role", "problem") if key in a.columns]
        assert len(a) or table == "beliefs"
        a, b = (frame.sort(keys, maintain_order=True) for frame in (a, b))
        assert_frame_equal(a, b, rel_tol=0, abs_tol=1e-9, check_column_order=False)


def test_nothing_but_its_address_changes_a_subjects_history(simulate, tmp_path, monkeypatch):
    plain = simulate(MIXED)
    same(plain, run(MIXED, tmp_path, workers=2))
    same(plain, simulate(MIXED, subjects=30), pl.col("subject") <= 9)
    same(plain, simulate(MIXED, groups=dict(reversed(MIXED["groups"].items()))))
    monkeypatch.setattr(planning, "COHORT_SUBJECTS", 2)
    monkeypatch.setattr(planning, "PART_ROWS", 8_000)
    small = simulate(MIXED)
    assert len(small.parts) > len(plain.parts)
    same(plain, small)
    assert_frame_equal(compare(plain), compare(small))
    assert not plain.events.equals(simulate(MIXED, seed=2).events)


def test_the_log_level_changes_nothing_that_is_logged(simulate):
    full = simulate(MIXED)
    final = simulate(MIXED, log="judgements")
    assert_frame_equal(compare(full), compare(final))
    assert_frame_equal(full.events, simulate(MIXED, log="events").events)
    assert final.events.is_empty()
    assert len(final.judgements) == 9 * 9 * 4 * 12


def test_followers_repeat_interventions_and_observers_see_outcomes(simulate):
    leader, follower, observer = simulate(lights(model="bayes", roles=YOKED)).events.partition_by(
        "role", include_key=False
    )
    assert leader.equals(observer)
    assert leader.drop("lit").equals(follower.drop("lit"))
    assert not leader.equals(follower)
    assert leader.filter(subject=1)["time"].to_list() == [5.0 * trial for trial in range(8)]


def test_leaders_go_on_until_confident_and_the_yoked_stop_with_them(simulate):
    result = simulate(
        lights(60, {"trials": 10, "max_trials": 16}, "beliefs", model="bayes", roles=YOKED)
    )
    made = result.problems.pivot("role", index="subject", values="trials")
    assert made["autonomous"].equals(made["follower"]) and made["autonomous"].equals(
        made["observer"]
    )
    assert made["autonomous"].n_unique() > 2
    doubt = pl.min_horizontal("value", 1 - pl.col("value")).max()
    beliefs = (
        result.judgements.filter(role="autonomous").group_by("subject", "trial").agg(doubt=doubt)
    )
    sure = beliefs.filter(
        pl.col("trial") >= 10, (pl.col("doubt") <= 0.05) | (pl.col("trial") == 16)
    )
    first = sure.group_by("subject").agg(pl.min("trial")).sort("subject")["trial"]
    assert first.to_list() == made["autonomous"].to_list()
    counted = (
        result.events.group_by("role", "subject").len().join(result.problems, ["role", "subject"])
    )
    assert (counted["len"] == counted["trials"]).all()


def test_parameters_are_drawn_for_each_member_and_a_role_may_override_them(simulate):
    params = {"endorsement": {"beta": [2, 5]}}
    override = {"params": {"endorsement": 1}}
    result = simulate(
        lights(500, model="simple_endorser", roles=YOKED, params=params, observer=override)
    )
    drawn = result.subjects.pivot("role", index="subject", values="endorsement")
    assert stats.kstest(drawn["follower"], stats.beta(2, 5).cdf).pvalue > 1e-4
    within(4, np.corrcoef(drawn["autonomous"], drawn["follower"])[0, 1], 0, 500**-0.5)
    assert set(drawn["observer"]) == {1}
    assert compare(result)["mechanism"].to_list() == [None, "emergent", "assumed"]


def test_a_leaders_way_of_choosing_is_no_assumption_about_the_others(simulate):
    override = {"params": {"choice_gain": 3}}
    table = compare(simulate(lights(3, model="bayes", roles=YOKED, autonomous=override)))
    assert table["mechanism"].to_list() == [None, "emergent", "emergent"]


def test_a_missed_trial_teaches_nothing(simulate):
    result = simulate(lights(300, log="beliefs", model="bayes", params={"inattention": 0.3}))
    missed = result.events.filter(event="inattention").select("subject", "trial")
    within(4, len(missed), 720, (2400 * 0.21) ** 0.5)
    change = pl.col("value").diff().over("subject", "question").abs()
    changes = result.judgements.with_columns(change=change).join(missed, ["subject", "trial"])
    assert changes["change"].max() < 1e-12


def test_noisy_responses_follow_a_logistic_on_the_log_odds(simulate):
    params = {"response_gain": 2, "lapse": 0.2}
    said = simulate(lights(3000, {"trials": 2}, model="bayes", params=params)).judgements
    said = said.filter(question="A>D")
    chance = 0.1 + 0.8 * said["value"] ** 2 / (said["value"] ** 2 + (1 - said["value"]) ** 2)
    within(4, said["response"].sum(), chance.sum(), (chance * (1 - chance)).sum() ** 0.5)


def test_a_sweep_has_a_column_for_each_key_and_shares_its_random_numbers(simulate):
    sweep = {"task": {"trials": [3, 6]}, "groups.g.policy": ["random", "information_gain"]}
    result = simulate(lights(model="bayes"), sweep=sweep)
    assert result.swept == ["task.trials", "groups.g.policy"]
    assert all(set(result.swept) <= set(result.scan(t).collect_schema()) for t in TABLES)
    cell = result.events.filter(**{"task.trials": 6, "groups.g.policy": "random"})
    alone = simulate(lights(task={"trials": 6}, model="bayes", policy="random")).events
    assert_frame_equal(cell.drop(result.swept), alone)
    short = result.events.filter(**{"task.trials": 3, "groups.g.policy": "random"})
    assert_frame_equal(short.drop(result.swept), alone.filter(pl.col("trial") <= 3))


@pytest.mark.parametrize("timing", [{}, {"self_paced": True, "noise": 0.5}, {"deadline": 4.0}])
def test_following_a_finished_run_equals_following_it_live(simulate, timing):
    scenario = lights(
        6, {"max_trials": 14, "reliability": {"uniform": [0.7, 0.3]}}, "beliefs", model="bayes"
    )
    scenario["groups"]["g"] |= {"timing": timing, "params": {"fading": 0.01}}
    live = simulate(scenario, {"groups.g.roles": YOKED})
    first = simulate(scenario)
    group = {"model": "bayes", "roles": YOKED[1:], "follows": {"run": first.folder}}
    group["params"] = {"fading": 0.01}
    later = simulate({"log": "beliefs", "groups": {"g": group}})
    same(live, later)
    assert_frame_equal(compare(live), compare(later))


def test_another_model_can_follow_a_finished_run(simulate):
    first = simulate(lights(model="bayes"))
    group = {"model": "counting", "follows": {"run": str(first.folder), "group": "g"}}
    later = simulate({"groups": {"late": group}})
    assert later.events.filter(role="follower")["push"].equals(first.events["push"])
    assert compare(later)["mechanism"].to_list() == [None, "assumed"]
    with pytest.raises(InputError, match=r"that run had task\.trials = 8, not 9"):
        load(lights(task={"trials": 9}, **group))
    with pytest.raises(InputError, match=r"that run had timing\.deadline = None, not 9"):
        load(lights(**group), timing={"deadline": 9})
    with pytest.raises(InputError, match="is the run that late follows"):
        run({"groups": {"late": group}}, first.folder, replace=True)
