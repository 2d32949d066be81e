"""Sentences for the methods section of a paper. Each is made from what was really run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from ...agents import learners
from ...scenarios.storage.manifest import HUMAN, RoleRecord
from ...scenarios.storage.run import ConditionLog, Run
from ...scenarios.storage.yoked_sets import numbered_by_set
from .facts import Span
from .wording import condition_name, counted, in_brackets, listed, named, settings_in_words

MOST_GROUPS = 30  # That are described one by one.
ROLES = {
    "autonomous": "a leader who chose the interventions",
    "follower": "a follower who repeated them and got outcomes of their own",
    "observer": "an observer who watched those trials",
}
REPORTS = {"every_trial": "after every trial", "end": "at the end of each problem"}
LEFT_OUT = {  # By the key that counts them in a served study.
    "dropped": "who dropped out",
    "playing": "who had yet to finish",
    "removed": "who had been excluded or erased, or whose leader had",
}
NOUNS = {"autonomous": "leader", "follower": "follower", "observer": "observer"}


def methods(run: Run, task: str, tests: str) -> str:
    """`task` and `tests` are a view's sentences about those."""
    subjects = _participants(run) if run.has_people else _simulated_subjects(run)
    sentences = [task, *subjects, *_arms_and_sweep(run), *_models(run), tests, _software(run)]
    return " ".join(filter(None, sentences))


def _simulated_subjects(run: Run) -> Iterator[str]:
    conditions = [each for each in run.conditions if each.swept == run.conditions[0].swept]
    roles = _yoked_roles(conditions)
    sizes = Span.over(condition.subjects for condition in run.conditions)
    size = sizes.of("yoked set" if roles else "simulated subject")
    if len(conditions) > 1:
        cell = "condition" if run.arms else "group"
        yield f"The study had {_groups_and_arms(run)}, with {size} in each {cell}."
    else:
        yield f"The study had {size}."
    if roles:
        alike = all(list(condition.roles) == roles for condition in conditions)
        yield f"A yoked set {'had' if alike else 'could have'} {listed([ROLES[r] for r in roles])}."


def _participants(run: Run) -> Iterator[str]:
    count = _people_in(run.conditions)
    yield f"There {'was' if count == 1 else 'were'} {counted(count, 'participant')}."
    if len(run.conditions) > 1:
        sizes = [
            f"{_people_in([condition]):,} in {condition_name(condition.labels, run.swept)}"
            for condition in run.conditions
        ]
        yield f"The study had {_groups_and_arms(run)}, with {listed(sizes, MOST_GROUPS)}."
    if _yoked_roles(run.conditions):
        yield from _yoked_sets(run)
    elif run.offers_choice and run.conditions[0].leader != "autonomous":
        yield f"All had the role {run.conditions[0].leader}, and chose no interventions."
    yield from _differing_settings(run)
    yield from _serving(run.manifest["scenario"])


def _serving(scenario: Mapping[str, Any]) -> Iterator[str]:
    """What only a study that was played in the browser records."""
    if "dropouts" not in scenario:
        return
    when = REPORTS[scenario["study"]["report"]]
    yield f"Participants reported their beliefs {when}."
    for key, why in LEFT_OUT.items():
        count = sum(row.get(key, 0) for row in scenario["dropouts"])
        if count:
            yield f"The analysis left out {counted(count, 'other participant')} {why}."


def _people_in(conditions: Sequence[ConditionLog]) -> int:
    people = (c.scan("subjects").filter(model=HUMAN).select("participant") for c in conditions)
    return int(pl.concat(people).select(pl.n_unique("participant")).collect().item())


def _groups_and_arms(run: Run) -> str:
    groups = counted(len({condition.group for condition in run.conditions}), "group")
    return f"{groups} and {counted(len(run.arms), 'arm')}" if run.arms else groups


def _yoked_roles(conditions: Sequence[ConditionLog]) -> list[str]:
    """The roles that some conditions have, if they have several."""
    roles = [role for role in ROLES if any(role in condition.roles for condition in conditions)]
    return roles if len(roles) > 1 else []


def _yoked_sets(run: Run) -> Iterator[str]:
    """How many sets had which members. People drop out, so not all need be whole."""
    yield f"The roles were {listed([ROLES[role] for role in _yoked_roles(run.conditions)])}."
    members = pl.concat(
        numbered_by_set(condition, condition.scan("subjects")).select(
            "subject", "role", population=pl.lit(0 if condition.shares_sets else number)
        )
        for number, condition in enumerate(run.conditions)
    )
    counts = {role: (pl.col("role") == role).sum() for role in NOUNS}
    sets = members.group_by("population", "subject").agg(**counts)
    kinds = sets.group_by(list(NOUNS)).len().sort("len", *NOUNS, descending=True).collect()
    whole = []
    alone = []
    for kind in kinds.iter_rows(named=True):
        roles = [counted(kind[role], noun) for role, noun in NOUNS.items() if kind[role]]
        if len(roles) > 1:
            whole.append(f"{counted(kind['len'], 'yoked set')} of {listed(roles)}")
        else:
            role = next(role for role in NOUNS if kind[role])
            alone.append(counted(kind["len"] * kind[role], NOUNS[role]))
    if whole:
        yield f"The data hold {'; '.join(whole)}."
    if alone:
        yield f"No partner was recorded for {listed(alone)}."


def _differing_settings(run: Run) -> Iterator[str]:
    """People's runs keep each condition's settings, and no scenario that made them differ."""
    settings = [
        {
            f"{table}.{key}": value
            for table, keys in [("task", each.record["task"]), ("timing", each.record["timing"])]
            for key, value in keys.items()
            if not isinstance(value, dict | list)
        }
        for each in run.conditions
    ]
    keys = dict.fromkeys(key for each in settings for key in each)
    differing = [key for key in keys if len({each.get(key) for each in settings}) > 1]
    if not differing:
        return
    for condition, each in zip(run.conditions[:MOST_GROUPS], settings, strict=False):
        theirs = settings_in_words({key: each.get(key) for key in differing})
        yield f"The settings of {condition_name(condition.labels, run.swept)} were {theirs}."
    if len(settings) > MOST_GROUPS:
        yield f"The study had {counted(len(settings) - MOST_GROUPS, 'more condition')}."


def _arms_and_sweep(run: Run) -> Iterator[str]:
    changes = run.manifest["scenario"].get("arms", {})
    if run.arms and changes:
        arms = [f"“{arm}”{in_brackets(changes.get(arm, {}))}" for arm in run.arms]
        if len(arms) > 1:
            yield f"The arms, each with subjects of its own, were {listed(arms, MOST_GROUPS)}."
        else:
            yield f"The only arm was {arms[0]}."
    for key in run.swept:
        values = [*map(str, dict.fromkeys(condition.cell[key] for condition in run.conditions))]
        yield f"The setting {key} took {named('value', values, 12)}."


def _models(run: Run) -> Iterator[str]:
    conditions = [each for each in run.conditions if each.cell == run.conditions[0].cell]
    simulated = [condition for condition in conditions if not condition.people]
    if not simulated:
        return
    groups = run.manifest["scenario"].get("groups", {})  # A served study keeps none.
    for condition in simulated[:MOST_GROUPS]:
        given = groups.get(condition.group, {})
        yield f"The group “{condition.group}” {_group(condition, given)}."
        if condition.skipped:
            yield f"Its model could not take {listed(list(condition.skipped), 12)}."
    if len(simulated) > MOST_GROUPS:
        yield f"The study had {counted(len(simulated) - MOST_GROUPS, 'more group')}."
    if groups:
        changed = ", unless an arm or the sweep changed them" if run.conditions[0].cell else ""
        yield f"Other parameters had their default values{changed}."


def _group(condition: ConditionLog, given: Mapping[str, Any]) -> str:
    models = {
        role: _model(record, _chosen(condition, given, role))
        for role, record in condition.roles.items()
    }
    follows = "follows" in condition.record or condition.has_people
    if not follows and not any(given.get(role) for role in ROLES):
        text = f"used {models[condition.leader]}"
    else:
        text = f"had {listed([f'{model} in the role {role}' for role, model in models.items()])}"
    if follows:
        text += f", and took the {NOUNS.get(condition.leader, 'subject')}s from an earlier run"
    if given.get("twins"):
        text += ", and gave partners their leader's random numbers"
    if condition.timing.individual:
        text += (
            f", under the timing{in_brackets(condition.timing.model_dump(exclude_defaults=True))}"
        )
    return text


def _chosen(condition: ConditionLog, given: Mapping[str, Any], role: str) -> list[str]:
    """The parameters of a role that someone set, in this scenario or in one that it follows."""
    record = condition.roles[role]
    followed = role == condition.leader and ("follows" in condition.record or not given)
    if followed or given.get("params_from"):  # This scenario does not say which they were.
        return [name for name, value in record["params"].items() if value is not None]
    params = {**given.get("params", {}), **(given.get(role) or {}).get("params", {})}
    return [name for name in params if name in record["params"]]


def _model(role: RoleRecord, parameters: Sequence[str]) -> str:
    if role["model"] == HUMAN:
        return "people"
    citation = getattr(learners().get(role["model"]), "citation", "")
    source = f" [{citation}]" if citation not in ("", "Ours") else ""
    noun = "policies" if len(role["policy"]) > 1 else "policy"
    policy = f" with the {noun} {listed(role['policy'])}" if role["policy"] else ""
    values = {name: role["params"][name] for name in parameters}
    return f"the model {role['model']}{source}{policy}{in_brackets(values)}"


def _software(run: Run) -> str:
    version = f"Epicycle {run.manifest['versions']['epicycle']}"
    scenario = run.manifest["scenario"]
    if "seed" in scenario and not all(condition.people for condition in run.conditions):
        return f"The simulation was run in {version}, with the seed {scenario['seed']}."
    if "dropouts" in scenario:
        return f"The study was played in a web browser, and its data were read with {version}."
    return f"The data were imported with {version}."
