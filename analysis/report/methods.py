"""Sentences for the methods section of a paper."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...agents import learners
from ...scenarios.storage.manifest import HUMAN, RoleRecord
from ...scenarios.storage.run import ConditionLog, Run
from .wording import condition_name, counted, listed

MOST_GROUPS = 30  # That are described one by one.
ROLES = {
    "autonomous": "a leader who chose the interventions",
    "follower": "a follower who repeated them and got outcomes of their own",
    "observer": "an observer who watched those trials",
}


def methods(run: Run, task: str, tests: str) -> str:
    """`task` and `tests` are a view's sentences about those."""
    return " ".join(filter(None, [task, *_subjects(run), *_models(run), tests, _software(run)]))


def _subjects(run: Run) -> Iterator[str]:
    scenario, first = run.manifest["scenario"], run.conditions[0]
    conditions = [own for own in run.conditions if own.swept == first.swept]
    roles = [role for role in ROLES if any(role in own.roles for own in conditions)]
    if first.people:
        yield f"There were {counted(run.subjects['participant'].n_unique(), 'participant')}."
    sizes = sorted({own.subjects for own in conditions})
    unit = "yoked set" if len(roles) > 1 else "participant" if first.people else "simulated subject"
    size = counted(sizes[-1], unit) if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,} {unit}s"
    groups = counted(len({own.group for own in conditions}), "group")
    if len(conditions) > 1:
        arms = f" and {counted(len(run.arms), 'arm')}" if run.arms else ""
        cell = "condition" if arms else "group"
        yield f"The study had {groups}{arms}, with {size} in each {cell}."
    elif not first.people or len(roles) > 1:
        yield f"The study had {size}."
    if len(roles) > 1:
        alike = all(list(own.roles) == roles for own in conditions)
        yield f"A yoked set {'had' if alike else 'could have'} {listed([ROLES[r] for r in roles])}."
    if run.arms:
        each = [f"“{arm}”{_settings(scenario.get('arms', {}).get(arm, {}))}" for arm in run.arms]
        yield f"The arms, each with subjects of its own, were {listed(each, MOST_GROUPS)}."
    if first.people:
        yield from _people(run)
    for key in run.swept:
        values = [*map(str, dict.fromkeys(own.cell[key] for own in run.conditions))]
        yield f"The setting {key} took the values {listed(values, 12)}."


def _people(run: Run) -> Iterator[str]:
    """People's runs keep each condition's settings, and no scenario that made them differ."""
    settings = [
        {
            f"{table}.{key}": value
            for table in ("task", "timing")
            for key, value in own.record[table].items()
            if not isinstance(value, dict | list)
        }
        for own in run.conditions
    ]
    keys = dict.fromkeys(key for own in settings for key in own)
    if differing := [key for key in keys if len({own.get(key) for own in settings}) > 1]:
        for condition, own in zip(run.conditions[:MOST_GROUPS], settings, strict=False):
            theirs = settings_in_words({key: own.get(key) for key in differing})
            yield f"The settings of {condition_name(condition.labels, run.swept)} were {theirs}."
    scenario = run.manifest["scenario"]
    if scenario.get("study", {}).get("report") == "every_trial":
        yield "Participants reported their beliefs after every trial."
    if dropped := sum(row["dropped"] for row in scenario.get("dropouts", ())):
        yield f"The analysis left out {counted(dropped, 'other participant')} who dropped out."
    removed = sum(row.get("removed", 0) for row in scenario.get("dropouts", ()))
    if removed:
        who = counted(removed, "other participant")
        yield f"The analysis left out {who} who had been excluded or erased, or whose leader had."


def _models(run: Run) -> Iterator[str]:
    conditions = [own for own in run.conditions if own.cell == run.conditions[0].cell]
    groups = run.manifest["scenario"]["groups"]
    simulated = [own for own in conditions if not own.people]
    for own in simulated[:MOST_GROUPS]:
        yield f"The group “{own.group}” {_group(own, groups[own.group])}."
    if len(simulated) > MOST_GROUPS:
        yield f"There were {counted(len(simulated) - MOST_GROUPS, 'more group')}."
    if simulated:
        yield "Other parameters had their default values."


def _group(condition: ConditionLog, given: Mapping[str, Any]) -> str:
    shared, roles = given.get("params", {}), condition.roles
    models = {own["model"] for own in roles.values()}
    if len(models) == 1 and not given.keys() & ROLES:
        text = f"used {_model(roles[condition.leader], shared)}"
    else:
        each = [
            f"{_model(own, shared | given.get(role, {}).get('params', {}))} in the role {role}"
            for role, own in roles.items()
        ]
        text = f"had {listed(each)}"
    if condition.timing.individual:
        text += f", under the timing{_settings(condition.timing.model_dump(exclude_defaults=True))}"
    return text


def _model(role: RoleRecord, given: Mapping[str, Any]) -> str:
    if role["model"] == HUMAN:
        return "people"
    citation = getattr(learners().get(role["model"]), "citation", "")
    source = f" [{citation}]" if citation not in ("", "Ours") else ""
    policy = f" with the policy {listed(role['policy'])}" if role["policy"] else ""
    params = {name: role["params"][name] for name in given if name in role["params"]}
    return f"the model {role['model']}{source}{policy}{_settings(params)}"


def settings_in_words(settings: Mapping[str, Any]) -> str:
    return "; ".join(f"{name} {_setting(value)}" for name, value in settings.items())


def _settings(settings: Mapping[str, Any]) -> str:
    return f" ({settings_in_words(settings)})" if settings else ""


def _setting(value: Any) -> str:
    if isinstance(value, dict) and len(value) == 1:
        ((family, arguments),) = value.items()
        if family == "uniform" and isinstance(arguments, list) and len(arguments) == 2:
            return f"drawn uniformly from {arguments[0]:g} to {sum(arguments):g}"
        if isinstance(arguments, list):
            return f"drawn from {family}({', '.join(map(str, arguments))})"
    if isinstance(value, dict):
        return _settings(value).strip()
    return f"= {str(value).lower() if isinstance(value, bool) else value}"


def _software(run: Run) -> str:
    version = f"Epicycle {run.manifest['versions']['epicycle']}"
    if run.conditions[0].people:
        return f"The data were imported with {version}."
    return f"The simulation was run in {version}, with the seed {run.manifest['scenario']['seed']}."
