"""What someone who watches the aliens is told, and what a graph makes them say."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import polars as pl

from ..graphs.hypotheses import ListedGraphs
from ..graphs.likelihood_table import Rates
from ..graphs.notation import find
from ..graphs.rules import GraphRules, GraphTrial
from ..support.arrays import Bools, Floats, Ints, normalised
from ..support.errors import InputError
from ..support.parameters import Parameter
from .likelihood import likelihood, pattern_code

MAX_VOCABULARY = 10**9
HIDDEN = 0  # Words of the vocabulary count from 1.
ZAPPED = -1
TOKENS = {HIDDEN: "?", ZAPPED: "ZAP"}


@dataclass(frozen=True)
class AliensTrial(GraphTrial):
    """Each field is (subjects, aliens). In a blank trial every word is hidden."""

    zap: Bools
    words: Ints

    @property
    def seen(self) -> Bools:
        return np.asarray((self.words != HIDDEN).any(-1))

    def tested_edges(self) -> tuple[Bools, Bools]:
        free = ~self.zap & (self.words != HIDDEN)
        return self.zap[:, :, None] & free[:, None, :], self.words == ZAPPED

    def missed_by(self, absent: Bools) -> Self:
        return type(self)(self.zap & ~absent[:, None], self.words * ~absent[:, None])


@dataclass(frozen=True)
class _Patterns:
    """For each trial type, the patterns of words that it could be if no alien were masked."""

    codes: Ints  # The `pattern_code` of each trial type, in rising order.
    completions: AliensTrial  # (trial types and then the blank trial, patterns, aliens)
    is_pattern: Bools  # False where a row of `completions` is only padded to the common length.


@dataclass(frozen=True)
class AliensRules(GraphRules):
    """Words matter only in which of them are the same, so a trial type is a pattern of matches."""

    hypotheses: ListedGraphs
    structures: tuple[str, ...]  # The name of each hypothesis.
    masked: tuple[bool, ...]
    watching: int | None  # Trials before the zapping starts; None if it never does.

    reports_a_hypothesis: ClassVar[bool] = True
    rates: ClassVar[Mapping[str, Parameter]] = {
        "transmission": Parameter(
            None, 0, 1, "Believed chance that a link works", words=("unknown", "per_trial")
        ),
        "vocabulary": Parameter(None, 2, MAX_VOCABULARY, "Believed number of words", whole=True),
    }

    @property
    def generic_rates(self) -> Rates:
        return 0.6180339887498949, 9.869604401089358

    @property
    def questions(self) -> Sequence[str]:
        return self.structures

    def question_values(self, graphs: Bools) -> Floats:
        """A graph that is none of the structures favours none."""
        return normalised(self.hypotheses.matches(graphs))

    def reported_graphs(self, responses: Floats) -> Bools:
        return np.asarray(self.hypotheses.graphs.take(responses.argmax(1), 0))

    def report_chance(self, held: Bools, reported: Bools) -> Floats:
        return np.asarray((self.question_values(held) * self.question_values(reported)).sum(-1))

    def prior_values(self) -> Floats:
        return normalised(np.ones(len(self.structures)))

    def accuracy(self, true: Floats, total: Floats) -> Floats:
        return np.asarray(true.max(0))

    @cached_property
    def moves(self) -> tuple[Bools, Bools]:
        zap = np.eye(len(self.interventions), len(self.names), -1, bool)
        return zap, np.zeros_like(zap)

    @cached_property
    def interventions(self) -> Sequence[str]:
        return ["watch", *(f"zap {name}" for name in self.names if self.watching is not None)]

    def offered(self, trial: int) -> Bools | None:
        if self.watching is None:
            return None
        is_watching = trial <= self.watching
        return np.array([is_watching] + [not is_watching] * len(self.names))

    def intervention(self, text: str) -> int:
        match = re.fullmatch(r"\s*(?:watch|zap\s+(\w+))\s*", text, re.I)
        if not match:
            raise InputError(f"cannot read {text!r}; write 'zap A' or 'watch'")
        return 1 + find(match[1], self.names, "alien") if match[1] else 0

    @property
    def trial_type_count(self) -> int:
        return len(self._patterns.codes)

    @cached_property
    def trial_types(self) -> tuple[Ints, AliensTrial]:
        examples = self._patterns.completions[:-1, 0]
        return _moves(examples.zap), self.hide(examples)

    def trial_type(self, trial: AliensTrial) -> Ints:
        codes = self._patterns.codes
        trial_types = codes.searchsorted(pattern_code(trial.zap, trial.words))
        return np.where(trial.seen, trial_types, len(codes))

    def hide(self, trial: AliensTrial) -> AliensTrial:
        """A trial as subjects see it, without the words of the masked aliens."""
        return AliensTrial(trial.zap, np.where(self.masked, HIDDEN, trial.words))

    def likelihood(self, graphs: Bools, trial: AliensTrial, rates: Rates) -> Floats:
        completions = self._patterns.completions
        is_pattern = self._patterns.is_pattern
        trial_type = self.trial_type(trial)
        return likelihood(
            graphs, trial_type, completions.zap, completions.words, is_pattern, *rates
        )

    def columns(self, trials: AliensTrial) -> Mapping[str, pl.Series]:
        def token(name: str) -> pl.Expr:
            return pl.col(name).replace_strict(TOKENS, default="w" + pl.col(name).cast(pl.String))

        words = pl.DataFrame(trials.words, list(self.names), orient="row")
        return {
            "zap": pl.Series(["", *self.names]).gather(_moves(trials.zap)),
            "words": words.select(pl.concat_str(map(token, self.names), separator=" ")).to_series(),
        }

    def read(self, events: pl.DataFrame) -> tuple[Ints, AliensTrial]:
        zappable = self.names[: len(self.interventions) - 1]
        strays = set(events["zap"].unique()) - {"", *zappable}
        if strays:
            raise InputError(f"{min(strays)!r} is not an alien that can be zapped")
        if (events["words"].str.count_matches(" ") != len(self.names) - 1).any():
            raise InputError(f"there should be a word for each of the {len(self.names)} aliens")
        moves = events["zap"].cast(pl.Enum(["", *self.names])).to_physical().to_numpy().astype(int)
        tokens = events["words"].str.split(" ").list.to_array(len(self.names)).to_numpy()
        words = np.unique(tokens.astype(str), return_inverse=True)[1].reshape(tokens.shape) + 1
        for code, token in TOKENS.items():
            words[tokens == token] = code
        return moves, AliensTrial(self.moves[0][moves], words)

    @cached_property
    def _patterns(self) -> _Patterns:
        complete = self._complete_patterns()
        visible_codes = pattern_code(complete.zap, self.hide(complete).words)
        codes, trial_type = np.unique(visible_codes, return_inverse=True)
        counts = np.append(np.bincount(trial_type), 0)  # The blank trial has no patterns.
        is_pattern = np.arange(counts.max()) < counts[:, None]
        rows = np.zeros(is_pattern.shape, int)
        rows[is_pattern] = trial_type.argsort(kind="stable")
        return _Patterns(codes, complete.take(rows), is_pattern)

    def _complete_patterns(self) -> AliensTrial:
        """Every intervention with every way in which the aliens' words could match."""
        partitions = _partitions(len(self.names))
        zap = self.moves[0].repeat(len(partitions), 0)
        words = np.tile(partitions, (len(self.interventions), 1))
        # Whoever shares the zapped alien's word has the zap word, and the rest count from 1.
        unused_word = len(self.names) + 1
        zapped_word = np.where(zap.any(1), (words * zap).sum(1), unused_word)[:, None]
        renumbered = words - (words > zapped_word)
        return AliensTrial(zap, np.where(words == zapped_word, ZAPPED, renumbered))


def _partitions(size: int) -> list[list[int]]:
    """Every way to divide some aliens into groups, as each alien's group, numbered from 1."""
    partitions = [[1]]
    for _ in range(size - 1):
        partitions = [
            [*partition, group]
            for partition in partitions
            for group in range(1, max(partition) + 2)
        ]
    return partitions


def _moves(zap: Bools) -> Ints:
    """The number of each trial's intervention: 0 to watch, and then one for each alien."""
    return np.where(zap.any(-1), zap.argmax(-1) + 1, 0)
