"""Taking a session through the steps that participants' logs record."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ...agents.capabilities import ConditionsOnReport, DrawsQuestion
from ...environments import Array, Bools, Draws, Floats, Ints, Trial
from ...environments.precedent import Precedent
from ...environments.support.protocols import provides
from ...scenarios.engine.session import Session, Times
from ...scenarios.spec.role_spec import with_true_rates
from .batches import Batch, Moment, Reports, ResponseSet
from .candidates import Candidate, Values, with_entries

Asked = tuple[ResponseSet, Floats]  # Answers that were given, and the model's values for them.


@dataclass(frozen=True)
class GivenAnswers:
    places: Ints  # Among (response sets, subjects).
    rows: Ints  # The subject who gave each.
    values: Floats  # The model's.
    responses: Floats
    precedent: Precedent | None  # It is left out if nobody has habits.


class Replay:
    """One session, whose subjects are episodes of a batch, each with its own parameters."""

    def __init__(
        self,
        candidate: Candidate,
        batch: Batch,
        episodes: Ints,
        free: Values,
        draws: Draws | None = None,
    ) -> None:
        self.candidate, self.batch = candidate, batch
        self.episodes, self.rows = episodes, np.arange(len(episodes))
        spec = candidate.spec
        choices_tell = provides(spec.learner, DrawsQuestion) and batch.chose.any()
        if candidate.target == "judgements" and not choices_tell:
            spec = replace(spec, policies=())
        draws = draws or Draws(self.rows, "fit")
        true_rates = {name: rate[episodes] for name, rate in batch.true_rates.items()}
        on_problems = candidate.on_problems(free, batch.episodes, episodes)
        params = with_true_rates(with_entries(spec.draw(draws), on_problems), true_rates)
        self.session = Session(spec, batch.rules, params, draws, len(batch.trials))
        self.session.learner.failed = np.zeros(len(episodes), bool)
        self.needs_reports = provides(spec.learner, ConditionsOnReport)
        self.chances: Floats | None = None  # Of each intervention on the present trial.
        self.logs = np.zeros((len(batch.step_trials), len(episodes)))
        self._skipped = batch.skipped(candidate.scored(batch)) if self.needs_reports else None

    def moments(self, *, scoring: bool) -> Iterator[Moment]:
        """Go through the log's trials, and stop at each moment between them.

        If `scoring`, the participants' reports are taken as given, and scored with their choices.
        """
        for trial in range(self.batch.lengths[self.episodes].max() + 1):
            if trial:
                self._take_trial(trial, scoring)
            for moment in self.batch.moments[trial]:
                self.session.sync_clock(self._time_of(moment))
                yield moment

    def by_step(self, watch: Callable[[Moment], None] | None = None) -> Floats:
        """(steps, subjects): the log likelihood of what was done, given all before it.

        It is minus infinity for a candidate that breaks down, which therefore just loses.
        """
        with np.errstate(all="ignore"):
            for asked in self._answers(watch):
                self._score_answers(asked)
        return self._finished()

    def fill_predictions(self, predictions: Floats, cases: Ints) -> Floats:
        """Put the value behind each rating into its case's row, at its place among the person's.

        The last column takes whatever was not asked. Gives the log likelihood of any choices.
        """
        with np.errstate(all="ignore"):
            for asked in self._answers(None):
                sets, values = zip(*asked, strict=True)
                places = np.array([answers.nth for answers in sets]).take(self.episodes, 1)
                predictions[cases, places] = np.array(values)[..., 0]
        return np.asarray(self._finished().sum(0))

    def answers(self) -> Iterator[GivenAnswers]:
        """Every answer that was given, some at a time."""
        return map(self._given, self._answers(None))

    def asked_at(self, moment: Moment) -> list[Asked]:
        """Each of a moment's response sets, with the model's values as (subjects, questions)."""
        if not moment.response_sets:
            return []
        (questions, places), size = moment.asked, moment.response_sets[0].responses.shape[1]
        values = self.session.reported_values(questions).reshape(-1, size)
        own = values.take(self.rows * (len(questions) // size) + places.take(self.episodes, 1), 0)
        return list(zip(moment.response_sets, own, strict=True))

    def responses_at(self, moment: Moment) -> Iterator[tuple[ResponseSet, Array]]:
        """Each of a moment's response sets, with what the model says by itself."""
        values = self.session.values() if moment.response_sets else np.empty(0)
        for repeat, answers in enumerate(moment.response_sets):
            size = answers.responses.shape[1]
            items = answers.item.take(self.episodes)
            self._begin_from_precedent(answers, items >= 0)
            asked = np.equal.outer(items, np.arange(values.shape[1]) // size)
            responses = self.session.respond(values, repeat, asked)
            yield answers, responses.reshape(len(self.rows), -1, size)[self.rows, items]

    def _begin_from_precedent(self, answers: ResponseSet, asked: Bools) -> None:
        """Before its first rating on a problem, a model takes over the participant's last one."""
        response = self.session.response
        if response.spans_problems and response.has_habits:
            first = asked & (response.precedent.number == 1)
            theirs = answers.precedent.take(self.episodes[first])
            response.precedent.last[first] = theirs.last
            response.precedent.number[first] = theirs.number

    def expected(self, values: Floats) -> Floats:
        """A quantity for each of the episodes that were asked for, from one for each subject."""
        return values

    def bytes_per_subject(self) -> float:
        learner = self.session.learner
        size = 32 * np.max(learner.memory())
        size += 32 * len(self.logs) + 64 * len(self.batch.rules.interventions)
        if self.needs_reports:
            size += cast(ConditionsOnReport, learner).bytes_per_report()
        return float(size)

    @property
    def _answers_at_once(self) -> int:
        """Many response sets are scored together, since a step in Python costs more than one."""
        return max(1, 32768 // len(self.rows))

    def _answers(self, watch: Callable[[Moment], None] | None) -> Iterator[list[Asked]]:
        asked: list[Asked] = []
        for moment in self.moments(scoring=True):
            if watch:
                watch(moment)
            reported = self.session.trial and self.needs_reports
            if self.candidate.target != "interventions" and not reported:
                asked += self.asked_at(moment)
            if len(asked) >= self._answers_at_once:
                yield asked
                asked = []
        if asked:
            yield asked

    def _take_trial(self, trial: int, scoring: bool) -> None:
        session, shown = self.session, self.batch.trials[trial - 1].take(self.episodes)
        said = self.batch.announced
        session.begin_trial(None if said is None else said[trial - 1].take(self.episodes))
        if session.choice:
            chosen = self.batch.choices[trial - 1].take(self.episodes)
            self.chances = session.chances_of(chosen)
            if scoring:
                logs = np.where(chosen < 0, 0, np.log(self.chances[self.rows, chosen]))
                self._record(trial, logs, scored=self.candidate.target != "judgements")
        if (absent := session.inattentive()) is not None:
            shown = shown.missed_by(absent)
        if not self.needs_reports:
            session.observe(shown)
            return
        session.sync_clock(self._time_of(self.batch.moments[trial][0]))  # The trial's end.
        reports = self.batch.reports[trial].take(self.episodes)
        if scoring:
            self._observe_with_reports(shown, reports)
        else:
            session.observe(shown, is_reported=reports.steps > 0)

    def _time_of(self, moment: Moment) -> Times:
        time = moment.time
        return time.take(self.episodes) if isinstance(time, np.ndarray) else time

    def _observe_with_reports(self, shown: Trial, reports: Reports) -> None:
        assert self._skipped is not None
        skipped = self._skipped[self.session.trial].take(self.episodes)
        logs = self.session.observe_with_report(
            shown, reports.responses, reports.precedent, reports.steps > 0, skipped
        )
        self._record(reports.steps, logs, scored=self.candidate.target != "interventions")

    def _given(self, asked: list[Asked]) -> GivenAnswers:
        sets, values = zip(*asked, strict=True)
        items = np.array([answers.item for answers in sets]).take(self.episodes, 1)
        places = np.flatnonzero(items >= 0)
        which_set, rows = np.divmod(places, len(self.rows))
        logged = which_set * len(self.batch.lengths) + self.episodes.take(rows)
        responses = np.concatenate([answers.responses for answers in sets]).take(logged, 0)
        precedent = None
        if self.session.response.has_habits:
            precedent = Precedent.join([answers.precedent for answers in sets]).take(logged)
        return GivenAnswers(
            places, rows, np.concatenate(values).take(places, 0), responses, precedent
        )

    def _score_answers(self, asked: list[Asked]) -> None:
        given = self._given(asked)
        if not len(given.rows):
            return
        response = self.session.response.take(given.rows, given.precedent)
        logs = np.zeros((len(asked), len(self.rows)))
        logs.ravel()[given.places] = response.log_likelihood(given.values, given.responses)
        for (answers, _), row in zip(asked, logs, strict=True):
            self._record(answers.step, row, scored=True)

    def _record(self, step: Ints | int, logs: Floats, *, scored: bool) -> None:
        if scored and isinstance(step, np.ndarray):
            self.logs[step, self.rows] += logs
        elif scored:
            self.logs[step] = logs

    def _finished(self) -> Floats:
        self.logs[:, self.session.learner.failed | np.isnan(self.logs.sum(0))] = -np.inf
        return self.logs
