"""Small scenarios, learners and trials for the tests."""

import numpy as np

from epicycle.environments.lights import LightsTrial
from epicycle.scenarios import load
from epicycle.scenarios.engine.session import Session
from epicycle.scenarios.spec.plan import plan
from epicycle.scenarios.spec.role_spec import with_true_rates

FOUR = {
    "chain": "A>B B>C C>D",
    "fork": "A>B A>C A>D",
    "diamond": "A>B A>C B>D C>D",
    "loop": "A>B B>C C>D D>A",
}
DIAMOND = {"diamond": FOUR["diamond"]}
YOKED = ["autonomous", "follower", "observer"]


def lights(subjects=20, task=None, log="events", **group):
    """A scenario with one group, named g."""
    task = {"kind": "lights", "trials": 8, "structures": DIAMOND, **(task or {})}
    return {"subjects": subjects, "log": log, "task": task, "groups": {"g": group}}


def session(scenario):
    """The leaders of a scenario's first problem, outside any experiment."""
    condition = plan(load(scenario))[0]
    task = condition.scenario.task
    spec = condition.role_specs[0]
    numbers = np.arange(1, condition.subjects + 1)
    apparatus = task.apparatus(task.problems[0], condition.draws(numbers, ""))
    draws = condition.draws(numbers, spec.role)
    params = with_true_rates(spec.draw(draws), apparatus.true_rates)
    return Session(spec, apparatus.rules, params, draws, apparatus.max_trials)


def subject(scenario):
    """Their learner and their way of choosing."""
    leaders = session(scenario)
    return leaders.learner, leaders.chooser


def trial(push, cover, lit, names="ABCD", subjects=1):
    return LightsTrial(
        *(np.tile([n in s for n in names], (subjects, 1)) for s in (push, cover, lit))
    )


def show(learner, *trials):
    """Show trials given as (push, cover, lit), and return the first subject's answers."""
    for push, cover, lit in trials:
        learner.draws.trial += 1
        learner.observe(trial(push, cover, lit, learner.rules.names, learner.subjects))
    return dict(zip(learner.rules.questions, learner.answer()[0], strict=True))


def matrix(edges, names):
    return np.array([[(x, y) in edges for y in names] for x in names])


def within(errors, measured, expected, error):
    """A statistical check whose tolerance is a number of standard errors."""
    assert np.all(np.abs(np.subtract(measured, expected)) <= errors * np.asarray(error) + 1e-9)
