"""Responses: the distribution of what a subject says, given its learner's values.

One object both draws a response and scores it, so a simulation and a fit cannot disagree.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from math import inf
from typing import ClassVar, Self

import numpy as np
import polars as pl

from .draws import Draws, pick
from .options import AnyOne, AnySubset, LimitsOptions, Options
from .rules import Rules
from .support.arrays import TIE, Array, Bools, Floats, Ints, softmax
from .support.parameters import Parameter, Parameterised, Params
from .support.protocols import has


class Response(Parameterised, ABC):
    """How some subjects answer on one problem. By default they give the best answer."""

    dtype: ClassVar[type[pl.DataType]] = pl.Boolean
    takes: ClassVar[str] = "a finite number"

    def __init__(self, params: Params, rules: Rules) -> None:
        super().__init__(params)
        self.rules = rules

    def take(self, rows: Ints) -> Self:
        """The response of some of the subjects, who may be repeated."""
        params = {name: self.params[name].take(rows) for name in self.settings()}
        return type(self)(params, self.rules)

    def accepts(self, values: Floats) -> bool:
        return bool(np.isfinite(values).all())

    @classmethod
    def questions_per_response(cls, rules: Rules) -> int:
        """How many questions in a row make up one judgement."""
        return 1

    @abstractmethod
    def draw(self, values: Floats, draws: Draws) -> Array:
        """A response to each question, from values of shape (subjects, questions)."""

    @abstractmethod
    def log_likelihood(self, values: Floats, responses: Floats) -> Floats:
        """Of one judgement for each subject. Both arrays are (subjects, its questions)."""


class NoResponse(Response):
    """That of a task which asks no questions."""

    def draw(self, values: Floats, draws: Draws) -> Bools:
        return np.zeros(values.shape, bool)

    def log_likelihood(self, values: Floats, responses: Floats) -> Floats:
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

    def log_likelihood(self, values: Floats, responses: Floats) -> Floats:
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

    def probabilities(self, values: Floats) -> Floats:
        """The chance of intending a yes to each question."""
        yes = (values > 0.5 + TIE).astype(float)
        noisy = np.isfinite(self.response_gain)
        if noisy.any():
            p = values[noisy].clip(0, 1)
            odds = (np.minimum(p, 1 - p) / np.maximum(p, 1 - p)) ** self.response_gain[noisy, None]
            yes[noisy] = np.where(p > 0.5, 1, odds) / (1 + odds)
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
    """A straight line from the value, with Gaussian noise."""

    dtype = pl.Float64
    response_intercept = Parameter(0, -inf, inf, "The rating that a value of 0 gets", fit=(-5, 5))
    response_slope = Parameter(1, 0, inf, "How far the rating rises with the value", fit=(0, 10))
    response_noise = Parameter(
        0, 0, inf, "Standard deviation of the noise on a rating", fit=(0.005, 5)
    )

    def expected(self, values: Floats) -> Floats:
        return self.response_intercept[:, None] + self.response_slope[:, None] * values

    def log_likelihood(self, values: Floats, responses: Floats) -> Floats:
        z = (responses - self.expected(values))[:, 0] / self.response_noise
        return np.asarray(-0.5 * z**2 - np.log(self.response_noise * np.sqrt(2 * np.pi)))

    def log_likelihoods(self, values: Floats, ratings: Floats) -> Floats:
        """(others, subjects): of each of some others' rows of ratings, by each subject's values."""
        expected = self.expected(values)
        variance = self.response_noise**2
        squares = (ratings**2).sum(1)[:, None] - 2 * ratings @ expected.T + (expected**2).sum(1)
        return np.asarray(
            squares / (-2 * variance) - values.shape[1] * np.log(2 * np.pi * variance) / 2
        )

    def draw(self, values: Floats, draws: Draws) -> Floats:
        ratings = self.expected(values)
        if not self.response_noise.any():
            return ratings
        return ratings + self.response_noise[:, None] * draws.normal("response", values.shape[1])
