"""People's data from the aliens."""

from typing import Any

import numpy as np
import polars as pl

from ....environments import Bools, InputError, Ints
from ....environments.aliens import Aliens
from ....environments.aliens.rules import HIDDEN, TOKENS, ZAPPED
from ...data.coded import Coded, combined
from ...data.importer import Importer, Reading, long, named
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
        message = f"should be one of {', '.join(structures)}, or have a code"
        rows.refuse(
            self.problem.array(lambda name: self.given[name] not in structures), "problem", message
        )
        names = declared.rules.names
        zap = rows.parsed(
            "zap", lambda t: None if t.casefold() == NOTHING else named(t, names, "alien")
        )
        number = self.episodes.count(np.ones(len(rows), bool))
        task: Aliens = self.settings(
            blocks=[self.given[name] for name in sorted(self.problem.values, key=len)],
            **self._lengths(number, zap.array(bool)),
        )
        rules = task.rules
        too_long = number > task.trials + task.zaps
        rows.refuse(too_long, "trial", "this block is longer than task.trials and task.zaps allow")
        rows.refuse(zap.array(bool) & (task.zaps == 0), "zap", "task.zaps is 0")
        words = rows.read_each(
            combined(self._words(), zap), "words", lambda both: _logged(both[0], both[1], task)
        )
        events = pl.DataFrame({"zap": zap.series(lambda z: z or ""), "words": words.series(str)})
        truth = self.problem.array(lambda name: structures.index(self.given[name]), np.int32)
        unstated = self.unstated(*rules.rates)
        # Whatever can happen at all can happen at the default rates, so they serve for this check.
        rates = [task.transmission, task.vocabulary]
        possible = np.empty(len(rows), bool)
        for start in range(0, len(rows), CHUNK):
            some = slice(start, start + CHUNK)
            _, trials = rules.read(events[some].cast(pl.String))
            possible[some] = (
                rules.likelihood(rules.hypotheses.graphs[truth[some]], trials, rates) > 0
            )
        rows.refuse(~possible, "words", "the true structure cannot produce these words")

        guesses = rows.parsed(
            "judgement", lambda t: structures.index(named(t, structures, "structure"))
        )
        guess = guesses.array(lambda own: -1 if own is None else own, np.int32)

        def judgements(at: Ints) -> pl.DataFrame:
            response, right = (
                np.equal.outer(own[at], range(len(structures))) for own in (guess, truth)
            )
            correct = task.response.score(response, right)
            return long(at, structures, response=response, correct=correct, truth=right)

        edges = pl.Series([task.edges[name] for name in structures]).gather(truth[self.first])
        problems = pl.DataFrame({"structure": edges}).with_columns(
            pl.lit(None if name in unstated else rate, pl.Float64).alias(name)
            for name, rate in zip(rules.rates, rates, strict=True)
        )
        return Reading(
            task, problems, events, guess >= 0, judgements, move_columns=["zap"], unstated=unstated
        )

    def _lengths(self, number: Ints, zapped: Bools) -> dict[str, int]:
        """The trials of watching and of zapping that the data show, where the map gives none."""
        stated = self.rows.map.task
        longest = int(number.max())
        before_any_zap = int(number[zapped].min(initial=longest + 1)) - 1
        watching = stated.get("trials", max(before_any_zap, longest - stated.get("zaps", longest)))
        seen = {"trials": watching, "zaps": max(longest - watching, 0) if zapped.any() else 0}
        return {key: count for key, count in seen.items() if key not in stated}

    def _words(self) -> Coded[Any]:
        if several := self.rows.several(self.needs("words")):
            each = (self.rows.optional(name).map(lambda w: w or TOKENS[HIDDEN]) for name in several)
            return combined(*each)
        return self.names_in("words", split_cells)


def _logged(words: Names, zap: str | None, task: Aliens) -> str:
    """Words as the log has them: masked ones hidden, and the zapped alien's word as ZAP."""
    names, masked = task.rules.names, task.rules.masked
    if len(words) != len(names):
        raise InputError(f"has {len(words)} words for {len(names)} aliens")
    spoken = ["_".join(word.casefold().split()) for word in words]
    if any(word == TOKENS[HIDDEN] and not hide for word, hide in zip(spoken, masked, strict=True)):
        raise InputError("a word is missing, and its alien is not masked")
    zapped = {"zap", spoken[names.index(zap)]} if zap else set()
    shown = (TOKENS[ZAPPED] if word in zapped else word for word in spoken)
    return " ".join(TOKENS[HIDDEN] if hide else w for w, hide in zip(shown, masked, strict=True))
