"""Finding the finished run whose leaders a group is to follow."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...environments import InputError, Task
from ...environments.abilities import ExtraColumns
from ...environments.support.errors import at, unknown
from ..storage.manifest import ARM, RoleRecord
from ..storage.run import ConditionLog, Run
from .scenario import Follows, Scenario, Timing


@dataclass(frozen=True)
class Leaders:
    """The subjects of a finished run to whom a new group is yoked."""

    folder: Path
    log: ConditionLog
    identity: str  # It changes if the run is replaced.
    columns: ExtraColumns
    role: str

    @property
    def subjects(self) -> int:
        return self.log.subjects

    @property
    def description(self) -> RoleRecord:
        return self.log.roles[self.role]


def leaders(
    follows: Follows, scenario: Scenario, timing: Timing | None, arm: str | None
) -> Leaders:
    """The subjects that a group asks for, if they had this task and any timing that is given."""
    run = Run(scenario.folder / follows.run)
    if run.log_level == "judgements":
        raise InputError("that run logged no trials; run it with log = 'events'")
    log = _condition_with_task(_named_conditions(run, follows, arm), scenario.task)
    log.require_rates()
    if timing:
        _check_same_timing(timing, log.timing)
    episodes = log.scan("problems").filter(role=follows.role).select("subject", "problem")
    if "member" in log.episode_keys and episodes.collect().is_duplicated().any():
        raise InputError("a leader in that run has several followers, so none can be picked")
    identity = f"{run.manifest['code']} {run.manifest['scenario']}"
    return Leaders(run.folder, log, identity, run.extra_columns, follows.role)


def _condition_with_task(logs: list[ConditionLog], task: Task) -> ConditionLog:
    """The only one of some conditions that had this task."""
    matching = [log for log in logs if log.task == task]
    if not matching:
        theirs = logs[0].task.model_dump()
        ours = task.model_dump()
        key = next(key for key in ours if ours[key] != theirs.get(key))
        raise InputError(
            f"that run had task.{key} = {theirs.get(key)!r}, not {ours[key]!r}; "
            "leave out [task] to use that run's"
        )
    if len(matching) > 1:
        raise InputError("that run is a sweep with several cells for this task; run one cell")
    return matching[0]


def _check_same_timing(timing: Timing, leaders_timing: Timing) -> None:
    """Refuse any key, other than `recorded`, that is set to something the leaders did not have."""
    for key in sorted(timing.model_fields_set - {"recorded"}):
        ours = getattr(timing, key)
        theirs = getattr(leaders_timing, key)
        if ours != theirs:
            raise InputError(
                f"that run had timing.{key} = {theirs}, not {ours}; "
                "leave out the timing to use that run's"
            )


def _named_conditions(run: Run, follows: Follows, arm: str | None) -> list[ConditionLog]:
    """The conditions of the group and the arm that are followed. `arm` is that of the partners."""
    whom = "leaders" if follows.role == "autonomous" else "followers"
    logs = [log for log in run.conditions if follows.role in log.roles]
    if not logs:
        raise InputError(f"that run has no {whom}")
    arm = follows.arm or (arm if arm in run.arms else None)
    for key, name in [("group", follows.group), (ARM, arm)]:
        known = list(dict.fromkeys(log.labels[key] for log in logs if key in log.labels))
        if name is None and len(known) > 1:
            raise InputError(f"name the {key} with those {whom}; that run has {', '.join(known)}")
        if name is not None and name not in known:
            raise unknown(f"{key} with {whom}", name, known)
        logs = [log for log in logs if name in (None, log.labels.get(key))]
    return logs


def borrowed_task(data: Mapping[str, Any]) -> dict[str, Any]:
    """For a scenario with no task, the task of the first run that it follows."""
    groups = data.get("groups")
    if "task" not in data and isinstance(groups, dict):
        for name, group in groups.items():
            match group:
                case {"follows": {"run": str() | Path() as folder} as follows}:
                    with at(f"groups.{name}.follows"):
                        run = Run(data.get("folder", Path.cwd()) / folder)
                    for log in run.conditions:
                        if ARM in follows and log.arm == follows[ARM] and not run.swept:
                            return {"task": log.record["task"]}
                    return {"task": run.manifest["scenario"]["task"]}
    return {}
