"""Turning a PALMS file, or a calmr design table saved as CSV, into a scenario."""

import tomllib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from textwrap import wrap

import tomlkit

from ...environments import InputError
from ...environments.support.errors import at
from ...environments.support.workbooks import WORKBOOKS
from .calmr import read_calmr
from .draft import Draft
from .loading import load
from .palms import read_palms
from .plan import plan
from .scenario import Scenario

MOST_BELIEFS = 20_000_000  # Answers in a log that has every one after every trial.


def convert(file: str | PathLike[str], outcomes: Sequence[str] | None = None) -> str:
    """The text of a scenario that does what a PALMS file or a calmr design table does.

    Comments at its top say what was assumed. `outcomes` names those among a table's stimuli.
    """
    path = Path(file)
    is_table = path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS)
    if outcomes is not None and not is_table:
        raise InputError("outcomes can be named only for a calmr table; PALMS has just the one")
    draft = read_calmr(path, outcomes) if is_table else read_palms(path)
    with at(path):
        if not draft.designs:
            raise InputError("has no groups")
        scenario = load(tomllib.loads(_as_toml(draft, path.name, "judgements")))
    if _answers_on_every_trial(scenario) <= MOST_BELIEFS:
        return _as_toml(draft, path.name, "beliefs")
    draft.remarks.append('This design is large. For curves over trials, set log = "beliefs".')
    return _as_toml(draft, path.name, "judgements")


def _answers_on_every_trial(scenario: Scenario) -> int:
    """The most answers in a log that has every question after every trial."""
    task = scenario.task
    most_questions = max(len(task.rules_of(problem).questions) for problem in task.problems)
    trials = sum(condition.subjects * condition.trials for condition in plan(scenario))
    return most_questions * trials


def _as_toml(draft: Draft, source: str, log: str) -> str:
    document = tomlkit.document()
    for remark in dict.fromkeys([f"The designs of {source}", *draft.remarks]):
        printable = (character if character.isprintable() else " " for character in remark)
        for line in wrap("".join(printable), 98, subsequent_indent="  "):
            document.add(tomlkit.comment(line))
    document.update(
        seed=1,
        subjects=draft.subjects if "!" in draft.trials else 1,
        log=log,
        task={"kind": "conditioning", **draft.task, "designs": draft.designs},
        groups=draft.groups,
    )
    if draft.arms:
        document["arms"] = draft.arms
    suggestion = '# [groups.kalman]  # add any model beside it\n# model = "kalman"'
    return f"{tomlkit.dumps(document)}\n{suggestion}\n"
