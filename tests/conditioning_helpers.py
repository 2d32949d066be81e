"""Running small conditioning scenarios without a folder."""

import numpy as np
import polars as pl

from epicycle.agents import learners
from epicycle.agents.conditioning import ConditioningLearner
from epicycle.scenarios import load
from epicycle.scenarios.engine.experiment import simulate_part
from epicycle.scenarios.spec.plan import parts, plan

MODELS = sorted(
    name for name, model in learners().items() if issubclass(model, ConditioningLearner)
)
RIVALS = {"R": 1, "S": -1}
HIGHLIGHTING = ["15AB>(R)/5AC>(S)", "15AC>(S)/5AB>(R)", "#A/#BC"]


def scenario(design, model="kalman", params=None, *, subjects=1, log="beliefs", **task):
    """`design` is one design, or a table of them."""
    designs = design if isinstance(design, dict) else {"d": design}
    return {
        "subjects": subjects,
        "log": log,
        "task": {"kind": "conditioning", "designs": designs, **task},
        "groups": {"g": {"model": model, "params": params or {}}},
    }


def tables_of(source):
    part_tables = [simulate_part(part) for part in parts(plan(load(source)))]
    return {name: pl.concat(part[name] for part in part_tables) for name in part_tables[0]}


def tables(*arguments, **keys):
    return tables_of(scenario(*arguments, **keys))


def course(log, name):
    """One subject's value of a quantity or a question after each trial, from trial 0."""
    rows = log["beliefs"].filter(quantity=name)
    rows = rows if len(rows) else log["judgements"].filter(question=name)
    assert len(rows), f"{name} was not logged"
    return rows["value"].to_numpy()


def probes(*arguments, **keys):
    """Each question's answers, in order of subject and time."""
    answers = tables(*arguments, **keys, log="judgements")["judgements"]
    return {name: rows["value"].to_numpy() for (name,), rows in answers.group_by("question")}


def shown(log, cues):
    """One subject's trials, as a matrix of cues and a vector of rewards."""
    trials = log["events"].filter(event="outcome")
    x = [[cue in text.split() for cue in cues] for text in trials["cues"]]
    return np.array(x, float), trials["reward"].to_numpy()


def agrees(values, expected, rounding=0.0):
    """Whether a mean is within four standard errors of a value."""
    values = np.asarray(values, float)
    return abs(values.mean() - expected) <= 4 * values.std(ddof=1) / len(values) ** 0.5 + rounding
