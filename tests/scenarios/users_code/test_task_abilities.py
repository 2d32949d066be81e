"""A task with no questions, a budget for each subject, and a SimPy environment of its own."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
import simpy
from building import within

from epicycle.agents import Learner, Parameter, Policy
from epicycle.analysis import Analysis, Mean, compare, contrast, fit, fits, power, report
from epicycle.environments import Apparatus, InputError, Rules, Task, Trial
from epicycle.scenarios import run, simulate

BUDGET = 3


@dataclass(frozen=True)
class Cast(Trial):
    baited: np.ndarray
    caught: np.ndarray
    bait_left: np.ndarray

    def missed_by(self, absent):
        return Cast(self.baited & ~absent, self.caught & ~absent, self.bait_left)

    def next_moves(self):
        return np.column_stack([np.ones(len(self.baited), bool), self.bait_left > 0])


class FishingRules(Rules):
    interventions = ["bare", "baited"]

    def columns(self, trials):
        return vars(trials)

    def read(self, events):
        cast = Cast(*(events[name].to_numpy() for name in ("baited", "caught", "bait_left")))
        return cast.baited.astype(int), cast


class Pond(Apparatus):
    rules = FishingRules()
    trials = 10

    def __init__(self, subjects):
        self.bait_left = np.full(subjects, BUDGET)
        self.clock = simpy.Environment()
        self.clock.process(self.tide())

    def tide(self):
        while True:
            self.chance = 0.2 if self.clock.now % 2 else 0.6
            yield self.clock.timeout(1)

    def run(self, choice, draws):
        self.clock.run(draws.trial - 0.5)
        self.bait_left = self.bait_left - choice
        return Cast(choice > 0, draws.chance("bite", self.chance + 0.3 * choice), self.bait_left)


class Fishing(Task):
    rules_type = FishingRules
    trial_columns = {"baited": pl.Boolean, "caught": pl.Boolean, "bait_left": pl.Int64}
    problems = ["pond"]
    offers_choice = True
    analysis = Analysis([Mean("catch", "the share of casts that caught a fish", "caught")])

    def apparatus(self, problem, draws):
        return Pond(len(draws))


class Angler(Learner):
    understands = FishingRules
    liking = Parameter(1, -5, 5, "Log odds of using bait", fit=(-5, 5))

    def start(self):
        pass

    def observe(self, trial):
        pass


class Liking(Policy):
    def values(self, learner):
        return learner.liking[:, None] * [0, 1]


def fishing(subjects, **likings):
    groups = {
        name: {
            "model": Angler,
            "policy": Liking,
            "roles": ["autonomous", "follower"],
            "params": {"liking": liking, "choice_gain": 1},
        }
        for name, liking in likings.items()
    }
    return {"subjects": subjects, "task": {"kind": f"{__name__}:Fishing"}, "groups": groups}


def test_each_subject_keeps_to_its_budget_and_the_catch_has_a_closed_form():
    done = simulate(fishing(2000, keen=5, never=-5))
    used = done.events.group_by("group", "subject", "role").agg(pl.sum("baited"))
    assert used["baited"].max() == BUDGET
    keen = compare(done).filter(group="keen")
    within(4, keen["catch"].to_numpy(), 0.4 + 0.3 * BUDGET / 10, (0.025 / 2000) ** 0.5)


def test_a_tasks_measure_serves_contrast_power_and_the_report(tmp_path):
    done = run(fishing(300, keen=5, never=-5), tmp_path / "run", workers=1)
    terms = {"higher": "keen: autonomous", "lower": "never: autonomous"}
    row = contrast(done, **terms, measure="catch").row(0, named=True)
    within(4, row["difference"], 0.3 * (BUDGET - 10 / (1 + np.exp(5))) / 10, (0.05 / 300) ** 0.5)
    assert len(power(done, tmp_path / "power", **terms, measure="catch").table)
    assert "The mean catch ran from" in report(done).read_text("utf-8")
    with pytest.raises(InputError, match="did you mean 'catch'"):
        compare(done, measure="cath")


def test_a_forced_move_is_no_observation_in_a_fit():
    scenario = fishing(5, keen=0)
    done = simulate(scenario)
    model = f"{__name__}:Angler/{__name__}:Liking"
    fit(done, model, to="interventions", fix={"choice_gain": 1}, workers=1)
    leaders = done.events.filter(role="autonomous")
    free = leaders.filter(pl.col("bait_left") + pl.col("baited") > 0)
    counts = free.group_by("subject").agg(n=pl.len(), share=pl.mean("baited")).sort("subject")
    estimates = fits(done).estimates.filter(model=model, role="autonomous").sort("subject")
    assert estimates["n"].to_list() == counts["n"].to_list()
    share = counts["share"].to_numpy().clip(1e-9, 1 - 1e-9)
    assert np.allclose(estimates["liking"], np.log(share / (1 - share)).clip(-5, 5), atol=0.01)
