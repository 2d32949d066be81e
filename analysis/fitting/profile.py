"""The likelihood with the best lapse, stickiness and response gain, for the other parameters.

Those act only on a learner's answers, so the learner need not be run again to find them. The search
then has fewer dimensions, and needs several times fewer runs of the learner.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ...agents.capabilities import ConditionsOnReport
from ...environments import Array, Floats, Ints
from ...environments.conditioning.responses import OutcomeChoice
from ...environments.responses import STICKINESS, Categorical, with_lapses
from ...environments.support.arrays import kernel
from ...environments.support.protocols import provides
from .batches import Batch
from .candidates import Values
from .likelihood import Likelihood
from .newton import maximise

LAPSE, GAIN = "lapse", "response_gain"
GRID = np.array([0, 0.02, 0.05, 0.1, 0.17, 0.28, 0.45, 0.7, 1])  # Gains, between their bounds.
REFINEMENTS = 9


class Profile:
    """Of an exact likelihood. For ratings it adds nothing to `with_best_response`."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, candidate = likelihood, likelihood.candidate
        response = candidate.spec.response
        self.solved: list[str] = []
        is_sticky = STICKINESS in candidate.free or candidate.spec.values[STICKINESS]
        if response is OutcomeChoice and GAIN in candidate.free and not is_sticky:
            self.solved.append(GAIN)
        is_categorical = response.fresh_log_likelihood is Categorical.fresh_log_likelihood
        if is_categorical and all(map(self._each_answer_is_scored, likelihood.batches)):
            if LAPSE in candidate.free and not any(
                map(self._has_hidden_lapses, likelihood.batches)
            ):
                self.solved.append(LAPSE)
            if STICKINESS in candidate.free:
                self.solved.append(STICKINESS)
        self.candidate = replace(candidate, solved=(*candidate.solved, *self.solved))

    def nll(self, who: Ints, points: Floats) -> Floats:
        """What the search minimises, at points of the unit cube."""
        return -self.at(who, points)[0]

    def at(self, who: Ints, points: Floats) -> tuple[Floats, Values]:
        """The log likelihoods, and the values of the free parameters."""
        values = self.candidate.in_cube(points)
        if not self.solved:
            return self.likelihood.with_best_response(who, values)
        with np.errstate(all="ignore"):
            solve = self._gain_and_lapse if GAIN in self.solved else self._lapse_and_stickiness
            logs, found = solve(who, values)
        return logs, values | {name: found[name] for name in self.solved}

    def _each_answer_is_scored(self, batch: Batch) -> bool:
        """Of two reports after one trial, a learner that goes on from them scores only the last."""
        candidate = self.likelihood.candidate
        if candidate.target == "interventions":
            return False
        if not provides(candidate.spec.learner, ConditionsOnReport):
            return True
        by_trial = (batch.answered[batch.step_trials == t] for t in range(len(batch.moments)))
        return all(answered.sum(0).max() <= 1 for answered in by_trial)

    def _has_hidden_lapses(self, batch: Batch) -> bool:
        """A learner goes on from a report that was skipped, which may have been a lapse."""
        candidate = self.likelihood.candidate
        if not provides(candidate.spec.learner, ConditionsOnReport):
            return False
        return bool(batch.skipped(candidate.scored(batch)).any())

    def _lapse_and_stickiness(self, who: Ints, values: Values) -> tuple[Floats, Values]:
        candidate = self.candidate
        solves_lapse = LAPSE in self.solved
        without = {**values, STICKINESS: np.zeros(len(who))}
        if solves_lapse:
            without[LAPSE] = np.zeros(len(who))
        of_choices = np.zeros(len(who))
        parts = []
        for _, cases, episodes, replay in self.likelihood.replays(who, without, 0, None):
            logs = replay.by_step()
            answered = replay.batch.answered[:, episodes]
            of_choices += np.bincount(cases, logs.sum(0, where=~answered), len(who))
            case = np.broadcast_to(cases, logs.shape)[answered]
            guess = cast(Categorical, replay.session.response).guess_chance
            repeats = replay.batch.repeats[:, episodes][answered]
            parts.append((case, np.exp(logs[answered]), np.full(len(case), guess), repeats))
        stickiness = [float(candidate.spec.values[STICKINESS])] * 2
        bounds = np.array(
            [
                candidate.free[LAPSE] if solves_lapse else (0, 0),
                candidate.free.get(STICKINESS, stickiness),
            ],
            float,
        )
        starts, chances, guesses, repeats = _by_case(parts, len(who))
        points, logs = _best_mixtures(starts, chances, guesses, repeats, bounds)
        return of_choices + logs, {LAPSE: points[:, 0], STICKINESS: points[:, 1]}

    def _gain_and_lapse(self, who: Ints, values: Values) -> tuple[Floats, Values]:
        failed = np.zeros(len(who))
        outcomes = OutcomeChoice.questions_per_response(self.likelihood.batches[0].rules)
        parts = [(who[:0], np.empty((0, outcomes)), np.empty(0))]
        for _, cases, _, replay in self.likelihood.replays(who, values, 0, None):
            for given in replay.answers():
                below = given.values - given.values.max(1, keepdims=True)
                parts.append((cases[given.rows], below, (below * given.responses).sum(1)))
            failed += np.bincount(cases, replay.session.learner.failed, len(who))
        starts, below, chosen = _by_case(parts, len(who))
        fixed = [float(self.candidate.spec.values[LAPSE])] * 2
        lapses = self.candidate.free[LAPSE] if LAPSE in self.solved else fixed
        logs, gain, lapse = _best_gains(
            starts, np.ascontiguousarray(below.T), chosen, self.candidate.free[GAIN], lapses
        )
        return np.where((failed > 0) | np.isnan(logs), -np.inf, logs), {GAIN: gain, LAPSE: lapse}


def _by_case(parts: Sequence[Sequence[Array]], cases: int) -> tuple[Array, ...]:
    """Where each case's rows start, and the other columns, once they are sorted by the first."""
    case, *columns = map(np.concatenate, zip(*parts, strict=True))
    order = case.argsort(kind="stable")
    starts = case[order].searchsorted(np.arange(cases + 1))
    return starts, *(column[order] for column in columns)


def _best_mixtures(
    starts: Ints, chances: Floats, guesses: Floats, repeats: Floats, bounds: Floats
) -> tuple[Floats, Floats]:
    """Each case's best lapse and stickiness, and its log likelihood there.

    `repeats` is as a batch has it. `bounds` has a row for the lapse, and one for the stickiness.
    """
    counts = np.diff(starts)

    def given_stickiness(fresh: Floats) -> Floats:
        return np.where(repeats < 0, fresh, with_lapses(fresh, bounds[1, 0], repeats))

    # Each is found exactly with the other held, which gives Newton's method a close start.
    lapse = _best_lapses(starts, given_stickiness(chances), given_stickiness(guesses), *bounds[0])
    fresh = with_lapses(chances, lapse.repeat(counts), guesses)
    stickiness = _best_lapses(starts, fresh, np.where(repeats < 0, fresh, repeats), *bounds[1])

    def derivatives(cases: Ints, points: Floats) -> tuple[Floats, Floats, Floats]:
        return _mixture_derivatives(starts, chances, guesses, repeats, cases, points)

    low, high = (np.tile(end, (len(counts), 1)) for end in bounds.T)
    return maximise(derivatives, np.column_stack([lapse, stickiness]), low, high)


@kernel
def _mixture_derivatives(
    starts: Ints, chances: Floats, guesses: Floats, repeats: Floats, cases: Ints, points: Floats
) -> tuple[Floats, Floats, Floats]:
    logs = np.zeros(len(cases))
    gradients = np.zeros((len(cases), 2))
    hessians = np.zeros((len(cases), 2, 2))
    for row, case in enumerate(cases):
        for at in range(starts[case], starts[case + 1]):
            can_stick = repeats[at] >= 0
            stickiness = points[row, 1] * can_stick
            gap = guesses[at] - chances[at]
            fresh = chances[at] + points[row, 0] * gap
            total = fresh + stickiness * (repeats[at] - fresh)
            by_lapse = (1 - stickiness) * gap / total
            by_stickiness = can_stick * (repeats[at] - fresh) / total
            logs[row] += np.log(total)
            gradients[row, 0] += by_lapse
            gradients[row, 1] += by_stickiness
            hessians[row, 0, 0] -= by_lapse**2
            hessians[row, 1, 0] -= by_lapse * by_stickiness + can_stick * gap / total
            hessians[row, 1, 1] -= by_stickiness**2
    return logs, gradients, hessians


def _sums(values: Floats, starts: Ints) -> Floats:
    return np.add.reduceat(np.append(values, 0), starts[:-1]) * (np.diff(starts) > 0)


def _best_gains(
    starts: Ints, below: Floats, chosen: Floats, gains: Sequence[float], lapses: Sequence[float]
) -> tuple[Floats, Floats, Floats]:
    """The best of a grid of gains, and then the place beside it where the slope is zero.

    `below` is (outcomes, answers): how far each prediction is below that answer's highest.
    """
    counts, guesses = np.diff(starts), np.full(len(chosen), 1 / len(below))

    def at(gain: Floats) -> Floats:
        """The gains, the log likelihoods, their slopes and the lapses."""
        each = gain.repeat(counts)
        odds = np.exp(below * each)
        total = odds.sum(0)
        chances = np.exp(chosen * each) / total
        lapse = _best_lapses(starts, chances, guesses, *map(float, lapses))
        intended = chances * (1 - lapse).repeat(counts)
        mixed = with_lapses(chances, lapse.repeat(counts), 1 / len(below))
        slopes = intended / mixed * (chosen - np.einsum("oa,oa->a", odds, below) / total)
        return np.array([gain, _sums(np.log(mixed), starts), _sums(slopes, starts), lapse])

    cases = np.arange(len(counts))
    tried = np.array([at(np.full(len(cases), own)) for own in np.interp(GRID, [0, 1], gains)])
    place = np.nan_to_num(tried[:, 1], nan=-np.inf).argmax(0)
    best = tried[place, :, cases].T
    other = tried[np.clip(place + np.sign(best[2]).astype(int), 0, len(GRID) - 1), :, cases].T
    last = other
    for _ in range(REFINEMENTS):
        # The secant of the slope through the last two points, unless it leaves the bracket.
        gain = best[0] - best[2] * (best[0] - last[0]) / (best[2] - last[2])
        inside = (gain - best[0]) * (gain - other[0]) <= 0
        found = at(np.where(inside, gain, (best[0] + other[0]) / 2))
        better = found[1] >= best[1]
        turned = found[2] * best[2] < 0
        other = np.where(better, np.where(turned, best, other), found)
        best, last = np.where(better, found, best), np.where(better, best, found)
    return best[1], best[0], best[3]


@kernel
def _best_lapses(starts: Ints, chances: Floats, guesses: Floats, low: float, high: float) -> Floats:
    """The log likelihood is concave in the lapse. This is Newton's method, kept in a bracket."""
    lapses = np.empty(len(starts) - 1)
    for case in range(len(lapses)):
        own, guess = chances[starts[case] : starts[case + 1]], guesses[starts[case] :]
        left, right, lapse = low, high, high
        for step in range(60):
            slope = bend = 0.0
            for i in range(len(own)):
                share = (guess[i] - own[i]) / (own[i] + lapse * (guess[i] - own[i]))
                slope, bend = slope + share, bend + share * share
            left, right = (lapse, right) if slope >= 0 else (left, lapse)
            if right <= left or slope * slope <= 1e-14 * bend:
                break
            lapse = lapse + slope / bend if step > 1 else low if step == 0 else -1.0
            if step and not left < lapse < right:
                lapse = left + 0.2 * (right - left)
        lapses[case] = lapse
    return lapses
