"""What the leaders of a finished run did, for new partners to follow."""

import numpy as np
import polars as pl

from ...environments import Apparatus, Ints
from ...environments.abilities import announces, pauses_after
from ..spec.follows import Leaders
from ..spec.scenario import Scenario
from ..storage.schema import TABLES, announcements
from .roles import Turn


class RecordedLeaders:
    """What some leaders did."""

    def __init__(self, source: Leaders, subjects: range) -> None:
        theirs = pl.col("subject").is_between(subjects[0], subjects[-1])
        theirs &= pl.col("role") == source.role
        self._tables = {t: source.log.scan(t).filter(theirs).collect() for t in TABLES}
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

    def met(self, problem: str) -> tuple[Ints, Ints]:
        """The leaders who met a problem, and its place in each one's order."""
        rows = self._problems.get((problem,), self._tables["problems"].clear())
        return rows["subject"].to_numpy(), rows["order"].to_numpy()

    def problems(self, problem: str, subjects: Ints) -> pl.DataFrame:
        return _between(self._problems[(problem,)], subjects)

    def turns(
        self, problem: str, subjects: Ints, apparatus: Apparatus, scenario: Scenario
    ) -> list[Turn]:
        """Those who have stopped repeat their last turn, unlogged.

        Without individual timing, the turns come at the task's own pace, even those of people.
        """
        outcomes = _between(self._outcomes[(problem,)], subjects)
        choices, trials = apparatus.rules.read(outcomes)
        said = announcements(outcomes, apparatus.rules) if announces(scenario.task) else None
        _, first, made = np.unique(outcomes["subject"], return_index=True, return_counts=True)
        turns, logged, paced = [], outcomes["time"].to_numpy(), 0.0
        for done in range(made.max()):
            rows = first + np.minimum(done, made - 1)
            paced += sum(pauses_after(apparatus, done))
            start = logged[rows] if scenario.timing.individual else paced
            announced = None if said is None else said[rows]
            turns.append(Turn(start, made > done, choices[rows], trials.take(rows), announced))
            paced += scenario.task.trial_seconds
        return turns


def _between(frame: pl.DataFrame, subjects: Ints) -> pl.DataFrame:
    start, stop = np.searchsorted(frame["subject"].to_numpy(), [subjects[0], subjects[-1] + 1])
    return frame[int(start) : int(stop)]
