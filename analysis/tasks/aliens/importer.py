"""People's data from the aliens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ....environments import Bools, InputError, Ints
from ....environments.aliens import Aliens
from ....environments.aliens.rules import HIDDEN, TOKENS, ZAPPED
from ...data.coded import Coded, combined
from ...data.importer import Importer, Reading, judgement_rows, known_name
from ...data.names import NOTHING, Names, split_cells

CHUNK = 20_000  # Rows whose words are checked at once.


class AliensImporter(Importer):
    columns = {
        "words": "The aliens' words in alphabetical order of their names, or a column for each",
        "zap": "The alien that was zapped, if any",
        "judgement": "The name of the structure guessed after the trial",
    }
    lists = ("words",)

    def read(self) -> Reading:
        rows = self.rows
        declared: Aliens = self.settings(blocks=None)
        structures = list(declared.structures)
        unknown = self.problem.array(lambda name: self.given[name] not in structures)
        rows.refuse(unknown, "problem", f"should be one of {', '.join(structures)}, or have a code")
        zap = self._zaps(declared.rules.names)
        task = self._task(zap.array(bool))
        words = rows.read_each(
            combined(self._words(), zap), "words", lambda pair: _logged(pair[0], pair[1], task)
        )
        events = pl.DataFrame(
            {"zap": zap.series(lambda alien: alien or ""), "words": words.series(str)}
        )
        truth = self.problem.array(lambda name: structures.index(self.given[name]), np.int32)
        unstated = self.unstated(*task.rules.rates)
        self._refuse_impossible_words(task, events, truth)
        guess = self._guesses(structures)

        def judgements(at: Ints) -> pl.DataFrame:
            response = np.equal.outer(guess[at], range(len(structures)))
            is_true = np.equal.outer(truth[at], range(len(structures)))
            correct = task.response.score(response, is_true)
            return judgement_rows(at, structures, response=response, correct=correct, truth=is_true)

        edges = pl.Series([task.edges[name] for name in structures]).gather(truth[self.first])
        rates = [task.transmission, task.vocabulary]
        problems = pl.DataFrame({"structure": edges}).with_columns(
            pl.lit(None if name in unstated else rate, pl.Float64).alias(name)
            for name, rate in zip(task.rules.rates, rates, strict=True)
        )
        return Reading(
            task, problems, events, guess >= 0, judgements, move_columns=["zap"], unstated=unstated
        )

    def _zaps(self, aliens: Sequence[str]) -> Coded[str | None]:
        """The alien that was zapped on each row, if any."""

        def alien(text: str) -> str | None:
            return None if text.casefold() == NOTHING else known_name(text, aliens, "alien")

        return self.rows.parsed("zap", alien)

    def _task(self, zapped: Bools) -> Aliens:
        """The map's task, with the data's blocks. Rows that do not fit it are refused."""
        rows = self.rows
        trial = self.episodes.count(np.ones(len(rows), bool))
        task: Aliens = self.settings(
            blocks=[self.given[name] for name in sorted(self.problem.values, key=len)],
            **self._lengths(trial, zapped),
        )
        too_long = trial > task.trials + task.zaps
        rows.refuse(too_long, "trial", "this block is longer than task.trials and task.zaps allow")
        rows.refuse(zapped & (task.zaps == 0), "zap", "task.zaps is 0")
        return task

    def _refuse_impossible_words(self, task: Aliens, events: pl.DataFrame, truth: Ints) -> None:
        rules = task.rules
        # Whatever can happen at all can happen at the default rates, so they serve for this check.
        rates = [task.transmission, task.vocabulary]
        possible = np.empty(len(self.rows), bool)
        for start in range(0, len(self.rows), CHUNK):
            chunk = slice(start, start + CHUNK)
            _, trials = rules.read(events[chunk].cast(pl.String))
            graphs = rules.hypotheses.graphs[truth[chunk]]
            possible[chunk] = rules.likelihood(graphs, trials, rates) > 0
        self.rows.refuse(~possible, "words", "the true structure cannot produce these words")

    def _guesses(self, structures: list[str]) -> Ints:
        """The index of the structure that was guessed on each row, or -1 if none was."""
        guesses = self.rows.parsed(
            "judgement", lambda text: structures.index(known_name(text, structures, "structure"))
        )
        return guesses.array(lambda index: -1 if index is None else index, np.int32)

    def _lengths(self, trial: Ints, zapped: Bools) -> dict[str, int]:
        """The trials of watching and of zapping that the data show, where the map gives none."""
        stated = self.rows.map.task
        longest = int(trial.max())
        before_any_zap = int(trial[zapped].min(initial=longest + 1)) - 1
        watching = stated.get("trials", max(before_any_zap, longest - stated.get("zaps", longest)))
        seen = {"trials": watching, "zaps": max(longest - watching, 0) if zapped.any() else 0}
        return {key: count for key, count in seen.items() if key not in stated}

    def _words(self) -> Coded[Any]:
        columns = self.rows.several(self.needs("words"))
        if not columns:
            return self.names_in("words", split_cells)
        words = (
            self.rows.optional(column).map(lambda word: word or TOKENS[HIDDEN])
            for column in columns
        )
        return combined(*words)


def _logged(words: Names, zap: str | None, task: Aliens) -> str:
    """Words as the log has them: masked ones hidden, and the zapped alien's word as ZAP."""
    names = task.rules.names
    masked = task.rules.masked
    if len(words) != len(names):
        raise InputError(f"has {len(words)} words for {len(names)} aliens")
    spoken = ["_".join(word.casefold().split()) for word in words]
    if any(word == TOKENS[HIDDEN] and not hide for word, hide in zip(spoken, masked, strict=True)):
        raise InputError("a word is missing, and its alien is not masked")
    zapped_words = {"zap", spoken[names.index(zap)]} if zap else set()
    logged = []
    for word, hide in zip(spoken, masked, strict=True):
        if hide:
            logged.append(TOKENS[HIDDEN])
        elif word in zapped_words:
            logged.append(TOKENS[ZAPPED])
        else:
            logged.append(word)
    return " ".join(logged)
