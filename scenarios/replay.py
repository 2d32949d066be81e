"""Leaders taken from a finished run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..environments import Apparatus, InputError, Ints
from ..environments.errors import at, unknown
from .log import Run, Sample
from .roles import Turn
from .scenario import Follows, Scenario, Timing
from .tables import TABLES


@dataclass(frozen=True)
class Leaders:
    sample: Sample
    identity: str  # It changes if the run is replaced.
    parameters: tuple[str, ...]

    @property
    def subjects(self) -> int:
        return self.sample.subjects

    @property
    def description(self) -> dict[str, Any]:
        return dict(self.sample.roles["autonomous"])


def leaders(follows: Follows, scenario: Scenario, timing: Timing | None) -> Leaders:
    """The leaders that a group asks for, if they had this task and any timing that is given."""
    run = Run(scenario.folder / follows.run)
    groups = list(dict.fromkeys(s.group for s in run.samples if "autonomous" in s.roles))
    if follows.group is None and len(groups) != 1:
        raise InputError(f"name a group with leaders; that run has {', '.join(groups) or 'none'}")
    group = groups[0] if follows.group is None else follows.group
    if group not in groups:
        raise unknown("group with leaders", group, groups)
    if run.log == "judgements":
        raise InputError("that run logged no trials; run it with log = 'events'")
    samples = [sample for sample in run.samples if sample.group == group]
    matching = [sample for sample in samples if sample.task == scenario.task]
    if not matching:
        other, ours = samples[0].task.model_dump(), scenario.task.model_dump()
        key = next(key for key in ours if ours[key] != other.get(key))
        raise InputError(
            f"that run had task.{key} = {other.get(key)!r}, not {ours[key]!r}; "
            "leave out [task] to use that run's"
        )
    if len(matching) > 1:
        raise InputError("that run is a sweep with several cells for this task; run one cell")
    for key, theirs in matching[0].timing if timing else ():
        if getattr(timing, key) != theirs:
            raise InputError(
                f"that run had timing.{key} = {theirs}, not {getattr(timing, key)}; "
                "leave out the timing to use that run's"
            )
    identity = f"{run.manifest['code']} {run.manifest['scenario']}"
    return Leaders(matching[0], identity, tuple(run.parameters))


def borrowed_task(data: Mapping[str, Any]) -> dict[str, Any]:
    """For a scenario with no task, the task of the first run that it follows."""
    groups = data.get("groups")
    if "task" not in data and isinstance(groups, dict):
        for name, group in groups.items():
            match group:
                case {"follows": {"run": str() | Path() as folder}}:
                    with at(f"groups.{name}.follows"):
                        source = Run(data.get("folder", Path.cwd()) / folder).manifest["scenario"]
                    return {"task": source["task"]}
    return {}


class Recording:
    """What some leaders did."""

    def __init__(self, source: Leaders, subjects: range) -> None:
        theirs = pl.col("subject").is_between(subjects[0], subjects[-1])
        theirs &= pl.col("role") == "autonomous"
        self._tables = {t: source.sample.scan(t).filter(theirs).collect() for t in TABLES}
        outcomes = self._tables["events"].filter(event="outcome").sort("subject", "trial")
        self._outcomes = outcomes.partition_by("problem", as_dict=True)
        self._problems = (
            self._tables["problems"].sort("subject").partition_by("problem", as_dict=True)
        )

    def tables(self, log: str) -> dict[str, pl.DataFrame]:
        """The leaders' own rows, so that the new run can be compared without the old."""
        tables = dict(self._tables)
        if log != "beliefs":
            last = pl.col("trial") == pl.max("trial").over("subject", "problem")
            tables["judgements"] = tables["judgements"].filter(last)
            del tables["beliefs"]
        if log == "judgements":
            del tables["events"]
        return tables

    def met(self, problem: str) -> pl.DataFrame:
        """The leaders who met a problem, and when: `subject` and `order`."""
        none = self._tables["problems"].clear()
        return self._problems.get((problem,), none).select("subject", "order")

    def problems(self, problem: str, subjects: Ints) -> pl.DataFrame:
        return _between(self._problems[(problem,)], subjects)

    def turns(
        self, problem: str, subjects: Ints, apparatus: Apparatus, scenario: Scenario
    ) -> Iterator[tuple[float, Turn]]:
        """Each turn and its time. Those who have stopped repeat their last, unlogged."""
        outcomes = _between(self._outcomes[(problem,)], subjects)
        choices, trials = apparatus.rules.read(outcomes)
        _, first, made = np.unique(outcomes["subject"], return_index=True, return_counts=True)
        interval = scenario.task.trial_seconds + (scenario.timing.deadline or 0)
        for done in range(made.max()):
            rows = first + np.minimum(done, made - 1)
            time = outcomes["time"][done] if scenario.timing.self_paced else done * interval
            yield time, Turn(made > done, choices[rows], trials.take(rows))


def _between(frame: pl.DataFrame, subjects: Ints) -> pl.DataFrame:
    start, stop = np.searchsorted(frame["subject"].to_numpy(), [subjects[0], subjects[-1] + 1])
    return frame[int(start) : int(stop)]
