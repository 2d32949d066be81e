"""The roles: a leader who makes the turns, and partners who follow or observe them."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...environments import Bools, Ints, Trial
from ...environments.abilities import announces
from ..spec.scenario import Scenario
from .clocks import CohortClocks, LeaderClock, PartnerClock
from .cohort import Cohort
from .procedure import Procedure, TrialLimits
from .session import Times


@dataclass(frozen=True)
class Turn:
    """One trial of a cohort's leaders, as their partners receive it."""

    start: Times
    playing: Bools
    choice: Ints
    trial: Trial
    announced: Ints | None  # What each leader said that it was testing, or -1.


def lead(leaders: Cohort, most_trials: int = sys.maxsize) -> Iterator[Turn]:
    """Autonomous subjects, or passive ones if there is no choice to make."""
    session, apparatus = leaders.session, leaders.apparatus
    leaders.start(_leader_clocks(leaders.scenario, len(session)))
    while session.trial < most_trials:
        playing = _playing(leaders)
        if not np.count_nonzero(playing):
            break
        start = leaders.begin_trial(playing)
        announced = session.announce() if announces(leaders.scenario.task) else None
        choice = session.choose()
        trial = apparatus.run(choice, session.draws)
        yield Turn(start, playing, choice, trial, announced)
        leaders.present(trial, announced)
    leaders.stop(leaders.playing)


def follow(partners: Cohort, turns: Sequence[Turn], procedure: Procedure) -> None:
    """A follower repeats each move and gets its own outcome. An observer sees the leader's."""
    apparatus, draws = partners.apparatus, partners.session.draws
    partners.start(_partner_clocks(partners.scenario, turns, procedure))
    for turn in turns:
        partners.begin_trial(turn.playing, turn.announced)
        trial = apparatus.run(turn.choice, draws) if procedure.has_own_outcomes else turn.trial
        partners.present(trial, turn.announced)
    partners.stop(partners.playing)


def _playing(leaders: Cohort) -> Bools:
    """Who makes another trial."""
    limits = TrialLimits(leaders.apparatus.trials, leaders.apparatus.max_trials)
    done = leaders.session.trial
    if not limits.may_stop(done):
        return leaders.playing
    if limits.must_stop(done):
        return np.zeros_like(leaders.playing)
    return leaders.playing & ~leaders.session.learner.confident()


def _leader_clocks(scenario: Scenario, subjects: int) -> CohortClocks:
    timing, seconds = scenario.timing, scenario.task.trial_seconds
    deadline = None if timing.self_paced else timing.deadline
    count = subjects if timing.individual else 1
    return CohortClocks([LeaderClock(seconds, deadline) for _ in range(count)])


def _partner_clocks(
    scenario: Scenario, turns: Sequence[Turn], procedure: Procedure
) -> CohortClocks:
    starts = np.array([turn.start for turn in turns]).reshape(len(turns), -1).T.tolist()
    if scenario.timing.individual:
        made = np.sum([turn.playing for turn in turns], 0)
        starts = [times[:count] for times, count in zip(starts, made, strict=True)]
    paced = procedure.keeps_leaders_pace(scenario.timing)
    if not procedure.has_own_outcomes and not paced:  # A recording has every turn from the start.
        starts = [[0.0] * len(times) for times in starts]
    return CohortClocks([PartnerClock(times, observer=paced) for times in starts])
