"""Taking a session through the steps that participants' logs record."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from ...agents.capabilities import ConditionsOnReport, DrawsQuestion
from ...environments import Array, Draws, Floats, Ints, Trial
from ...environments.support.protocols import provides
from ...scenarios.engine.session import Session
from ...scenarios.spec.role_spec import with_true_rates
from .batches import Batch, Moment, ResponseSet
from .candidates import Candidate, Values, with_entries
from .ratings import sums_of

Asked = tuple[ResponseSet, Floats]  # Answers that were given, and the model's values for them.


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
        params = with_true_rates(with_entries(spec.draw(draws), free), true_rates)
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
                time = moment.time
                self.session.sync_clock(
                    time.take(self.episodes) if isinstance(time, np.ndarray) else time
                )
                yield moment

    def by_step(self, watch: Callable[[Moment], None] | None = None) -> Floats:
        """(steps, subjects): the log likelihood of what was done, given all before it.

        It is minus infinity for a candidate that breaks down, which therefore just loses.
        """
        with np.errstate(all="ignore"):
            for asked in self._answers(watch):
                self._score_answers(asked)
        return self._finished()

    def rating_sums(self) -> tuple[Floats, Floats]:
        """The log likelihood of all but the ratings, and the sums that `best_line` needs."""
        sums = np.zeros((6, len(self.rows)))
        with np.errstate(all="ignore"):
            for asked in self._answers(None):
                sets, values = zip(*asked, strict=True)
                given = np.array([own.item >= 0 for own in sets]).take(self.episodes, 1)
                ratings = np.array([own.responses[:, 0] for own in sets])
                ratings = (ratings - self.candidate.mean_rating).take(self.episodes, 1)
                sums += sums_of(np.array(values)[..., 0], ratings, given)
        return self._finished().sum(0), sums

    def answers(self) -> tuple[Ints, Floats, Floats]:
        """For every answer that was given: whose it is, the model's values and the responses."""
        parts = [self._given(asked)[1:] for asked in self._answers(None)]
        empty = np.empty((0, self.session.response.questions_per_response(self.batch.rules)))
        rows, values, responses = zip((self.rows[:0], empty, empty), *parts, strict=True)
        return np.concatenate(rows), np.concatenate(values), np.concatenate(responses)

    def asked_at(self, moment: Moment) -> list[Asked]:
        """Each of a moment's response sets, with the model's values as (subjects, questions)."""
        if not moment.response_sets:
            return []
        (questions, places), size = moment.asked, moment.response_sets[0].responses.shape[1]
        values = self.session.reported_values(questions).reshape(-1, size)
        own = values.take(self.rows * (len(questions) // size) + places.take(self.episodes, 1), 0)
        return list(zip(moment.response_sets, own, strict=True))

    def responses_at(self, moment: Moment) -> Iterator[tuple[ResponseSet, Array]]:
        """The same, with what the model says by itself."""
        values = self.session.values() if moment.response_sets else np.empty(0)
        for own in moment.response_sets:
            responses = self.session.respond(values)
            items = responses.reshape(len(self.rows), -1, own.responses.shape[1])
            yield own, items[self.rows, own.item.take(self.episodes)]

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
        if scoring and self.needs_reports:
            self._observe_with_report(shown)
        else:
            session.observe(shown)

    def _observe_with_report(self, shown: Trial) -> None:
        assert self._skipped is not None
        responses, steps = (own[self.episodes] for own in self.batch.reports[self.session.trial])
        skipped = self._skipped[self.session.trial].take(self.episodes)
        logs = self.session.observe_with_report(shown, responses, steps > 0, skipped)
        self._record(steps, logs, scored=self.candidate.target != "interventions")

    def _given(self, asked: list[Asked]) -> tuple[Ints, Ints, Floats, Floats]:
        """The places of the answers among (response sets, subjects), and then as in `answers`."""
        sets, values = zip(*asked, strict=True)
        at = np.flatnonzero(np.array([own.item for own in sets]).take(self.episodes, 1) >= 0)
        which, rows = np.divmod(at, len(self.rows))
        responses = np.concatenate([own.responses for own in sets])
        responses = responses.take(which * len(self.batch.lengths) + self.episodes.take(rows), 0)
        return at, rows, np.concatenate(values).take(at, 0), responses

    def _score_answers(self, asked: list[Asked]) -> None:
        at, rows, values, responses = self._given(asked)
        if len(at):
            logs = np.zeros((len(asked), len(self.rows)))
            logs.ravel()[at] = self.session.log_likelihood(rows, values, responses)
            for (own, _), row in zip(asked, logs, strict=True):
                self._record(own.step, row, scored=True)

    def _record(self, step: Ints | int, logs: Floats, *, scored: bool) -> None:
        if scored and isinstance(step, np.ndarray):
            self.logs[step, self.rows] += logs
        elif scored:
            self.logs[step] = logs

    def _finished(self) -> Floats:
        self.logs[:, self.session.learner.failed | np.isnan(self.logs.sum(0))] = -np.inf
        return self.logs
