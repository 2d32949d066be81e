"""Who chooses, who is shown what, and when a problem ends.

Simulated subjects and people in a browser both follow these rules, so their logs can be compared.
"""

from dataclasses import dataclass

from ..spec.scenario import Timing


@dataclass(frozen=True)
class Procedure:
    """What one role does on a trial."""

    chooses: bool  # If not, its move is its leader's.
    runs_apparatus: bool  # If not, it sees its leader's.

    def keeps_leaders_pace(self, timing: Timing) -> bool:
        """Whether a trial is taken away when the leader goes on to the next.

        That is so for an observer, unless `timing.recorded` says that it watches a recording.
        """
        return not self.runs_apparatus and not timing.recorded


PROCEDURES = {
    "autonomous": Procedure(chooses=True, runs_apparatus=True),
    "passive": Procedure(chooses=True, runs_apparatus=True),  # Its only move is to watch.
    "follower": Procedure(chooses=False, runs_apparatus=True),
    "observer": Procedure(chooses=False, runs_apparatus=False),
}


@dataclass(frozen=True)
class TrialLimits:
    """How many trials a subject makes on a problem. Between the two it chooses when to stop."""

    fewest: int
    most: int

    def may_stop(self, trials_done: int) -> bool:
        return trials_done >= self.fewest

    def must_stop(self, trials_done: int) -> bool:
        return trials_done >= self.most

    def asks(self, trials_done: int, *, every_trial: bool) -> bool:
        """Whether to ask for an answer now: on `every_trial`, or else if this may be the last."""
        return every_trial or self.may_stop(trials_done)

    def after_leader(self, leader_trials: int) -> TrialLimits:
        """The limits of a partner, who can make no more trials than its leader made."""
        return TrialLimits(min(self.fewest, leader_trials), leader_trials)
