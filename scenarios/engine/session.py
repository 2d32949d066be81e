"""A learner's part in one problem, as the steps that simulating and fitting both take."""

from functools import cached_property, partial
from typing import cast

import numpy as np

from ...agents.capabilities import (
    Abstains,
    AnswersSelectively,
    ConditionsOnReport,
    DrawsQuestion,
    Rescales,
    SumsOverSkips,
)
from ...agents.catalogue import label
from ...environments import TIE, Array, Bools, Draws, Floats, InputError, Ints, Rules, Trial
from ...environments.abilities import announcement_names
from ...environments.precedent import Precedent
from ...environments.responses import Discrete
from ...environments.support.arrays import normalised
from ...environments.support.parameters import Params, take_params
from ...environments.support.protocols import has, provides
from ..spec.role_spec import RoleSpec, Traits
from .resampling import resample

Times = Floats | float  # In seconds: one for each subject, or the same for all.


class Session:
    """Some subjects of one model, who choose, see a trial, let time pass and are asked.

    Whoever has the steps calls these methods in their order. A choice or an answer is either drawn
    (`choose`, `respond`) or scored (`chances_of`, and the response's `log_likelihood`).
    """

    def __init__(
        self, spec: RoleSpec, rules: Rules, params: Params, draws: Draws, horizon: int
    ) -> None:
        self.spec, self.rules, self.params, self.draws = spec, rules, params, draws
        self.learner = spec.learner(rules, params, draws, horizon)
        self.choice = spec.choice(rules, params, draws)
        self.response = spec.response(params, rules)
        self.traits = Traits(params)
        self.clock: Times = 0.0  # How far time has passed for the learner.
        self._latest: Trial | None = None

    def __len__(self) -> int:
        return len(self.draws)

    @property
    def trial(self) -> int:
        """The number of the present trial, which is 0 before the first."""
        return self.draws.trial

    def begin_trial(self, announced: Ints | None = None) -> None:
        """A learner that has a question takes up the one that was `announced`, unless it is -1."""
        self.draws.trial += 1
        if provides(self.spec.learner, DrawsQuestion):
            chances = None
            if announced is not None:
                chances = normalised(
                    np.equal.outer(announced, range(len(announcement_names(self.rules))))
                )
            cast(DrawsQuestion, self.learner).question_chances = chances

    def announce(self) -> Ints | None:
        """What each subject is testing on this trial, or None if the model has no question."""
        if not provides(self.spec.learner, DrawsQuestion):
            return None
        return cast(DrawsQuestion, self.learner).drawn_question()

    def sync_clock(self, time: Times) -> None:
        """Let time pass for each subject whose clock is behind `time`."""
        seconds = time - self.clock
        if isinstance(seconds, float):
            if seconds > TIE:
                self.learner.elapse(np.full(len(self), seconds))
                self.clock = time
        elif (behind := seconds > TIE).any():
            self.learner.elapse(seconds * behind)
            self.clock = np.where(behind, time, self.clock)

    def choose(self) -> Ints:
        """Each subject's intervention, which is the first if there is no choice to make."""
        return self.choice.choose(self.learner) if self.choice else np.zeros(len(self), int)

    def chances_of(self, chosen: Ints) -> Floats:
        """The chance of each intervention, for someone who cannot see the subjects' own draws.

        What was `chosen`, or -1, is evidence of the question that a learner drew for this trial.
        """
        assert self.choice
        if not provides(self.spec.learner, DrawsQuestion):
            return self.choice.marginal(self.learner)
        learner, each = cast(DrawsQuestion, self.learner), []
        count, before = len(announcement_names(self.rules)), learner.question_chances
        for certain in np.eye(count):
            learner.question_chances = np.tile(certain, (len(self), 1))
            each.append(self.choice.marginal(self.learner))
        prior = np.full((len(self), count), 1 / count) if before is None else before
        joint = np.stack(each, 2) * prior[:, None]
        evidence = joint[np.arange(len(self)), chosen] * (chosen >= 0)[:, None]
        learner.question_chances = normalised(
            np.where(evidence.any(1, keepdims=True), evidence, prior)
        )
        return np.asarray(joint.sum(2))

    def inattentive(self) -> Bools | None:
        """Who misses the present trial, or None if nobody ever does."""
        if not self._ever_inattentive:
            return None
        return self.draws.chance("inattention", self.traits.inattention)

    def observe(
        self, trial: Trial, end: Times | None = None, *, is_reported: Bools | bool = False
    ) -> list[tuple[str, Bools]]:
        """Learn from a trial. Gives the events that the learner wants logged.

        A learner that goes on from its report first lets time pass to the trial's `end`, so that
        nothing fades between learning and reporting. `is_reported` marks those who are asked then.
        """
        self._note(trial)
        if has(self.learner, ConditionsOnReport):
            self.sync_clock(self.clock if end is None else end)
            differs = self._may_lapse or self.response.has_habits
            differs |= not self.learner.reports_what_it_holds
            report = partial(self._report, np.reshape(is_reported, (-1, 1)))
            self.learner.observe_and_report(trial, report if differs else None)
        else:
            self.learner.observe(trial)
        events = self.learner.events
        self.learner.events = []
        return events

    def observe_with_report(
        self, trial: Trial, responses: Floats, precedent: Precedent, answered: Bools, skipped: Bools
    ) -> Floats:
        """Learn from a trial, and go on from what was reported. Gives its log likelihood.

        `skipped` marks those who gave no report, and whose graph matters later.
        """
        assert isinstance(self.response, Discrete)
        self._note(trial)
        if has(self.learner, SumsOverSkips):
            chance = self.learner.condition_across_skips(
                trial, responses, answered, skipped, self.response
            )
        else:
            learner = cast(ConditionsOnReport, self.learner)
            chance = learner.condition_on_report(trial, responses, answered)
        self.learner.events.clear()
        self.response.precedent = precedent
        logs = self.response.with_stickiness(np.log(self.response.with_lapses(chance)), responses)
        return np.where(answered, logs, 0)

    def _note(self, trial: Trial) -> None:
        self._latest = trial
        if self.choice:
            self.choice.previous_trial = trial

    def _report(self, asked: Bools) -> Bools:
        return self.respond(self.learner.answer(), asked=asked)

    @cached_property
    def _may_lapse(self) -> bool:
        return isinstance(self.response, Discrete) and bool(self.response.lapse.any())

    @cached_property
    def answerable(self) -> Bools | None:
        """Which questions the model answers at all, or None if it always answers every one."""
        if not provides(self.spec.learner, Abstains):
            return None
        return np.isin(self.rules.questions, cast(Abstains, self.learner).questions_answered())

    def values(self) -> Floats:
        """The learner's value for each question, as (subjects, questions)."""
        values = np.array(self.learner.answer(), float)
        if values.shape != (expected := (len(self), len(self.rules.questions))):
            raise InputError(
                f"{label(self.spec.learner)} answered with shape {values.shape}, "
                f"not (subjects, questions) = {expected}"
            )
        return values if self.answerable is None else np.where(self.answerable, values, np.nan)

    def reported_values(self, questions: Ints) -> Floats:
        """Some columns of `values`, on the scale on which the subjects respond."""
        learner = self.spec.learner
        if provides(learner, AnswersSelectively) and not provides(learner, Rescales):
            return cast(AnswersSelectively, self.learner).answer_only(questions)
        return self.as_reported(self.values()).take(questions, 1)

    def check(self, values: Floats) -> None:
        """Refuse values that the response rule cannot take."""
        if self.learner.failed is not None and self.answerable is None:
            self.learner.failed |= ~np.isfinite(values).all(1)
            return
        defined = values if self.answerable is None else values[~np.isnan(values)]
        if not self.response.accepts(defined):
            raise InputError(
                f"{label(self.spec.learner)} gave an answer that is not {self.response.takes}, "
                f"after trial {self.trial}"
            )

    def respond(self, values: Floats, repeat: int = 0, asked: Bools | bool = True) -> Array:
        """What subjects say. Each `repeat` of a question on one trial has noise of its own.

        Habits act only on the questions that are `asked`, and those become precedents.
        """
        draws = self.draws.again(repeat) if repeat else self.draws
        return self.response.respond(self.as_reported(values), draws, asked)

    def take(self, rows: Ints, samples: tuple[Session, Session] | None = None) -> Session:
        """A new session with some of these subjects, in any order, to be called between trials.

        A subject goes on as it would have. Each repeat of it starts from the same state, and has
        random numbers of its own from then on. This session is left as it is.
        Whoever takes often can save time by keeping the `samples`.
        """
        rows = np.asarray(rows)
        fresh = {id(self.draws): self.draws.take(rows)}
        taken: Session = resample(self, len(self), rows, samples or self.samples(), fresh)
        return taken

    def samples(self) -> tuple[Session, Session]:
        return self._sample(2), self._sample(3)

    def _sample(self, size: int) -> Session:
        """A session like this one, but of another size, that has taken each kind of step once."""
        rows = np.arange(size) % len(self)
        draws = self.draws.take(rows)
        draws.trial = 0
        params = take_params(self.params, rows)
        sample = Session(self.spec, self.rules, params, draws, self.learner.horizon)
        if self.learner.failed is not None:
            sample.learner.failed = np.zeros(size, bool)
        if self._latest is not None:
            sample.begin_trial()
            sample.choose()
            sample.observe(self._latest.take(rows))
            sample.sync_clock(np.ones(size))
        sample.values()
        return sample

    def as_reported(self, values: Floats) -> Floats:
        """Values on the scale on which the subjects respond."""
        if provides(self.spec.learner, Rescales):
            return cast(Rescales, self.learner).as_reported(values)
        return values

    @cached_property
    def _ever_inattentive(self) -> bool:
        return bool(self.traits.inattention.any())
