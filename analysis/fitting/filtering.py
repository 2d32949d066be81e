"""The likelihood of a model whose state rests on random numbers that the data do not show."""

from typing import Any

import numpy as np

from ...agents.capabilities import ConditionsOnReport, SumsOverSkips
from ...environments import Bools, Draws, Floats, Ints, Rules, Trial
from ...environments.draws import systematic_counts
from ...environments.options import LimitsOptions
from ...environments.support.protocols import has, provides
from ...scenarios.engine.randomness import Randomness, declared_randomness, randomness
from .batches import Batch, Reports
from .candidates import Candidate, Values
from .replay import Replay

MOST_SUMMED = 30_000  # Graphs, across a skipped report.
PROBED_AT_ONCE = 128  # Episodes.
PROBED_PLACES = (0.05, 0.5, 0.95)  # Between each parameter's bounds.


class Filter(Replay):
    """A bootstrap particle filter on one episode, with some `copies` of it for each of some points.

    Each copy draws its own hidden events, and is weighted by the chance that it gives to what
    the participant did. The estimate of the likelihood, though not of its logarithm, is unbiased.
    """

    def __init__(
        self, candidate: Candidate, batch: Batch, episode: int, free: Values, shape: Any, *seed: int
    ) -> None:
        """`shape` is (points, copies)."""
        points, copies = shape
        rows = np.arange(points * copies)
        each = {name: values.repeat(copies) for name, values in free.items()}
        super().__init__(candidate, batch, np.full(len(rows), episode), each, Draws(rows, *seed))
        self.logs = np.zeros((len(self.logs), points))
        self.weights = np.full(shape, 1 / copies)
        self._samples: Any = None

    def expected(self, values: Floats) -> Floats:
        return np.asarray((self.weights * values.reshape(self.weights.shape)).sum(1))

    @property
    def _answers_at_once(self) -> int:
        return 1

    def _take_trial(self, trial: int, scoring: bool) -> None:
        self._resample()
        super()._take_trial(trial, scoring)

    def _observe_with_reports(self, shown: Trial, reports: Reports) -> None:
        """A graph that was not reported is drawn."""
        step = int(reports.steps[0])
        if not step:
            self.session.observe(shown)
            return
        reported = reports.steps > 0
        logs = self.session.observe_with_report(
            shown, reports.responses, reports.precedent, reported, ~reported
        )
        self._record(step, logs, scored=self.candidate.target != "interventions")

    def _record(self, step: Ints | int, logs: Floats, *, scored: bool) -> None:
        logs = np.where(self.session.learner.failed | np.isnan(logs), -np.inf, logs)
        logs = logs.reshape(self.weights.shape) + np.log(self.weights)
        top = logs.max(1)
        possible = top > -np.inf
        weights = np.exp(logs[possible] - top[possible, None])
        total = weights.sum(1)
        self.weights[possible] = weights / total[:, None]
        if scored:
            top[possible] += np.log(total)
            self.logs[step] = top

    def _resample(self) -> None:
        """Systematic resampling, wherever fewer than half of the copies count."""
        copies = self.weights.shape[1]
        if not (few := (self.weights**2).sum(1) > 2 / copies).any():
            return
        offset = self.session.draws.uniform("resampling copies")[::copies, None]
        children = np.where(few[:, None], systematic_counts(self.weights, copies, offset), 1)
        self._samples = self._samples or self.session.samples()
        self.session = self.session.take(self.rows.repeat(children.ravel()), self._samples)
        self.weights[few] = 1 / copies

    def _finished(self) -> Floats:
        return self.logs


def hidden_episodes(candidate: Candidate, batch: Batch) -> Bools:
    """Which episodes need the filter."""
    hidden = np.zeros(len(batch.episodes), bool)
    learner = candidate.spec.learner
    if provides(learner, ConditionsOnReport):
        hidden = np.asarray(batch.skipped(candidate.scored(batch)).any(0))
        indifferent = all(policy.indifferent for policy in candidate.spec.policies)
        choices_matter = candidate.target != "judgements" and not indifferent
        if provides(learner, SumsOverSkips) and _can_be_summed(batch.rules):
            hidden &= batch.chose.any(0) & choices_matter
    rest = np.flatnonzero(~hidden)
    for start in range(0, len(rest), PROBED_AT_ONCE):
        hidden[_with_hidden_events(candidate, batch, rest[start : start + PROBED_AT_ONCE])] = True
    return hidden


def _can_be_summed(rules: Rules) -> bool:
    return has(rules, LimitsOptions) and rules.options.count <= MOST_SUMMED


def _with_hidden_events(candidate: Candidate, batch: Batch, episodes: Ints) -> list[int]:
    """Those of some episodes in which the model draws a random number, found by bisection."""

    def replay(draws: Draws) -> None:
        # A model may draw at only some values of its parameters.
        places = np.repeat(PROBED_PLACES, len(episodes))
        free = {name: low + (high - low) * places for name, (low, high) in candidate.free.items()}
        Replay(candidate, batch, draws.subjects, free, draws).by_step()

    subjects = np.tile(episodes, len(PROBED_PLACES))
    inattentive = "inattention" in candidate.free
    found = randomness(candidate.spec, subjects, replay, may_be_inattentive=inattentive)
    if found is not Randomness.HIDDEN:
        return []
    if len(episodes) == 1 or declared_randomness(candidate.spec, may_be_inattentive=inattentive):
        return list(episodes)
    halves = np.array_split(episodes, 2)
    return [episode for half in halves for episode in _with_hidden_events(candidate, batch, half)]
