"""The subjects of one role who are simulated together, and what happens to them on a trial."""

from functools import reduce
from typing import Any

import numpy as np

from ...environments import TIE, Apparatus, Bools, Floats, InputError, Ints, Trial
from ...environments.abilities import TRUE_VALUE, HasTrueValues, pauses_after, steps_after
from ...environments.responses import Discrete
from ...environments.support.protocols import has
from ..spec.scenario import Scenario
from .clocks import CohortClocks, TrialTimes
from .record import EVERYONE, Record
from .session import Session, Times


class Cohort:
    """Joins a session to the apparatus, the clocks and the log.

    Members who have stopped are still simulated with the rest, but nothing more of them is logged.
    """

    def __init__(
        self, scenario: Scenario, session: Session, apparatus: Apparatus, record: Record
    ) -> None:
        self.scenario, self.session = scenario, session
        self.apparatus, self.record = apparatus, record
        self.playing = np.ones(len(session), bool)
        self._rows: Any = EVERYONE  # Those playing, as an index.
        self._logs_events = scenario.log != "judgements"
        self._pauses_over = 0  # Of those that follow the present trial.
        self._operations: Floats | float = 0.0
        self._memory = session.learner.memory()

    def start(self, clocks: CohortClocks) -> None:
        """Go through whatever comes before the first trial."""
        self._clocks = clocks
        self._run_probes_and_pauses(self._advance(0.0))

    def begin_trial(self, playing: Bools, announced: Ints | None = None) -> Times:
        """Let those who do not play on stop, and the rest wait for their trial. Gives its start."""
        if playing is not self.playing and (stopping := self.playing & ~playing).any():
            self.stop(stopping)
            self._rows = playing
        self.playing, session = playing, self.session
        self._log("wait", self._start > session.clock + TIE, session.clock)
        session.begin_trial(announced)
        session.sync_clock(self._start)
        return self._start

    def present(self, trial: Trial, announced: Ints | None) -> None:
        """Watch a trial and think about it. Whoever is cut short learns nothing from it."""
        session, deadline = self.session, self.scenario.timing.deadline
        if self._logs_events:
            self.record.outcome(session.draws, self._rows, self._start, trial, announced)
        if (absent := session.inattentive()) is not None:
            self._log("inattention", absent, self._start)
            trial = trial.missed_by(absent)
        operations = session.learner.operations(trial)
        self._operations = self._operations + operations
        if self.scenario.timing.individual:
            thinking, late = self._thinking(operations), np.zeros_like(self.playing)
            if deadline is not None:
                late = thinking > deadline + TIE
                thinking = np.where(late, deadline, thinking)
            times = self._advance(self.scenario.task.trial_seconds + thinking)
            self._log("interrupted", times.interrupted, times.end)
            self._log("timeout", late & np.logical_not(times.interrupted), times.end)
            if (lost := late | times.interrupted).any():
                trial = trial.missed_by(lost)
        else:
            times = self._advance(self.scenario.task.trial_seconds)
        is_reported = self.scenario.log == "beliefs"
        for event, who in session.observe(trial, times.end, is_reported=is_reported):
            self._log(event, who, times.end)
        self._memory = np.maximum(self._memory, session.learner.memory())
        session.sync_clock(times.end)
        self._run_probes_and_pauses(times)

    def stop(self, who: Bools) -> None:
        """Take some subjects' final answers, and log the problem that they met."""
        session = self.session
        if not self.apparatus.probes and self.scenario.log != "beliefs":
            self._ask(who)
        self.record.problem(
            session.draws,
            who,
            **self.apparatus.columns(),
            seconds=session.clock,
            operations=np.true_divide(self._operations, max(session.trial, 1)),
            memory=np.asarray(self._memory, float),
        )

    def _advance(self, seconds: Times) -> TrialTimes:
        pauses = pauses_after(self.apparatus, self.session.trial)
        times = self._clocks.advance(seconds, pauses, self.playing)
        self._start = times.next_start
        return times

    def _thinking(self, operations: Floats | float) -> Floats:
        timing, session = self.scenario.timing, self.session
        seconds = operations * timing.operation_seconds / session.traits.speed
        if timing.noise:
            seconds *= np.exp(timing.noise * session.draws.normal("thinking") - timing.noise**2 / 2)
        return seconds

    def _run_probes_and_pauses(self, times: TrialTimes) -> None:
        session, pause_ends = self.session, iter(times.pause_ends)
        steps = steps_after(self.apparatus, session.trial)
        self._pauses_over = 0
        if self.scenario.log == "beliefs":
            probes = [step for step in steps if isinstance(step, np.ndarray)]
            self._ask(self._rows, ~reduce(np.logical_or, probes) if probes else None)
            self.record.state(session.draws, self._rows, session.learner.state())
        for repeat, step in enumerate(steps):
            if isinstance(step, np.ndarray):
                self._ask(self._rows, step, repeat)
            else:
                self._log("pause", True, session.clock)
                session.sync_clock(next(pause_ends))
                self._pauses_over += 1

    def _ask(self, rows: Any, asked: Bools | None = None, repeat: int = 0) -> None:
        """Put some questions, or by default all, to some rows."""
        session = self.session
        if not session.rules.questions:
            return
        values = session.values()
        session.check(values)
        if asked is not None:
            asked = np.broadcast_to(asked, values.shape)
        if (answerable := session.answerable) is not None:
            asked = np.broadcast_to(
                answerable if asked is None else asked & answerable, values.shape
            )
        responses = session.respond(values, repeat, self._open_to_habits(rows, asked))
        columns = {"value": values, "response": responses}
        if isinstance(session.response, Discrete):
            if self.apparatus.truth is None:
                raise InputError(
                    "answers are scored in this task, so its apparatus needs a `truth`"
                )
            columns["truth"] = truth = np.broadcast_to(self.apparatus.truth, values.shape)
            columns["correct"] = session.response.score(columns["response"], truth)
        if has(self.apparatus, HasTrueValues):
            columns[TRUE_VALUE] = self.apparatus.true_values(self._pauses_over)
        self.record.judgement(session.draws, rows, session.clock, asked, **columns)

    def _open_to_habits(self, rows: Any, asked: Bools | None) -> Bools | bool:
        """The answers that are really given. No person is tested before the first trial."""
        session = self.session
        is_pretest = session.trial == 0 and isinstance(session.response, Discrete)
        if is_pretest or not session.response.has_habits:
            return False
        answering = np.zeros((len(session), 1), bool)
        answering[rows] = True
        return answering if asked is None else answering & asked

    def _log(self, event: str, who: Bools | bool, time: Times) -> None:
        if self._logs_events and np.count_nonzero(who):
            self.record.event(self.session.draws, self.playing & who, time, event)
