"""The likelihood with the best lapse and response gain for each value of the other parameters.

Those two act only on a learner's answers, so the learner need not be run again to find them. The
search then has fewer dimensions, and needs several times fewer runs of the learner.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ...agents.capabilities import ConditionsOnReport
from ...environments import Array, Floats, Ints
from ...environments.conditioning.responses import OutcomeChoice
from ...environments.responses import Categorical, with_lapses
from ...environments.support.arrays import kernel
from ...environments.support.protocols import provides
from .batches import Batch
from .candidates import Values
from .likelihood import Likelihood

LAPSE, GAIN = "lapse", "response_gain"
GRID = np.array([0, 0.02, 0.05, 0.1, 0.17, 0.28, 0.45, 0.7, 1])  # Gains, between their bounds.
REFINEMENTS = 9


class Profile:
    """Of an exact likelihood. For ratings it adds nothing to `with_best_line`."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, candidate = likelihood, likelihood.candidate
        response = candidate.spec.response
        self.solved: list[str] = []
        if response is OutcomeChoice and GAIN in candidate.free:
            self.solved.append(GAIN)
        if response.log_likelihood is Categorical.log_likelihood:
            alone = all(map(self._lapse_acts_alone, likelihood.batches))
            self.solved += [LAPSE] if LAPSE in candidate.free and alone else []
        self.candidate = replace(candidate, solved=(*candidate.solved, *self.solved))

    def nll(self, who: Ints, points: Floats) -> Floats:
        """What the search minimises, at points of the unit cube."""
        return -self.at(who, points)[0]

    def at(self, who: Ints, points: Floats) -> tuple[Floats, Values]:
        """The log likelihoods, and the values of the free parameters."""
        values = self.candidate.in_cube(points)
        if not self.solved:
            return self.likelihood.with_best_line(who, values)
        with np.errstate(all="ignore"):
            solve = self._gain_and_lapse if GAIN in self.solved else self._lapse
            logs, found = solve(who, values)
        return logs, values | {name: found[name] for name in self.solved}

    def _lapse_acts_alone(self, batch: Batch) -> bool:
        """Not so where a learner goes on from a report that was skipped, or was given twice."""
        candidate = self.likelihood.candidate
        if not provides(candidate.spec.learner, ConditionsOnReport):
            return candidate.target != "interventions"
        twice = any(
            batch.answered[batch.step_trials == t].sum(0).max() > 1
            for t in range(len(batch.moments))
        )
        return not (
            twice
            or batch.skipped(candidate.scored(batch)).any()
            or candidate.target == "interventions"
        )

    def _lapse(self, who: Ints, values: Values) -> tuple[Floats, Values]:
        others, parts = np.zeros(len(who)), []
        without = {**values, LAPSE: np.zeros(len(who))}
        for _, cases, episodes, replay in self.likelihood.replays(who, without, 0, None):
            logs, answered = replay.by_step(), replay.batch.answered[:, episodes]
            others += np.bincount(cases, logs.sum(0, where=~answered), len(who))
            case = np.broadcast_to(cases, logs.shape)[answered]
            guess = cast(Categorical, replay.session.response).guess_chance
            parts.append((case, np.exp(logs[answered]), np.full(len(case), guess)))
        starts, chances, guesses = _by_case(parts, len(who))
        lapse = _best_lapses(starts, chances, guesses, *self.candidate.free[LAPSE])
        each = lapse.repeat(np.diff(starts))
        return others + _sums(np.log(with_lapses(chances, each, guesses)), starts), {LAPSE: lapse}

    def _gain_and_lapse(self, who: Ints, values: Values) -> tuple[Floats, Values]:
        failed, parts = np.zeros(len(who)), []
        for _, cases, _, replay in self.likelihood.replays(who, values, 0, None):
            rows, predicted, responses = replay.answers()
            failed += np.bincount(cases, replay.session.learner.failed, len(who))
            below = predicted - predicted.max(1, keepdims=True)
            parts.append((cases[rows], below, (below * responses).sum(1)))
        starts, below, chosen = _by_case(parts, len(who))
        fixed = [float(self.candidate.spec.values[LAPSE])] * 2
        lapses = self.candidate.free[LAPSE] if LAPSE in self.solved else fixed
        logs, gain, lapse = _best_gains(
            starts, np.ascontiguousarray(below.T), chosen, self.candidate.free[GAIN], lapses
        )
        return np.where((failed > 0) | np.isnan(logs), -np.inf, logs), {GAIN: gain, LAPSE: lapse}


def _by_case(parts: list[tuple[Array, Array, Array]], cases: int) -> tuple[Ints, Floats, Floats]:
    """Rows that each have a case, in order of case, and where each case's rows start."""
    case, first, second = map(np.concatenate, zip(*parts, strict=True))
    order = case.argsort(kind="stable")
    return case[order].searchsorted(np.arange(cases + 1)), first[order], second[order]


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
