"""A model to fit: who it is, which parameters are free, and within what bounds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from scipy.special import ndtr, ndtri

from ...agents import Learner
from ...agents.capabilities import DrawsQuestion
from ...agents.catalogue import baseline, find, label
from ...environments import Bools, Floats, InputError, Parameter, Task
from ...environments.abilities import subject_settings
from ...environments.responses import Rating
from ...environments.support.errors import at, unknown
from ...environments.support.parameters import ByName
from ...environments.support.protocols import provides
from ...environments.support.text import composed
from ...scenarios.spec.role_spec import RoleSpec, role_specs
from ...scenarios.spec.scenario import Group
from .batches import Batch
from .ratings import INTERCEPT, LINE, SLOPE, Bounds, Ratings

Target = Literal["judgements", "interventions", "both"]
Values = Mapping[str, Floats]  # Of some free parameters, by name.
START = "initial_weight"


@dataclass(frozen=True)
class Candidate:
    name: str
    spec: RoleSpec
    free: Mapping[str, Bounds]  # One entry of a table is named as in `saliences.A`.
    target: Target
    fixed: Mapping[str, Any]  # What was asked for, not the defaults.
    solved: tuple[str, ...] = ()  # The free ones that have a closed form, given the rest.
    mean_rating: float = 0
    note: str | None = None  # What its result rests on.

    @property
    def searched(self) -> list[str]:
        return [name for name in self.free if name not in self.solved]

    @property
    def is_baseline(self) -> bool:
        return self.spec.learner.learns_nothing and all(p.indifferent for p in self.spec.policies)

    def scored(self, batch: Batch) -> Bools:
        """(steps, episodes): the observations."""
        if self.target == "both":
            return batch.answered | batch.chose
        return batch.answered if self.target == "judgements" else batch.chose

    def in_cube(self, points: Floats) -> dict[str, Floats]:
        """The searched parameters at some points of the unit cube, which is what the search sees.

        A wide range is stretched near its lower end, where a step matters most.
        """
        values = {}
        for name, u in zip(self.searched, points.T, strict=True):
            low, high = self.free[name]
            wide = np.log(high / low) if low > 1e-5 else 3.0 * (low >= 0 and high > 1)
            share = np.expm1(wide * u) / np.expm1(wide) if wide > 1 else u
            values[name] = np.clip(low + (high - low) * share, low, high)
        return values

    def middle(self, count: int) -> dict[str, Floats]:
        return {name: np.full(count, sum(bounds) / 2) for name, bounds in self.free.items()}

    def from_probits(self, z: Floats) -> dict[str, Floats]:
        """The free parameters, from the probit of each one's place between its bounds."""
        bounded = zip(self.free.items(), ndtr(z.T), strict=True)
        return {name: low + (high - low) * place for (name, (low, high)), place in bounded}

    def probits(self, values: Values) -> Floats:
        """The inverse. A value on a bound is moved just inside it."""
        places = [(values[name] - low) / (high - low) for name, (low, high) in self.free.items()]
        return np.asarray(ndtri(np.clip(places, 1e-4, 1 - 1e-4)).T)

    def only(self, names: Collection[str]) -> Self:
        """With its other free parameters at their defaults, or as near as their bounds allow."""
        held = {name: self.default(name) for name in self.free if name not in names}
        return replace(
            self,
            spec=replace(self.spec, values=with_entries(self.spec.values, held)),
            free={name: bounds for name, bounds in self.free.items() if name in names},
            solved=tuple(name for name in self.solved if name in names),
        )

    def default(self, name: str) -> float:
        value, bounds = self.spec.values.get(name), self.free[name]
        return float(np.clip(value, *bounds)) if isinstance(value, int | float) else sum(bounds) / 2


@dataclass(frozen=True)
class Context:
    """What the choice of free parameters depends on, beside the model."""

    task: Task
    target: Target
    ratings: Ratings | None = None
    switched_off: Collection[str] = ()  # What the simulation that made the data did without.
    folders: Sequence[Path] = field(default_factory=list)


def with_entries(params: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters with some replaced. The name `saliences.A` is one entry of a table."""
    merged = dict(params)
    for name, value in given.items():
        table, dot, entry = name.partition(".")
        merged[table] = {**merged.get(table, {}), composed(entry): value} if dot else value
    return merged


def candidates(
    models: Sequence[str | type],
    context: Context,
    fix: Mapping[str, Any],
    free: Mapping[str, Bounds | None],
) -> list[Candidate]:
    """Models written `bayes`, `bayes/positive_test+random` or `label=bayes`, and the baseline.

    A key is a parameter's name, perhaps after that of a model or a label and a dot.
    """
    if both := set(fix) & set(free):
        raise InputError(f"{min(both)} cannot be both fixed and free")
    known: dict[str, None] = {}

    def parsed(model: str | type) -> Candidate:
        name, group = _name_and_group(model)
        spec = spec_of(name, group, context)
        # A key meant for the learners must not cripple the baseline.
        spared = (INTERCEPT, *spec.learner.fixed) if spec.learner.learns_nothing else ()
        fixed: dict[str, Any] = {}
        freed: dict[str, Bounds | None] = {}
        for prefix in ("", f"{label(group.model)}.", f"{name}."):  # The more particular key wins.
            known.update(dict.fromkeys(prefix + own for own in spec.settings))
            for given, taken, other in [(fix, fixed, freed), (free, freed, fixed)]:
                for key in (key for key in given if key.startswith(prefix)):
                    if setting_of(spec, own := key.removeprefix(prefix)):
                        known[key] = None
                        if prefix or own not in spared:
                            taken[own] = given[key]
                            other.pop(own, None)
        return candidate(name, group, context, fixed, freed)

    found = [parsed(model) for model in models]
    if len({each.name for each in found}) < len(found) or not found:
        raise InputError("models: name each model to fit, once")
    if not any(each.is_baseline for each in found):
        if (name := label(baseline(type(context.task)))) in (each.name for each in found):
            raise InputError(f"models: {name} is the baseline's name; choose another label")
        found.append(parsed(name))
    if strays := {*fix, *free} - set(known):
        raise unknown("parameter", min(strays), known)
    return found


def candidate(
    name: str,
    group: Group,
    context: Context,
    fixed: Mapping[str, Any],
    freed: Mapping[str, Bounds | None],
) -> Candidate:
    """Parameters are free if they are named, or are so by default and are not `fixed`."""
    spec = spec_of(name, group.model_copy(update={"params": with_entries({}, fixed)}), context)
    for own, value in fixed.items():
        if isinstance(setting_of(spec, own), Parameter) and isinstance(value, dict):
            raise InputError(f"{name}.{own}: a fixed value is a number, not a distribution")
    if "speed" in freed:
        raise InputError(f"{name}.speed: a fit takes the times as they were logged")
    ratings, note = context.ratings, None
    usual = [own for own in _free_by_default(spec, context) if own not in fixed]
    if ratings and not ratings.show_a_line and not spec.learner.learns_nothing:
        if any(own in usual and own not in freed for own in (INTERCEPT, SLOPE)):
            note = "Too few things were asked to fit a line, so the result rests on the scale."
        usual = [own for own in usual if own not in (INTERCEPT, SLOPE, START)]
    wanted = dict.fromkeys(usual) | dict(freed)
    standard = ratings.bounds if ratings and (INTERCEPT in wanted or SLOPE in wanted) else {}
    free = {}
    for own, bounds in wanted.items():
        with at(f"{name}.{own}"):
            free[own] = _bounds(setting_of(spec, own), bounds or standard.get(own))
    if spec.response.log_likelihood is not Rating.log_likelihood or not ratings:
        return Candidate(name, spec, free, context.target, fixed)
    solved = tuple(own for own in LINE if own in free and not (own == INTERCEPT and wanted[own]))
    return Candidate(name, spec, free, context.target, fixed, solved, ratings.mean, note)


def spec_of(name: str, group: Group, context: Context) -> RoleSpec:
    folders = [*context.folders, Path.cwd()]
    with at("models"):
        find(group.model, Learner, folders)
    return role_specs(name, group, context.task, folders)[0]


def named_bounds(text: str) -> tuple[str, Bounds | None]:
    """The parts of `name` or `name=low:high`."""
    name, equals, bounds = text.partition("=")
    try:
        low, high = map(float, bounds.split(":")) if equals else (0, 0)
    except ValueError:
        raise InputError(f"cannot read {text!r}; write a name, or name=low:high") from None
    return name.strip(), (low, high) if equals else None


def _name_and_group(model: str | type) -> tuple[str, Group]:
    if not isinstance(model, str):
        return label(model), Group(model=model)
    name, _, written = (part.strip() for part in model.rpartition("="))
    learner, _, policy = written.partition("/")
    return name or written, Group(model=learner, policy=policy.split("+") if policy else None)


def setting_of(spec: RoleSpec, name: str) -> Any:
    """The setting that a name stands for, or None."""
    table, dot, _ = name.partition(".")
    setting = spec.settings.get(table)
    if dot:
        return setting.each if isinstance(setting, ByName) else None
    return setting


def _free_by_default(spec: RoleSpec, context: Context) -> list[str]:
    task, idle = context.task, {*spec.learner.fixed, *context.switched_off}
    # The move that such a learner chose is evidence of what it then learnt.
    if context.target == "judgements" and not provides(spec.learner, DrawsQuestion):
        learning = {*spec.learner.settings(), *task.response.settings(), *task.rules_type.rates}
        learning |= set(subject_settings(task))
        idle |= set(spec.settings) - learning
    if context.target == "interventions":
        idle |= set(task.response.settings())
    if all(policy.indifferent for policy in spec.policies):
        idle |= set(spec.settings) if context.target == "interventions" else {"choice_gain"}
    if not context.ratings:
        idle.add(START)
    names: dict[str, None] = {}
    for name, setting in spec.settings.items():
        if isinstance(setting, Parameter) and setting.fit and name not in idle:
            names[name] = None
        elif isinstance(setting, ByName) and name not in idle:
            entries = (own for p in task.problems for own in setting.fitted(task.rules_of(p)))
            names |= dict.fromkeys(f"{name}.{entry}" for entry in entries)
    return list(names)


def _bounds(setting: Any, given: Bounds | None) -> Bounds:
    if isinstance(setting, ByName):
        raise InputError(f"name one {setting.of} after a dot, as in .A")
    if not isinstance(setting, Parameter) or setting.whole or setting.shared:
        raise InputError("only a continuous parameter can be free; fix it at each value instead")
    widest = setting.low + 1e-6 * setting.above, setting.high
    low, high = given or setting.fit or setting.bounds or widest
    if not (isfinite(low) and isfinite(high) and low < high):
        raise InputError("give the bounds within which to fit it, the lower first, as in =0:10")
    setting.check(low)
    setting.check(high)
    return low, high
