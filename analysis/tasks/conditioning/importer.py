"""People's data from a conditioning or predictive-learning experiment."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from ....environments import Bools, Floats, InputError, Ints
from ....environments.conditioning import Conditioning
from ....environments.conditioning.notation import MAX_VALUE
from ....environments.conditioning.rules import DELIVERY
from ....environments.conditioning.stimuli import US, bracketed, logged, spell
from ....environments.support.names import join_names
from ...data.coded import Coded, coded, combined
from ...data.importer import Importer, Reading, long, named
from ...data.names import NOTHING, Names, split_cells
from ...data.values import matches
from .cues import read_cues

PROBE = "probe"


class ConditioningImporter(Importer):
    columns = {
        "cues": "The names of the cues shown. If each cue has its own column, with an intensity "
        "from 0 to 1, list those columns. If several columns each hold one cue's name, write "
        "{ names = [...] }, and give a `prefix` to any whose numbers stand for other cues",
        "outcome": "The outcome's name, 'none', or 'probe' for a trial with no feedback",
        "reward": "The size of the outcome, if it varies. With it, `outcome` may be left out",
        "judgement": "The rating given, or the outcome named, before the feedback",
    }
    lists = ("cues",)

    def read(self) -> Reading:
        rows = self.rows
        # The designs are not known yet, so nothing that names their cues can be checked.
        about_cues: dict[str, Any] = {
            key: {} for key in ("effects", "similarity", "places", "durations")
        }
        declared: Conditioning = self.settings(
            designs={"any": ["(any cue)"]}, configural_cues=False, **about_cues
        )
        outcomes = list(declared.parsed["any"].outcomes)
        sizes = self._sizes(declared)
        cues, ending = read_cues(self, outcomes), self._endings(outcomes, sizes)
        teaches = ending.array(lambda names: names is not None)
        phase = self._phases()
        kind = combined(self.problem, cues, ending, coded(pl.Series(phase)))
        found: dict[str, Any] = {"designs": self._designs(kind, phase)}
        if sizes is not None:
            came = ending.array(bool)
            rows.refuse(came & np.isnan(sizes), "reward", "has no value, but the outcome came")
            rows.refuse(~came & (abs(sizes) > 0), "reward", "is not 0, but no outcome came")
            if came.any() and not declared.outcomes:
                found["outcomes"] = {US: float(max(sizes[came], key=abs))}
        task: Conditioning = self.settings(**found)

        def describe(own: Any) -> tuple[str, str, list[str], float, str | None]:
            problem, shown, names, number = own
            rules, names = task.rules[problem], names or ()
            compound, questions = (
                rules.compounds[rules.compound(shown)],
                rules.questions_about(shown),
            )
            reward = np.nan if task.separate else rules.rewards[rules.ending(names)][0]
            delivery = task.parsed[problem].delivery(shown, names, number)
            reward = reward if delivery.size is None else delivery.size
            return logged(compound), join_names(names), questions, reward, delivery.text()

        described = rows.read_each(kind, "cues", describe)
        rewards = (
            described.array(lambda own: own[3], float) if sizes is None else np.nan_to_num(sizes)
        )
        events = {
            "phase": phase,
            "cues": described.series(lambda own: own[0]),
            "outcome": described.series(lambda own: own[1]),
            "reward": pl.Series(rewards, nan_to_null=True),
        }
        if DELIVERY in task.extra_columns.get("events", ()):
            events[DELIVERY] = described.series(lambda own: own[4])
        response = self._responses(task, outcomes)
        questions = pl.Series([own[2] for own in described.values])

        def judgements(at: Ints) -> pl.DataFrame:
            given = (
                np.equal.outer(response[at], range(len(outcomes)))
                if task.separate
                else response[at, None]
            )
            asked = questions.gather(described.codes[at]).explode().drop_nulls()
            return long(at, [""] * given.shape[1], response=given).with_columns(question=asked)

        structure = self.problem.series(lambda name: " ".join(task.parsed[name].edges))
        return Reading(
            task,
            pl.DataFrame({"structure": structure.gather(self.first)}),
            pl.DataFrame(events),
            ~np.isnan(response),
            judgements,
            teaches,
            asks_first=True,
            paused=self._paused(task, teaches),
        )

    def _sizes(self, task: Conditioning) -> Floats | None:
        if "reward" not in self.rows:
            return None
        if task.separate:
            raise InputError(
                "the map's columns.reward: outcomes that are predicted separately have no sizes"
            )
        self.rows.numbers("reward", -MAX_VALUE, MAX_VALUE)
        return self.rows.measured("reward")

    def _endings(self, outcomes: list[str], sizes: Floats | None) -> Coded[Names | None]:
        """Each row's outcomes, or None for a probe."""
        if sizes is not None and "outcome" not in self.rows:
            came = self.rows.required("reward") != 0
            return coded(pl.Series(came)).map(lambda own: (US,) if own else ())
        known = [*outcomes, NOTHING, PROBE]

        def read(text: str) -> Names | None:
            whole = matches(known, [text])
            names = [text] if whole else split_cells([text])[0]
            found = sorted(named(name, known, "outcome") for name in names)
            return (
                None
                if found == [PROBE] and PROBE not in outcomes
                else tuple(name for name in found if name != NOTHING or name in outcomes)
            )

        return self.rows.read_each(self.rows.text(self.needs("outcome")), "outcome", read).merged()

    def _phases(self) -> Ints:
        """Each row's phase, counted from 1 in the order in which its participant met them."""
        begins = np.diff(self.episodes.phase.codes, prepend=-1) != 0
        begins[self.first] = True
        return self.episodes.count(begins)

    def _designs(self, kind: Coded[Any], phase: Ints) -> dict[str, Any]:
        """The map's, or else each phase's kinds of trial, as often as they came on average."""
        if isinstance(given := self.rows.map.task.get("designs"), dict):
            lacking = self.problem.array(lambda name: self.given[name] not in given)
            self.rows.refuse(lacking, "problem", "is not one of the map's task.designs")
            return {name: given[self.given[name]] for name in self.problem.values}
        last = np.maximum.reduceat(phase, self.first)
        problems = self.problem.codes[self.first]
        phases: dict[str, dict[int, list[str]]] = {
            name: defaultdict(list) for name in self.problem.values
        }
        counts = {}
        for (problem, cues, ending, number), count in zip(
            kind.values, np.bincount(kind.codes), strict=True
        ):
            after = ">" + "".join(map(bracketed, ending)) if ending else "-"
            counts[
                problem, number, f"#{spell(cues)}" if ending is None else spell(cues) + after
            ] = count
        for (problem, number, text), count in sorted(counts.items()):
            people = ((problems == self.problem.values.index(problem)) & (last >= number)).sum()
            phases[problem][number].append(f"{max(1, round(count / people))}{text}")
        return {
            name: ["!" + "/".join(kinds) for kinds in own.values()] for name, own in phases.items()
        }

    def _responses(self, task: Conditioning, outcomes: list[str]) -> Floats:
        """Each row's rating, or the number of the outcome that it names; NaN if it has none."""
        if task.separate or "judgement" not in self.rows:
            chosen = self.rows.parsed(
                "judgement", lambda t: outcomes.index(named(t, outcomes, "outcome"))
            )
            return chosen.array(lambda own: np.nan if own is None else own, np.float32)
        worth = task.outcomes.values() if isinstance(task.outcomes, dict) else ()
        return self.rows.ratings("judgement", 2 * max([1, *map(abs, worth)]))

    def _paused(self, task: Conditioning, teaches: Bools) -> Floats | None:
        """A row is after a pause once the trials before it are over, and any probes before it."""
        if not any(phase.pause for design in task.parsed.values() for phase in design.phases):
            return None
        seen, probed = self.episodes.count(teaches) - teaches, self.episodes.count(~teaches)
        paused = np.zeros(len(teaches))
        for problem, design in task.parsed.items():
            probes = 0
            for phase, end in zip(design.phases, design.ends, strict=True):
                probes += sum(kind.count for b in phase.blocks for kind in b.types if kind.probe)
                if phase.pause:
                    after = (seen > end) | (seen == end) & (teaches | (probed > probes))
                    paused += phase.pause * (after & self.problem.array(problem.__eq__))
        return paused
