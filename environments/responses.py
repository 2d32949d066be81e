"""Responses: the distribution of what a subject says, given its learner's values.

One object both draws a response and scores it, so a simulation and a fit cannot disagree.
People's habits of answering belong here too, so that every model has the same ones.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from math import inf
from typing import ClassVar, Self

import numpy as np
import polars as pl

from .draws import Draws, pick
from .options import AnyOne, AnySubset, LimitsOptions, Options
from .precedent import Precedent
from .rules import Rules
from .scales import CEILING, FLOOR, STEP, Scale, log_chances
from .support.arrays import TIE, Array, Bools, Floats, Ints, softmax
from .support.parameters import Parameter, Parameterised, Params, take_params
from .support.protocols import has

STICKINESS = "response_stickiness"
TREND = "response_trend"
HABITS = (STICKINESS, TREND, STEP, FLOOR, CEILING)


class Response(Parameterised, ABC):
    """How some subjects answer on one problem. By default they give the best answer.

    A subclass says how an answer is drawn afresh, and how likely that makes it. The habit of
    leaving an answer where it was is the same for every kind of response, and is added here.
    """

    dtype: ClassVar[type[pl.DataType]] = pl.Boolean
    takes: ClassVar[str] = "a finite number"
    is_usually_sticky: ClassVar[bool] = True  # Whether a fit frees the stickiness by default.
    spans_problems: ClassVar[bool] = False  # Whether a precedent carries over to the next problem.

    response_stickiness = Parameter(
        0, 0, 1, "Chance of leaving an answer where the last one was", fit=(1e-6, 1 - 1e-6)
    )

    def __init__(self, params: Params, rules: Rules, precedent: Precedent | None = None) -> None:
        super().__init__(params)
        self.rules = rules
        subjects = len(self.response_stickiness)
        self.precedent = precedent or Precedent.at_start(self.blank_answer(rules), subjects)

    def take(self, rows: Ints, precedent: Precedent | None = None) -> Self:
        """The response of some of the subjects, who may be repeated and given other precedents."""
        params = take_params({name: self.params[name] for name in self.settings()}, rows)
        return type(self)(params, self.rules, precedent or self.precedent.take(rows))

    def accepts(self, values: Floats) -> bool:
        """Whether a learner's values are of the kind that this response `takes`."""
        return bool(np.isfinite(values).all())

    @classmethod
    def questions_per_response(cls, rules: Rules) -> int:
        """How many questions in a row make up one judgement."""
        return 1

    @classmethod
    def blank_answer(cls, rules: Rules) -> Floats:
        """What a subject gives by doing nothing at first. It is NaN if that is no answer."""
        return np.full(cls.questions_per_response(rules), np.nan)

    @cached_property
    def has_habits(self) -> bool:
        """Whether anyone's answers depend on their precedent."""
        return bool(self.response_stickiness.any())

    @abstractmethod
    def draw(self, values: Floats, draws: Draws) -> Array:
        """A fresh response to each question, from values of shape (subjects, questions)."""

    @abstractmethod
    def fresh_log_likelihood(self, values: Floats, responses: Floats) -> Floats:
        """The log likelihood of each subject's judgement, if it is made afresh.

        Both arrays are (subjects, the questions of one judgement).
        """

    def has_density(self, responses: Floats) -> Bools:
        """Where the likelihood of a fresh judgement is a density, and not a probability."""
        return np.zeros(len(responses), bool)

    def respond(self, values: Floats, draws: Draws, asked: Bools | bool = True) -> Array:
        """Give the judgements that are `asked` for in turn, each the precedent of the next."""
        responses = self.draw(values, draws)
        if not self.has_habits:
            return responses
        size = self.questions_per_response(self.rules)
        answered = (asked & ~np.isnan(values))[:, ::size]
        sticks = draws.uniform("stickiness", answered.shape[1]) < self.response_stickiness[:, None]
        for judgement in np.flatnonzero(answered.any(0)):
            questions = slice(judgement * size, (judgement + 1) * size)
            fresh = self.draw(values, draws)[:, questions]  # It may depend on the new precedent.
            stuck = answered[:, judgement] & sticks[:, judgement] & self.precedent.exists
            responses[:, questions] = np.where(stuck[:, None], self.precedent.last, fresh)
            self.precedent = self.precedent.after(responses[:, questions], answered[:, judgement])
        return responses

    def log_likelihood(self, values: Floats, responses: Floats) -> Floats:
        """The log likelihood of one judgement for each subject, given its precedent."""
        return self.with_stickiness(self.fresh_log_likelihood(values, responses), responses)

    def with_stickiness(self, fresh_logs: Floats, responses: Floats) -> Floats:
        """The log likelihoods of some judgements, from those that they have if made afresh."""
        if not self.response_stickiness.any():
            return fresh_logs
        stickiness = self.response_stickiness * self.precedent.exists
        logs = np.log1p(-stickiness) + fresh_logs
        repeats = np.flatnonzero(self.precedent.is_repeated_by(responses) & (stickiness > 0))
        # A density gives an exact repeat no chance at all.
        by_chance = np.where(self.has_density(responses[repeats]), 0, np.exp(logs[repeats]))
        logs[repeats] = np.log(stickiness[repeats] + by_chance)
        return logs


class NoResponse(Response):
    """The response of a task that asks no questions."""

    def draw(self, values: Floats, draws: Draws) -> Bools:
        return np.zeros(values.shape, bool)

    def fresh_log_likelihood(self, values: Floats, responses: Floats) -> Floats:
        return np.zeros(len(values))


def with_lapses(intended: Floats, lapse: Floats, guessed: Floats | float) -> Floats:
    """The chance of a response, from its chances when it is intended and when it is guessed."""
    return (1 - lapse) * intended + lapse * guessed


class Categorical(Response):
    """A response that is one of a finite number. A subject who lapses guesses among `options`."""

    lapse = Parameter(0, 0, 1, "Chance that a whole judgement is a uniform guess", fit=(1e-6, 1))

    @property
    @abstractmethod
    def forms(self) -> Options:
        """Every judgement that this kind of response can express."""

    @cached_property
    def options(self) -> Options:
        """The judgements that subjects are told could be right."""
        return self.rules.options if has(self.rules, LimitsOptions) else self.forms

    @property
    def guess_chance(self) -> float:
        """The chance that a lapse gives any one of the options."""
        return 1 / self.options.count

    @abstractmethod
    def intended_chance(self, values: Floats, responses: Floats) -> Floats:
        """The chance of one judgement for each subject, from one who does not lapse."""

    def with_lapses(self, intended: Floats) -> Floats:
        """The chances of some options, from their intended chances. The subject axis is first."""
        lapse = self.lapse.reshape(-1, *[1] * (intended.ndim - 1))
        return with_lapses(intended, lapse, self.guess_chance)

    def fresh_log_likelihood(self, values: Floats, responses: Floats) -> Floats:
        """A judgement that was ruled out is charged as a guess is, alike for every model."""
        return np.log(self.with_lapses(self.intended_chance(values, responses)))


class Discrete(Categorical):
    """A response that is right or wrong. The learner's values are probabilities."""

    response_gain = Parameter(
        inf,
        0,
        inf,
        "Inverse temperature of answers; inf gives the best one",
        infinite=True,
        fit=(0, 20),
    )

    takes = "a probability"

    def accepts(self, values: Floats) -> bool:
        return bool(values.min() >= -TIE and values.max() <= 1 + TIE)

    @abstractmethod
    def intend(self, values: Floats, draws: Draws) -> Bools:
        """The responses of subjects who do not lapse."""

    @staticmethod
    @abstractmethod
    def score(responses: Array, truth: Array) -> Bools:
        """Whether each response is right."""

    @classmethod
    def questions_per_response(cls, rules: Rules) -> int:
        return len(rules.questions)

    def draw(self, values: Floats, draws: Draws) -> Bools:
        responses = self.intend(values, draws)
        if self.lapse.any():
            lapsed = draws.chance("lapse", self.lapse)
            responses[lapsed] = self.options.guess(draws)[lapsed]
        return responses


class YesOrNo(Discrete):
    """Yes or no to all the questions at once, by a logistic on the log odds of each."""

    @property
    def forms(self) -> Options:
        return AnySubset(self.questions_per_response(self.rules))

    @classmethod
    def blank_answer(cls, rules: Rules) -> Floats:
        """A no to every question, such as a graph with no edges."""
        return np.zeros(len(rules.questions))

    def probabilities(self, values: Floats) -> Floats:
        """The chance of intending a yes to each question."""
        yes = (values > 0.5 + TIE).astype(float)
        noisy = np.isfinite(self.response_gain)
        if noisy.any():
            belief = values[noisy].clip(0, 1)
            # The odds of the less likely answer are at most 1, so no gain makes them overflow.
            lesser_odds = np.minimum(belief, 1 - belief) / np.maximum(belief, 1 - belief)
            odds = lesser_odds ** self.response_gain[noisy, None]
            yes[noisy] = np.where(belief > 0.5, 1, odds) / (1 + odds)
        return yes

    def intend(self, values: Floats, draws: Draws) -> Bools:
        if np.isinf(self.response_gain).all():
            return values > 0.5 + TIE
        return draws.chance("response", self.probabilities(values))

    def intended_chance(self, values: Floats, responses: Floats) -> Floats:
        return np.asarray(abs(1 - responses - self.probabilities(values)).prod(1))

    @staticmethod
    def score(responses: Array, truth: Array) -> Bools:
        return np.equal(responses, truth)


class YesOrNoSingly(YesOrNo):
    """Yes or no to one question at a time, as for the items of a test. Each may be a lapse."""

    is_usually_sticky = False

    @classmethod
    def blank_answer(cls, rules: Rules) -> Floats:
        return np.full(1, np.nan)

    @classmethod
    def questions_per_response(cls, rules: Rules) -> int:
        return 1

    def draw(self, values: Floats, draws: Draws) -> Bools:
        return draws.chance("response", self.with_lapses(self.probabilities(values)))


class OneOfSeveral(Discrete):
    """The questions are rivals. One is named, by a softmax on their log probabilities."""

    @property
    def forms(self) -> Options:
        return AnyOne(len(self.rules.questions))

    def probabilities(self, values: Floats) -> Floats:
        """The chance of intending to name each question."""
        with np.errstate(divide="ignore"):
            return softmax(np.log(values.clip(0)), self.response_gain)

    def accepts(self, values: Floats) -> bool:
        return super().accepts(values) and bool((values.max(-1) > 0).all())

    def intend(self, values: Floats, draws: Draws) -> Bools:
        noise = draws.uniform("response")
        tie = draws.uniform("tie", yoked=True)  # So equal beliefs in a set give equal answers.
        uniform = np.where(np.isfinite(self.response_gain), noise, tie)
        named = pick(self.probabilities(values), uniform)
        return np.equal.outer(named, np.arange(values.shape[1]))

    def intended_chance(self, values: Floats, responses: Floats) -> Floats:
        return np.asarray((responses * self.probabilities(values)).sum(1))

    @staticmethod
    def score(responses: Array, truth: Array) -> Bools:
        """Every row of a guess says whether the guess was right, so that means are accuracies."""
        return np.broadcast_to((responses & truth).any(1, keepdims=True), responses.shape)


class Rating(Response):
    """A straight line from the value, with a drift and Gaussian noise, given on a scale."""

    dtype = pl.Float64
    spans_problems = True

    response_intercept = Parameter(0, -inf, inf, "The rating that a value of 0 gets", fit=(-5, 5))
    response_slope = Parameter(1, -inf, inf, "How far the rating rises with the value", fit=(0, 10))
    response_trend = Parameter(
        0, -inf, inf, "The nth rating is raised by this times ln(n)", fit=(-2, 2)
    )
    response_noise = Parameter(
        0, 0, inf, "Standard deviation of the noise on a rating", fit=(0.005, 5)
    )
    response_step = Parameter(
        0, 0, inf, "Distance between the points of the scale, or 0 for none", shared=True
    )
    response_floor = Parameter(
        "none", -inf, inf, "The lowest point of the scale", shared=True, words=("none",)
    )
    response_ceiling = Parameter(
        "none", -inf, inf, "The highest point of the scale", shared=True, words=("none",)
    )

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.params)

    @cached_property
    def has_habits(self) -> bool:
        return bool(self.response_stickiness.any() or self.response_trend.any())

    def expected(self, values: Floats) -> Floats:
        """The mean of the opinion behind each rating."""
        intercept = self.response_intercept
        if self.response_trend.any():
            intercept = intercept + self.response_trend * np.log(self.precedent.number)
        return intercept[:, None] + self.response_slope[:, None] * values

    def draw(self, values: Floats, draws: Draws) -> Floats:
        opinions = self.expected(values)
        if self.response_noise.any():
            opinions += self.response_noise[:, None] * draws.normal("response", values.shape[1])
        return opinions if self.scale.is_plain else self.scale.nearest(opinions)

    def has_density(self, responses: Floats) -> Bools:
        return self.scale.has_density(responses[:, 0])

    def fresh_log_likelihood(self, values: Floats, responses: Floats) -> Floats:
        lowest, highest = self.scale.limits(responses[:, 0])
        return log_chances(lowest, highest, self.expected(values)[:, 0], self.response_noise)

    def log_likelihoods(self, values: Floats, ratings: Floats) -> Floats:
        """The log likelihood of each row of ratings under each subject's values: (rows, subjects).

        It is a quick form of `log_likelihood`, for subjects with no habits and a plain scale.
        """
        expected = self.expected(values)
        variance = self.response_noise**2
        squared_errors = (
            (ratings**2).sum(1)[:, None] - 2 * ratings @ expected.T + (expected**2).sum(1)
        )
        log_normaliser = values.shape[1] * np.log(2 * np.pi * variance) / 2
        return np.asarray(squared_errors / (-2 * variance) - log_normaliser)

    @classmethod
    def has_standard_likelihood(cls) -> bool:
        """False for a subclass with another likelihood, to which no short cut applies."""
        scoring = ("expected", "fresh_log_likelihood", "log_likelihood")
        return all(getattr(cls, method) is getattr(Rating, method) for method in scoring)
