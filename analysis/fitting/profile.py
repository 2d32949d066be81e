"""The profile likelihood of choices: maximised over the lapse, stickiness and response gain.

Those act only on a learner's answers, so the learner need not be run again to find them. The search
then has fewer dimensions, and needs several times fewer runs of the learner. An answer's chance is

    intended = the model's chance of it, which for an outcome is a softmax with the response gain
    fresh    = (1 − lapse) × intended + lapse × the chance of guessing it
    chance   = (1 − stickiness) × fresh + stickiness × (1 if it repeats the last answer, else 0)

The arrays of answers are sorted by case, and those of case i are `offsets[i]:offsets[i + 1]`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ...agents.capabilities import ConditionsOnReport
from ...environments import Array, Bools, Floats, Ints
from ...environments.conditioning.responses import OutcomeChoice
from ...environments.responses import STICKINESS, Categorical, with_lapses
from ...environments.support.arrays import kernel
from ...environments.support.protocols import provides
from .batches import Batch
from .candidates import Values
from .likelihood import Likelihood
from .newton import maximise

LAPSE = "lapse"
GAIN = "response_gain"
GAIN_GRID = np.array([0, 0.02, 0.05, 0.1, 0.17, 0.28, 0.45, 0.7, 1])  # As shares of its range.
SECANT_STEPS = 9


class ChoiceProfile:
    """An exact likelihood, maximised over whichever parameters of a choice allow that.

    `choice_parameters` lists them. A rating's parameters, which the likelihood's candidate lists as
    `profiled`, are left to `Likelihood.with_best_rating_parameters`. In `self.candidate` both kinds
    are `profiled`, so its `searched` parameters are all that a search must still find.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        candidate = likelihood.candidate
        batches = likelihood.batches
        response = candidate.spec.response
        self.choice_parameters: list[str] = []
        is_sticky = STICKINESS in candidate.free or candidate.spec.values[STICKINESS]
        # The profile of the gain scores every answer and nothing else.
        scores_only_outcomes = response is OutcomeChoice and candidate.target == "judgements"
        if scores_only_outcomes and GAIN in candidate.free and not is_sticky:
            self.choice_parameters.append(GAIN)
        is_categorical = response.fresh_log_likelihood is Categorical.fresh_log_likelihood
        if is_categorical and all(map(self._each_answer_is_scored, batches)):
            if LAPSE in candidate.free and not any(map(self._has_hidden_lapses, batches)):
                self.choice_parameters.append(LAPSE)
            if STICKINESS in candidate.free:
                self.choice_parameters.append(STICKINESS)
        self.candidate = replace(candidate, profiled=(*candidate.profiled, *self.choice_parameters))

    def nll(self, participants: Ints, points: Floats) -> Floats:
        """Minus the profile log likelihood, at points of the searched parameters' unit cube."""
        log_likelihoods, _ = self.at(participants, points)
        return -log_likelihoods

    def at(self, participants: Ints, points: Floats) -> tuple[Floats, Values]:
        """The profile log likelihood at points of the unit cube, and the free parameters there."""
        values = self.candidate.from_unit_cube(points)
        if not self.choice_parameters:
            return self.likelihood.with_best_rating_parameters(participants, values)
        profile = (
            self._gain_and_lapse if GAIN in self.choice_parameters else self._lapse_and_stickiness
        )
        with np.errstate(all="ignore"):
            log_likelihoods, best_values = profile(participants, values)
        return log_likelihoods, values | {
            name: best_values[name] for name in self.choice_parameters
        }

    def _each_answer_is_scored(self, batch: Batch) -> bool:
        """Of two reports after one trial, a learner that goes on from them scores only the last."""
        candidate = self.likelihood.candidate
        if candidate.target == "interventions":
            return False
        if not provides(candidate.spec.learner, ConditionsOnReport):
            return True
        trials = range(len(batch.moments))
        by_trial = (batch.answered[batch.step_trials == trial] for trial in trials)
        return all(answered.sum(0).max() <= 1 for answered in by_trial)

    def _has_hidden_lapses(self, batch: Batch) -> bool:
        """Whether the learner goes on from a skipped report, which may have been a lapse."""
        candidate = self.likelihood.candidate
        if not provides(candidate.spec.learner, ConditionsOnReport):
            return False
        return bool(batch.skipped(candidate.scored(batch)).any())

    def _lapse_and_stickiness(self, participants: Ints, values: Values) -> tuple[Floats, Values]:
        """Run the learner with neither, and maximise over them from each answer's chance.

        A lapse that is not profiled stays in that run, and no further lapse is added to it.
        """
        candidate = self.candidate
        case_count = len(participants)
        run_values = {**values, STICKINESS: np.zeros(case_count)}
        if LAPSE in self.choice_parameters:
            run_values[LAPSE] = np.zeros(case_count)
        move_log_likelihoods = np.zeros(case_count)
        parts = []
        for block, replay in self.likelihood.unfiltered_replays(participants, run_values):
            by_step = replay.step_log_likelihoods()
            answered = replay.batch.answered[:, block.episodes]
            by_episode = by_step.sum(0, where=~answered)
            move_log_likelihoods += np.bincount(block.cases, by_episode, case_count)
            cases = np.broadcast_to(block.cases, by_step.shape)[answered]
            guessed = np.full(len(cases), cast(Categorical, replay.session.response).guess_chance)
            repeats = replay.batch.repeats[:, block.episodes][answered]
            parts.append((cases, np.exp(by_step[answered]), guessed, repeats))
        offsets, intended, guessed, repeats = _sorted_by_case(parts, case_count)

        lapse_bounds = candidate.free[LAPSE] if LAPSE in self.choice_parameters else (0, 0)
        fixed_stickiness = [float(candidate.spec.values[STICKINESS])] * 2
        bounds = np.array([lapse_bounds, candidate.free.get(STICKINESS, fixed_stickiness)], float)
        points, log_likelihoods = _best_lapse_and_stickiness(
            offsets, intended, guessed, repeats, bounds
        )
        best_values = {LAPSE: points[:, 0], STICKINESS: points[:, 1]}
        return move_log_likelihoods + log_likelihoods, best_values

    def _gain_and_lapse(self, participants: Ints, values: Values) -> tuple[Floats, Values]:
        """Run the learner, and maximise over the two from its predictions of the outcomes."""
        case_count = len(participants)
        breakdowns = np.zeros(case_count)
        outcomes = OutcomeChoice.questions_per_response(self.likelihood.batches[0].rules)
        parts = [(participants[:0], np.empty((0, outcomes)), np.empty(0))]
        for block, replay in self.likelihood.unfiltered_replays(participants, values):
            for answers in replay.answers():
                predictions = answers.values - answers.values.max(1, keepdims=True)
                chosen = (predictions * answers.responses).sum(1)
                parts.append((block.cases[answers.rows], predictions, chosen))
            breakdowns += np.bincount(block.cases, replay.session.learner.failed, case_count)
        offsets, predictions, chosen = _sorted_by_case(parts, case_count)

        fixed_lapse = [float(self.candidate.spec.values[LAPSE])] * 2
        lapse_bounds = (
            self.candidate.free[LAPSE] if LAPSE in self.choice_parameters else fixed_lapse
        )
        by_outcome = np.ascontiguousarray(predictions.T)
        best = _best_gains(offsets, by_outcome, chosen, self.candidate.free[GAIN], lapse_bounds)
        is_impossible = (breakdowns > 0) | np.isnan(best.log_likelihood)
        log_likelihoods = np.where(is_impossible, -np.inf, best.log_likelihood)
        return log_likelihoods, {GAIN: best.gain, LAPSE: best.lapse}


def _sorted_by_case(parts: Sequence[Sequence[Array]], case_count: int) -> tuple[Array, ...]:
    """Join some tables whose first column is the case. Gives the offsets and the other columns."""
    cases, *columns = map(np.concatenate, zip(*parts, strict=True))
    order = cases.argsort(kind="stable")
    offsets = cases[order].searchsorted(np.arange(case_count + 1))
    return offsets, *(column[order] for column in columns)


def _best_lapse_and_stickiness(
    offsets: Ints, intended: Floats, guessed: Floats, repeats: Floats, bounds: Floats
) -> tuple[Floats, Floats]:
    """Each case's best lapse and stickiness, as a row, and its log likelihood there.

    `repeats` is 1 if an answer equals the last, 0 if not, and −1 if there was none before it.
    `bounds` has a row for the lapse, and one for the stickiness.
    """
    lapse_bounds, stickiness_bounds = bounds
    answer_counts = np.diff(offsets)

    def with_least_stickiness(fresh: Floats) -> Floats:
        # `with_lapses` only mixes two chances. Here the second one's weight is the stickiness.
        return np.where(repeats < 0, fresh, with_lapses(fresh, stickiness_bounds[0], repeats))

    # Each is found exactly with the other held, which gives Newton's method a close start.
    lapse = _best_mixing_weights(
        offsets, with_least_stickiness(intended), with_least_stickiness(guessed), *lapse_bounds
    )
    fresh = with_lapses(intended, lapse.repeat(answer_counts), guessed)
    if_stuck = np.where(repeats < 0, fresh, repeats)
    stickiness = _best_mixing_weights(offsets, fresh, if_stuck, *stickiness_bounds)

    def derivatives(cases: Ints, points: Floats) -> tuple[Floats, Floats, Floats]:
        return _mixture_derivatives(offsets, intended, guessed, repeats, cases, points)

    low, high = (np.tile(end, (len(answer_counts), 1)) for end in bounds.T)
    return maximise(derivatives, np.column_stack([lapse, stickiness]), low, high)


@kernel
def _mixture_derivatives(
    offsets: Ints, intended: Floats, guessed: Floats, repeats: Floats, cases: Ints, points: Floats
) -> tuple[Floats, Floats, Floats]:
    """Log likelihoods at points of (lapse, stickiness), with gradients and lower Hessians."""
    log_likelihoods = np.zeros(len(cases))
    gradients = np.zeros((len(cases), 2))
    hessians = np.zeros((len(cases), 2, 2))
    for row, case in enumerate(cases):
        for answer in range(offsets[case], offsets[case + 1]):
            can_stick = repeats[answer] >= 0
            stickiness = points[row, 1] * can_stick
            gap = guessed[answer] - intended[answer]
            fresh = intended[answer] + points[row, 0] * gap
            chance = fresh + stickiness * (repeats[answer] - fresh)
            d_lapse = (1 - stickiness) * gap / chance
            d_stickiness = can_stick * (repeats[answer] - fresh) / chance
            log_likelihoods[row] += np.log(chance)
            gradients[row, 0] += d_lapse
            gradients[row, 1] += d_stickiness
            hessians[row, 0, 0] -= d_lapse**2
            hessians[row, 1, 0] -= d_lapse * d_stickiness + can_stick * gap / chance
            hessians[row, 1, 1] -= d_stickiness**2
    return log_likelihoods, gradients, hessians


def _sum_by_case(values: Floats, offsets: Ints) -> Floats:
    return np.add.reduceat(np.append(values, 0), offsets[:-1]) * (np.diff(offsets) > 0)


@dataclass(frozen=True)
class _GainPoint:
    """A gain for each case, with the best lapse at that gain and the log likelihood there."""

    gain: Floats
    lapse: Floats
    log_likelihood: Floats
    derivative: Floats  # Of the log likelihood, with respect to the gain.

    def where(self, condition: Bools, other: _GainPoint) -> _GainPoint:
        """This point for the cases that meet a condition, and the other for the rest."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _GainPoint(*(np.where(condition, first, second) for first, second in pairs))

    @staticmethod
    def choose(indices: Ints, points: Sequence[_GainPoint]) -> _GainPoint:
        """For each case, the point that has its index."""
        fields = zip(*(vars(point).values() for point in points), strict=True)
        return _GainPoint(*(np.choose(indices, field) for field in fields))


def _best_gains(
    offsets: Ints,
    predictions: Floats,
    chosen: Floats,
    gain_bounds: Sequence[float],
    lapse_bounds: Sequence[float],
) -> _GainPoint:
    """Each case's best gain: the best on a grid, refined by the secant method on the derivative.

    `predictions` is (outcomes, answers), less each answer's highest. `chosen` has the chosen ones.
    """
    answer_counts = np.diff(offsets)
    guess_chance = 1 / len(predictions)
    guessed = np.full(len(chosen), guess_chance)

    def evaluate(gain: Floats) -> _GainPoint:
        answer_gains = gain.repeat(answer_counts)
        odds = np.exp(predictions * answer_gains)
        total_odds = odds.sum(0)
        intended = np.exp(chosen * answer_gains) / total_odds
        lapse = _best_mixing_weights(offsets, intended, guessed, *map(float, lapse_bounds))
        chances = with_lapses(intended, lapse.repeat(answer_counts), guess_chance)
        share_intended = intended * (1 - lapse).repeat(answer_counts) / chances
        mean_predictions = np.einsum("oa,oa->a", odds, predictions) / total_odds
        derivative = _sum_by_case(share_intended * (chosen - mean_predictions), offsets)
        return _GainPoint(gain, lapse, _sum_by_case(np.log(chances), offsets), derivative)

    gains = np.interp(GAIN_GRID, [0, 1], gain_bounds)
    grid = [evaluate(np.full(len(answer_counts), gain)) for gain in gains]
    best_index = np.nan_to_num([point.log_likelihood for point in grid], nan=-np.inf).argmax(0)
    best = _GainPoint.choose(best_index, grid)
    uphill_index = np.clip(best_index + np.sign(best.derivative).astype(int), 0, len(grid) - 1)
    far_end = _GainPoint.choose(uphill_index, grid)  # With `best`, it brackets the maximum.
    previous = far_end
    for _ in range(SECANT_STEPS):
        derivative_change = best.derivative - previous.derivative
        secant = best.gain - best.derivative * (best.gain - previous.gain) / derivative_change
        is_in_bracket = (secant - best.gain) * (secant - far_end.gain) <= 0
        latest = evaluate(np.where(is_in_bracket, secant, (best.gain + far_end.gain) / 2))
        is_better = latest.log_likelihood >= best.log_likelihood
        passed_maximum = latest.derivative * best.derivative < 0
        # A worse point becomes the far end. A better one becomes the best, and if it lies beyond
        # the maximum, the old best becomes the far end.
        far_end_if_better = best.where(passed_maximum, far_end)
        far_end = far_end_if_better.where(is_better, latest)
        previous = best.where(is_better, latest)
        best = latest.where(is_better, best)
    return best


@kernel
def _best_mixing_weights(
    offsets: Ints, chances: Floats, other_chances: Floats, low: float, high: float
) -> Floats:
    """For each case, the w from low to high that maximises Σ log((1 − w) × chance + w × other).

    That is concave in w. Both bounds are tried, and then Newton's method, kept in a bracket.
    """
    weights = np.empty(len(offsets) - 1)
    for case in range(len(weights)):
        chance = chances[offsets[case] : offsets[case + 1]]
        other = other_chances[offsets[case] :]
        left = low
        right = high
        weight = high
        for step in range(60):
            score = 0.0
            information = 0.0
            for i in range(len(chance)):
                term = (other[i] - chance[i]) / (chance[i] + weight * (other[i] - chance[i]))
                score += term
                information += term * term
            if score >= 0:
                left = weight
            else:
                right = weight
            if right <= left or score * score <= 1e-14 * information:
                break
            if step == 0:
                weight = low
                continue
            if step > 1:  # Newton's step is not taken from a bound.
                weight += score / information
            if step == 1 or not left < weight < right:
                weight = left + 0.2 * (right - left)
        weights[case] = weight
    return weights
