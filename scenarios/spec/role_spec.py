"""Who plays each role of a group: its model, and the parameters that it ends up with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from ...agents import Learner, Parameter, Policy, learners
from ...agents.capabilities import UsesRates
from ...agents.catalogue import find, label, policies, serves
from ...agents.learner import AnyLearner
from ...agents.policy import AnyPolicy, Choice, choice_type
from ...environments import Draws, Floats, InputError, Rules, Task
from ...environments.abilities import ListsTrialTypes, subject_settings
from ...environments.responses import HABITS, Response
from ...environments.support.errors import at, unknown, unstated_rate
from ...environments.support.parameters import Parameterised, Params, Setting
from ...environments.support.protocols import has, provides
from ..storage.manifest import RoleRecord
from .scenario import LEADERS, ROLES, Group, Role, RoleOverride


class Traits(Parameterised):
    """What any subject has, whatever its model."""

    inattention = Parameter(0, 0, 1, "Chance of missing a trial")
    speed = Parameter(1, 0, inf, "Operations done in the standard time for one", above=True)


@dataclass(frozen=True)
class RoleSpec:
    role: Role
    learner: type[AnyLearner]
    policies: tuple[type[AnyPolicy], ...]  # Only a leader with a choice has any.
    response: type[Response]
    settings: Mapping[str, Setting]
    values: Mapping[str, Any]  # For every setting: as the scenario gave it, or the default.

    @property
    def own_code(self) -> list[type]:
        """The classes that do not come with Epicycle."""
        return [model for model in (self.learner, *self.policies) if ":" in label(model)]

    @property
    def has_habits_or_scale(self) -> bool:
        """Whether its answers depend on earlier ones, or are fitted to a scale's steps or ends."""
        settings = self.response.settings()
        return any(self.values[name] != settings[name].default for name in settings.keys() & HABITS)

    def draw(self, draws: Draws) -> dict[str, Any]:
        """The parameters of some subjects."""
        return {name: self.settings[name].draw(name, v, draws) for name, v in self.values.items()}

    def choice(self, rules: Rules, params: Params, draws: Draws) -> Choice | None:
        if not self.policies:
            return None
        return choice_type(self.policies)(self.policies, rules, params, draws)

    def choice_work(self, rules: Rules) -> float:
        """Roughly the bytes that valuing the interventions goes through."""
        valuing = sum(not policy.indifferent for policy in self.policies)
        weighed = (
            rules.trial_type_count if has(rules, ListsTrialTypes) else len(rules.interventions)
        )
        return 32.0 * valuing * weighed

    def describe(self) -> RoleRecord:
        return {
            "model": label(self.learner),
            "policy": [label(policy) for policy in self.policies],
            "params": dict(self.values),
        }


def with_true_rates(params: Mapping[str, Any], rates: Mapping[str, Floats]) -> dict[str, Any]:
    """Parameters, with the apparatus's true rates where the scenario gave no belief."""
    true_rates = {name: rate for name, rate in rates.items() if params.get(name, 0) is None}
    for name, rate in true_rates.items():
        if np.isnan(rate).any():
            raise unstated_rate(name)
    return {**params, **true_rates}


def settings(
    learner: type[AnyLearner], task: Task, choosing: Sequence[type[AnyPolicy]] = ()
) -> dict[str, Setting]:
    """Every parameter that a subject of some model has, in some task."""
    found: dict[str, Setting] = dict(task.rules_type.rates) if provides(learner, UsesRates) else {}
    found |= subject_settings(task)
    owners: list[type[Parameterised]] = [learner, task.response, Traits]
    if choosing:
        owners += [*choosing, choice_type(choosing)]
    for owner in owners:
        for name, setting in owner.settings().items():
            if found.setdefault(name, setting) is not setting:
                raise InputError(f"{label(learner)} cannot have a parameter {name!r}: it is taken")
    return found


def role_specs(key: str, group: Group, task: Task, folders: Sequence[Path]) -> list[RoleSpec]:
    """The roles of a group that are to be simulated, the leader's first."""
    with at(f"{key}.roles"):
        roles = _roles(group, task)
    for role in ROLES:
        if getattr(group, role, None) and role not in roles:
            raise InputError(f"{key}.{role}: the group has no {role} among its roles")
    if group.policy is not None and "autonomous" not in roles:
        raise InputError(f"{key}.policy: nobody in this group chooses interventions")

    found = []
    for role in roles:
        own = getattr(group, role, None) or RoleOverride()
        with at(f"{key}.{role}.model" if own.model else f"{key}.model"):
            learner = _learner(own.model or group.model, task, folders)
        with at(f"{key}.policy"):
            choosing = _policies(group, learner, folders) if role == "autonomous" else ()
        with at(key):
            declared = settings(learner, task, choosing)
        shared = {name: value for name, value in group.params.items() if name in declared}
        _check(f"{key}.params", shared, declared)
        _check(f"{key}.{role}.params", own.params, declared)
        defaults = {name: learner.defaults.get(name, s.default) for name, s in declared.items()}
        values = defaults | shared | own.params
        found.append(RoleSpec(role, learner, choosing, task.response, declared, values))
    known = {name: setting for spec in found for name, setting in spec.settings.items()}
    _check(f"{key}.params", {n: v for n, v in group.params.items() if n not in known}, known)
    return found


def _roles(group: Group, task: Task) -> list[Role]:
    if not task.offers_choice:
        if group.roles not in (None, ["passive"]) or group.follows:
            raise InputError("this task offers no choice, so the only role is 'passive'")
        return ["passive"]
    if group.follows and group.follows.role == "follower":
        if group.roles not in (None, ["observer"]):
            raise InputError(
                "a follower's trials can only be watched, so the only role is 'observer'; "
                "to repeat its moves, follow its leader"
            )
        return ["observer"]
    roles = group.roles or ["follower" if group.follows else "autonomous"]
    if len(set(roles)) < len(roles):
        raise InputError("a role is listed twice")
    if "passive" in roles:
        raise InputError("this task offers a choice; use 'autonomous', 'follower' or 'observer'")
    if group.follows and "autonomous" in roles:
        raise InputError("the leaders come from the run that it follows; leave out 'autonomous'")
    if not group.follows and not set(roles) & set(LEADERS):
        raise InputError("there is nobody to follow; add 'autonomous', or follow a finished run")
    return [role for role in ROLES if role in roles]


def _learner(model: Any, task: Task, folders: Sequence[Path]) -> type[AnyLearner]:
    if isinstance(model, list):
        raise InputError("should be one model; to try several, add groups or a sweep")
    learner: type[AnyLearner] = find(model, Learner, folders)
    if not serves(learner, type(task)):
        able = [name for name, other in learners().items() if serves(other, type(task))]
        advice = f"try {', '.join(able)}" if able else "it needs a learner written for its rules"
        raise InputError(f"{label(model)} cannot do the {task.kind} task; {advice}")
    return learner


def _policies(
    group: Group, learner: type[AnyLearner], folders: Sequence[Path]
) -> tuple[type[AnyPolicy], ...]:
    named = learner.policy if group.policy is None else group.policy
    named = named if isinstance(named, list) else [named]
    if len(named) not in (1, 2):
        raise InputError("should be one policy, or a list of two to mix")
    found = tuple(find(name, Policy, folders) for name in named)
    for policy in found:
        if unmet := policy.unmet_needs(learner):
            able = [name for name, other in policies().items() if other.suits(learner)]
            raise InputError(
                f"{label(policy)} needs a learner with a `{'`, `'.join(unmet)}`, which "
                f"{label(learner)} lacks; it can use {', '.join(able)}"
            )
    return found


def _check(key: str, given: Mapping[str, Any], declared: Mapping[str, Setting]) -> None:
    for name, value in given.items():
        with at(f"{key}.{name}"):
            if name not in declared:
                raise unknown("parameter", name, declared)
            declared[name].check(value)
