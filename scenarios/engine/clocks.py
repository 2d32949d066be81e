"""The roles as SimPy processes, which keep the time and know nothing of what is learnt.

How long a trial takes depends on the learner, and learners work on a whole cohort at once. So each
process runs until its next trial begins, and waits there to be told the trial's length.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import simpy

from ...environments import TIE, Bools
from .session import Times

Steps = Generator[simpy.Event, Any]


class Clock:
    """The time of one subject, or of a whole cohort that keeps one pace."""

    def __init__(self) -> None:
        self.env = simpy.Environment(0.0)
        self.times: list[float] = []  # When a trial ended, its pauses ended, and the next began.
        self.interrupted = False
        self._end: simpy.Event | None = None
        self._pauses: Sequence[float] = ()
        self._busy_until = 0.0

    def advance(self, seconds: float, pauses: Sequence[float]) -> list[float]:
        """Spend this long on a trial, go through its pauses, and run on to the next trial."""
        end, self._end, self._pauses = self._end, None, pauses
        if end is not None:  # There is none before the first trial.
            # The process is already waiting, so a timeout takes over its place in the event.
            self.env.timeout(seconds).callbacks = end.callbacks
            self._busy_until = self.env.now + seconds
        step = self.env.step
        while self._end is None:
            step()
        return self.times

    def _trial(self) -> simpy.Event:
        self.times.append(self.env.now)
        self._end = simpy.Event(self.env)
        return self._end

    def _pause(self) -> Steps:
        for seconds in self._pauses:
            yield self.env.timeout(seconds)
            self.times.append(self.env.now)


class LeaderClock(Clock):
    """Begins a trial when the last is over or, at a fixed pace, when its deadline has passed."""

    def __init__(self, trial_seconds: float, deadline: float | None) -> None:
        super().__init__()
        self.env.process(self._lead(trial_seconds, deadline))

    def _lead(self, trial_seconds: float, deadline: float | None) -> Steps:
        env, due = self.env, 0.0
        while True:
            self.times = [env.now]
            if self._pauses:
                yield from self._pause()
            if due > env.now + TIE:
                yield env.timeout(due - env.now)
            if deadline is not None:
                due = env.now + trial_seconds + deadline
            yield self._trial()


class PartnerClock(Clock):
    """Takes a leader's turns from a queue. A follower lets them pile up; an observer must look."""

    def __init__(self, starts: Sequence[float], *, observer: bool) -> None:
        super().__init__()
        self._turns = simpy.Store(self.env)
        self._process = self.env.process(self._follow())
        self.env.process(self._pass_on(starts, observer))

    def _follow(self) -> Steps:
        env = self.env
        while True:
            self.times = [env.now]
            if self._pauses:
                yield from self._pause()
            yield self._turns.get()
            try:
                yield self._trial()
                self.interrupted = False
            except simpy.Interrupt:
                self.interrupted, self._busy_until = True, 0.0

    def _pass_on(self, starts: Sequence[float], observer: bool) -> Steps:
        env = self.env
        for start in starts:
            if start > env.now:
                yield env.timeout(start - env.now)
            self._turns.put(start)
            if observer and self._busy_until > start + TIE:
                self._process.interrupt()
        self._turns.put(None)  # So that the partner does not wait for ever after the last trial.


@dataclass(frozen=True)
class TrialTimes:
    """What the clocks say of one trial."""

    end: Times
    interrupted: Bools | bool
    pause_ends: Sequence[Times]
    next_start: Times


class CohortClocks:
    """A clock for each subject of a cohort, or a single one that they all share."""

    def __init__(self, clocks: Sequence[Clock]) -> None:
        self._clocks = clocks

    def advance(self, seconds: Times, pauses: Sequence[float], playing: Bools) -> TrialTimes:
        """Run the clocks of those who are playing. The others' times read as 0."""
        if len(self._clocks) == 1:
            (clock,) = self._clocks
            length = seconds if isinstance(seconds, float) else seconds.item()
            end, *pause_ends, start = clock.advance(length, pauses)
            return TrialTimes(end, clock.interrupted, pause_ends, start)
        rows = np.flatnonzero(playing)
        clocks = [self._clocks[row] for row in rows.tolist()]
        lengths = np.broadcast_to(seconds, playing.shape)[rows].tolist()
        flat: list[float] = []
        for clock, length in zip(clocks, lengths, strict=True):
            flat += clock.advance(length, pauses)
        times, interrupted = np.zeros((len(pauses) + 2, len(playing))), np.zeros_like(playing)
        times[:, rows] = np.reshape(flat, (len(rows), -1)).T
        interrupted[rows] = [clock.interrupted for clock in clocks]
        return TrialTimes(times[0], interrupted, list(times[1:-1]), times[-1])
