"""The log likelihood of some participants, at many values of the parameters at once."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from math import ceil, inf
from typing import Any

import numpy as np
import polars as pl

from ...environments import Array, Bools, Draws, Floats, Ints
from ...environments.responses import TREND
from ...environments.scales import Scale
from ...scenarios.engine.randomness import Randomness, declared_randomness
from .batches import Batch
from .candidates import Candidate, Values
from .filtering import Filter, hidden_episodes
from .histories import Histories
from .rating_profile import INTERCEPT, SLOPE, SOLVABLE, RatingTable, best_response
from .replay import Replay

BYTES = 2**25  # For one learner.
MOST_COPIES, MOST_FILTER_BYTES = 2**14, 2**31
MOST_FOLDS = 5
MOST_PREDICTIONS = 2**22  # That are stored at once.


class Likelihood:
    """Of cases: each is a participant, by number, with values of the free parameters."""

    def __init__(self, candidate: Candidate, histories: Histories, *, folded: bool = False) -> None:
        """If `folded`, each participant's observations are shared among some folds."""
        self.candidate, self.histories, self.batches = candidate, histories, histories.batches
        self.owners = [batch.episodes["who"].to_numpy().astype(int) for batch in self.batches]
        self.hidden = [hidden_episodes(candidate, batch) for batch in self.batches]
        one = (
            Replay(candidate, own, np.zeros(1, int), candidate.middle(1)) for own in self.batches
        )
        self.bytes = [replay.bytes_per_subject() for replay in one]
        self.folds = [self._folds(batch) for batch in self.batches] if folded else None
        self.filtered: Bools = self._by_person(self.hidden) > 0
        approximates = declared_randomness(candidate.spec) is Randomness.NUMERICAL
        self.noisy: Bools = self.filtered | approximates
        scored = [candidate.scored(batch).sum(0) for batch in self.batches]
        self.observations: Ints = self._by_person(scored).astype(int)

    def __len__(self) -> int:
        return len(self.histories)

    @property
    def most_copies(self) -> int:
        return int(min(MOST_COPIES, MOST_FILTER_BYTES // max(self.bytes)))

    def split(self) -> list[Likelihood]:
        """Runs of participants whose likelihood is exact, and each of the others alone."""
        if len(self) == 1 or not self.noisy.any():
            return [self]
        runs = groupby(range(len(self)), lambda who: who if self.noisy[who] else -1)
        spans = [list(people) for _, people in runs]
        parts = (self.histories.between(span[0], span[-1] + 1) for span in spans)
        return [Likelihood(self.candidate, part, folded=self.folds is not None) for part in parts]

    def __call__(self, who: Ints, values: Values, seed: int = 0, copies: int = 1) -> Floats:
        return np.asarray(self.by_fold(who, values, seed, copies).sum(1))

    def by_fold(self, who: Ints, values: Values, seed: int = 0, copies: int = 1) -> Floats:
        """(cases, folds). A noisy likelihood has other random numbers for each `seed`."""
        total = np.zeros((len(who), MOST_FOLDS if self.folds else 1))
        for number, cases, episodes, replay in self.replays(who, values, seed, copies):
            logs = replay.by_step()
            for fold, column in enumerate(total.T):
                counted = self.folds[number].take(episodes, 1) == fold if self.folds else True
                column += np.bincount(cases, logs.sum(0, where=counted), len(who))
        return total

    def with_best_response(
        self, who: Ints, values: Values, *, any_slope: bool = False, copies: int = 1
    ) -> tuple[Floats, dict[str, Floats]]:
        """The highest log likelihoods at some values of the searched parameters.

        It also gives the values of all the free ones there. Where a filter is needed, the response
        is fitted to one path only, which serves as a first guess.
        """
        candidate = self.candidate
        if not candidate.solved:
            return self(who, values, copies=copies), dict(values)
        logs = np.empty(len(who))
        solved = {name: np.empty(len(who)) for name in candidate.solved}
        most_cases = MOST_PREDICTIONS // (self._ratings.most + 1)
        for cases in _in_pieces(np.arange(len(who)), most_cases):
            some = {name: column[cases] for name, column in values.items()}
            logs[cases], found = self._solve_ratings(who[cases], some, any_slope)
            for name, column in solved.items():
                column[cases] = found[name]
        return logs, {name: {**values, **solved}[name] for name in candidate.free}

    def nll(self, who: Ints, points: Floats) -> Floats:
        """What the search minimises, at points of the unit cube."""
        return -self.with_best_response(who, self.candidate.in_cube(points))[0]

    @cached_property
    def has_trend(self) -> Bools:
        """Whose ratings are given a free trend, if anyone's are."""
        if TREND not in self.candidate.by_default:
            return np.ones(len(self), bool)
        return self._by_person([batch.episodes["drifts"].to_numpy() for batch in self.batches]) > 0

    @cached_property
    def _ratings(self) -> RatingTable:
        return RatingTable.of(self.histories, Scale.of(self.candidate.spec.values))

    def _solve_ratings(self, who: Ints, values: Values, any_slope: bool) -> tuple[Floats, Values]:
        candidate = self.candidate
        predictions = np.zeros((len(who), self._ratings.most + 1))
        of_choices = np.zeros(len(who))
        for _, cases, _, replay in self.replays(who, values, 0, None):
            of_choices += np.bincount(cases, replay.fill_predictions(predictions, cases), len(who))

        bounds: dict[str, Any] = {name: [candidate.spec.values[name]] * 2 for name in SOLVABLE}
        bounds |= {name: candidate.free[name] for name in candidate.solved}
        if INTERCEPT in candidate.by_default & candidate.free.keys():
            bounds[INTERCEPT] = -inf, inf
        if any_slope and SLOPE in candidate.solved:
            bounds[SLOPE] = -inf, inf
        bounds[TREND] = np.outer(bounds[TREND], self.has_trend.take(who))
        with np.errstate(all="ignore"):
            logs, found = best_response(self._ratings, who, predictions, bounds)
        return of_choices + logs, found

    def pieces(self, who: Ints, *, exact_only: bool = False) -> Iterator[tuple[int, Ints, Ints]]:
        """What fits in one session: a batch's number, and the case and episode of each subject."""
        for number, owners in enumerate(self.owners):
            cases, episodes = _episodes_of(who, owners)
            wanted = np.flatnonzero(~(self.hidden[number][episodes] & exact_only))
            for some in _in_pieces(wanted, int(np.clip(BYTES // self.bytes[number], 16, 4096))):
                yield number, cases[some], episodes[some]

    def replays(
        self, who: Ints, values: Values, seed: int, copies: int | None
    ) -> Iterator[tuple[int, Ints, Ints, Replay]]:
        """The `pieces`, each with its session. With no `copies`, nothing is filtered."""
        for number, cases, episodes in self.pieces(who, exact_only=copies is not None):
            own = {name: column[cases] for name, column in values.items()}
            draws = Draws(np.zeros(len(cases), int), "fit", seed)  # The same for every case.
            yield (
                number,
                cases,
                episodes,
                Replay(self.candidate, self.batches[number], episodes, own, draws),
            )
        if copies is None:
            return
        for number, batch in enumerate(self.batches):
            points = max(1, int(min(4 * BYTES // self.bytes[number], 32768)) // copies)
            for episode in np.flatnonzero(self.hidden[number]).tolist():
                for cases in _in_pieces(
                    np.flatnonzero(who == self.owners[number][episode]), points
                ):
                    own = {name: column[cases] for name, column in values.items()}
                    address = self.histories.first, seed, number, episode, int(cases[0])
                    replay = Filter(
                        self.candidate, batch, episode, own, (len(cases), copies), *address
                    )
                    yield number, cases, np.full(len(cases), episode), replay

    def _by_person(self, by_episode: Sequence[Array]) -> Floats:
        """The sum for each participant of some numbers, which have an array for each batch."""
        return np.bincount(np.concatenate(self.owners), np.concatenate(by_episode), len(self))

    def _folds(self, batch: Batch) -> Ints:
        """(steps, episodes): each problem's fold or, with only one, each block of observations'."""
        problems = self.histories.problems.select(
            "who", "problem", fold=pl.col("order").rank("ordinal").over("who") - 1
        )
        own = batch.episodes.join(problems, ["who", "problem"], maintain_order="left")
        alone = np.bincount(problems["who"])[own["who"].to_numpy()] == 1
        in_time = batch.step_trials.argsort(kind="stable")
        scored = self.candidate.scored(batch)[in_time]
        blocks = np.empty(scored.shape, int)
        blocks[in_time] = (scored.cumsum(0) - 1).clip(0) * MOST_FOLDS // scored.sum(0).clip(1)
        return np.where(alone, blocks, own["fold"].to_numpy() % MOST_FOLDS)


def _episodes_of(who: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """Every pair of a case and one of its participant's episodes."""
    order = owners.argsort(kind="stable")
    first, last = (owners[order].searchsorted(who, side) for side in ("left", "right"))
    cases = np.arange(len(who)).repeat(last - first)
    return cases, order[first[cases] + np.arange(len(cases)) - cases.searchsorted(cases)]


def _in_pieces(rows: Ints, most: int) -> list[Ints]:
    return np.array_split(rows, ceil(len(rows) / most)) if len(rows) else []
