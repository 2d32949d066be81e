"""People's data from the lights game."""

import re
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from ....environments import Bools, InputError, Ints
from ....environments.abilities import ANNOUNCED
from ....environments.graphs.notation import adjacency, as_text, find, parse
from ....environments.lights import Lights, LightsRules, LightsTrial
from ...data.coded import Coded, coded, combined, constant
from ...data.importer import Importer, Reading, judgement_rows, known_name
from ...data.names import NOTHING, split_cells
from ...data.yoking import check_constant_in_episode
from ...report.wording import counted
from .settings import counts_seen, lights_of

CHUNK = 100_000  # Rows that are checked at once.


class LightsImporter(Importer):
    columns = {
        "push": "The lights pushed, by name",
        "cover": "The lights covered, by name",
        "intervention": "In place of `push` and `cover`: a character for each light, which is + if "
        "it was pushed, - if it was covered, and . if neither",
        "lit": "The lights that came on, by name",
        "outcome": "In place of `lit`: a digit for each light, which is 1 if it was on and else 0",
        "judgement": "The graph reported after the trial; 'none' for no edges, empty if skipped",
        "announced": "The edge that the leader said it was testing, as in A>B",
        "structure": "The true graph, unless task.structures gives it for each problem",
        "hypotheses": "A list of columns, each with one of the problem's candidate graphs",
        "lights": "How many lights the problem has, if that varies",
        "reliability": "The sensors' reliability, unless task.reliability gives it",
        "background": "The background rate, if it varies",
    }
    lists = ("hypotheses",)

    def read(self) -> Reading:
        rows = self.rows
        self.lights = lights_of(rows)
        self.has_outcomes = "lit" in rows or "outcome" in rows
        declared = self._declared()
        self.sizes = declared.array(lambda keys: keys.get("lights", len(self.lights)), np.int8)
        if "lights" in rows:
            self.sizes = rows.required("lights", 2, len(self.lights), whole=True).astype(np.int8)
        structure = self._structures(declared)
        truth = self._matrices(structure, "structure")
        push, cover, lit = self._trials()
        task = self._task(self._problems(declared, structure), push, cover)
        unstated = self.unstated("pushes", "covers", "hypotheses", *LightsRules.rates)
        usual_reliability = np.nan if "reliability" in unstated else task.reliability
        rates = {
            "reliability": self._rate("reliability", usual_reliability),
            "background": self._rate("background", task.background),
        }
        if self.has_outcomes:
            self._check_outcomes(task, structure, truth, (push, cover, lit), list(rates.values()))
        reports = rows.parsed("judgement", self._graph)
        reported = self._matrices(reports, "judgement")
        answered = reports.array(lambda report: report is not None)
        self._note_reports_outside_hypotheses(task, reported, answered)

        problems = {"structure": structure.series(lambda text: text)}
        for name, rate in rates.items():
            problems[name] = pl.Series(rate.array(float, float), nan_to_null=True)
        return Reading(
            task,
            pl.DataFrame(problems)[self.first],
            self._events(push, cover, lit),
            answered,
            partial(self._judgements, reported, truth),
            move_columns=["push", "cover"],
            unstated=unstated,
        )

    def _events(self, push: Coded[Any], cover: Coded[Any], lit: Coded[Any]) -> pl.DataFrame:
        """The task's columns of the log's events, with a row for each row of the data."""
        rows = self.rows
        columns = {
            name: lights.series(lambda members: " ".join(compress(self.lights, members)))
            for name, lights in [("push", push), ("cover", cover), ("lit", lit)]
        }
        if ANNOUNCED in rows:
            columns[ANNOUNCED] = rows.parsed(ANNOUNCED, self._edge).series(lambda edge: edge)
        if not self.has_outcomes:
            del columns["lit"]
            rows.notes.append(
                "no outcomes, so a model that is fitted learns nothing from these trials"
            )
        return pl.DataFrame(columns)

    def _judgements(self, reported: Coded[Bools], truth: Coded[Bools], at: Ints) -> pl.DataFrame:
        """A judgement of each possible edge, for the rows of the data that `at` gives."""
        tables = []
        for size in range(2, len(self.lights) + 1):
            rows = at[self.sizes[at] == size]
            causes, effects = np.nonzero(~np.eye(size, dtype=bool))
            response = np.array(reported.values)[:, causes, effects].take(reported.codes[rows], 0)
            is_edge = np.array(truth.values)[:, causes, effects].take(truth.codes[rows], 0)
            questions = [
                f"{self.lights[cause]}>{self.lights[effect]}"
                for cause, effect in zip(causes, effects, strict=True)
            ]
            correct = response == is_edge
            tables.append(
                judgement_rows(rows, questions, response=response, correct=correct, truth=is_edge)
            )
        return pl.concat(tables)

    def _task(self, problems: dict[str, Any], push: Coded[Any], cover: Coded[Any]) -> Lights:
        """The map's task. Unless it says which moves were open, they are like those made."""
        rows = self.rows
        lengths = self.episodes.table["rows"].to_numpy()
        seen = {
            "lights": len(self.lights),
            "pushes": counts_seen(push),
            "covers": counts_seen(cover),
        }
        task: Lights = self.settings(
            **{key: value for key, value in seen.items() if key not in rows.map.task},
            structures=problems,
            trials=int(lengths.min()),
            max_trials=int(lengths.max()),
            **({"announce": True} if ANNOUNCED in rows else {}),
        )
        allowed = push.array(lambda lights: lights.sum() in task.rules.pushes)
        allowed &= cover.array(lambda lights: lights.sum() in task.rules.covers)
        message = "is not a move that task.pushes and task.covers allow"
        rows.refuse(~allowed, self.needs("push", "intervention"), message)
        return task

    def _declared(self) -> Coded[dict[str, Any]]:
        """What the map's task.structures says of each row's problem."""
        given = self.rows.map.task.get("structures")
        if not isinstance(given, dict):
            return constant({}, len(self.rows))

        def keys(problem: str) -> dict[str, Any]:
            structure = given[known_name(self.given[problem], list(given), "problem")]
            return structure if isinstance(structure, dict) else {"edges": structure}

        return self.rows.read_each(self.problem, "problem", keys)

    def _structures(self, declared: Coded[dict[str, Any]]) -> Coded[str | None]:
        """Each row's true graph. Data that hold nothing but choices need none."""
        if "structure" in self.rows:
            texts: Coded[Any] = self.rows.read_each(
                self.rows.text("structure"), "structure", self._graph
            ).merged()
            check_constant_in_episode(self.rows, self.episodes, texts.codes, "structure")
            return texts
        if all("edges" in keys for keys in declared.values):
            return self.rows.read_each(
                declared, "problem", lambda keys: self._graph(str(as_text(keys["edges"])))
            )
        if self.has_outcomes or "judgement" in self.rows:
            raise InputError("the map should give the true graphs: task.structures, or a column")
        return constant(None, len(self.rows))

    def _problems(
        self, declared: Coded[dict[str, Any]], structure: Coded[str | None]
    ) -> dict[str, Any]:
        """The task's `structures`. A problem has the same lights and candidates for everyone."""
        problem = self.problem
        first_rows = np.unique(problem.codes, return_index=True)[1]
        differs = self.sizes != self.sizes[first_rows][problem.codes]
        self.rows.refuse(differs, "lights", "differs from this problem's elsewhere")
        candidates: Coded[Any] = declared.map(lambda keys: keys.get("hypotheses"))
        if "hypotheses" in self.rows:
            candidates = self._candidate_graphs()
            differs = candidates.codes != candidates.codes[first_rows][problem.codes]
            message = "these candidates differ from this problem's elsewhere"
            self.rows.refuse(differs, "hypotheses", message)
        problems: dict[str, dict[str, Any]] = {}
        for code, (name, row) in enumerate(zip(problem.values, first_rows, strict=True)):
            episode_starts = self.first[problem.codes[self.first] == code]
            texts = {structure[start] for start in episode_starts}
            edges = texts.pop() if len(texts) == 1 and None not in texts else "random"
            problems[name] = {"edges": edges, "lights": int(self.sizes[row])}
            listed = candidates[row]
            if listed:
                problems[name]["hypotheses"] = list(listed) if isinstance(listed, tuple) else listed
        return problems

    def _candidate_graphs(self) -> Coded[tuple[str, ...]]:
        """The graphs in each row's columns of hypotheses, sorted."""
        columns = self.rows.several("hypotheses") or ["hypotheses"]
        graphs = combined(*(self.rows.parsed(column, self._graph) for column in columns))
        return graphs.map(
            lambda texts: tuple(sorted(text for text in texts if text is not None))
        ).merged()

    def _graph(self, text: str) -> str:
        """A graph as the data write it, in the standard notation."""
        text = "" if text.casefold() == NOTHING else re.sub(r"""[][()"']""", " ", text)
        return str(as_text(parse(text, self.lights, "light")))

    def _edge(self, text: str) -> str | None:
        edges = self._graph(text).split()
        if len(edges) > 1:
            raise InputError(f"should be one edge, not {text!r}")
        return edges[0] if edges else None

    def _matrices(self, texts: Coded[str | None], column: str) -> Coded[Bools]:
        graphs = texts.map(lambda text: adjacency(text or "", self.lights, "light"))
        self._refuse_absent_lights(graphs.map(lambda graph: (graph | graph.T).any(0)), column)
        return graphs

    def _rate(self, name: str, usual: object) -> Coded[float]:
        if name in self.rows:
            rate = coded(pl.Series(self.rows.required(name, 0, 1)))
            check_constant_in_episode(self.rows, self.episodes, rate.codes, name)
            return rate
        if not isinstance(usual, int | float):
            raise InputError(f"the map's task.{name} should be a number, or else name its column")
        return constant(float(usual), len(self.rows))

    def _trials(self) -> tuple[Coded[Any], Coded[Any], Coded[Any]]:
        """The lights that were pushed, covered and lit on each row."""
        if self.needs("push", "intervention") == "push":
            push = self._members("push")
            cover = self._members("cover")
            both = np.asarray((push.array(tuple) & cover.array(tuple)).any(1))
            self.rows.refuse(both, "cover", "a pushed light cannot be covered")
        else:
            marks = self._marks("intervention", "+-.")
            push = marks.map(lambda mark: mark == "+")
            cover = marks.map(lambda mark: mark == "-")
        if self.has_outcomes and self.needs("lit", "outcome") == "outcome":
            return push, cover, self._marks("outcome", "10").map(lambda mark: mark == "1")
        return push, cover, self._members("lit")

    def _members(self, column: str) -> Coded[Any]:
        """For each row, whether each light is among those that a column names."""

        def members(names: tuple[str, ...]) -> Bools:
            lights = [find(name, self.lights, "light") for text in names for name in text.split()]
            return np.isin(np.arange(len(self.lights)), lights)

        lights = self.rows.read_each(self.names_in(column, split_cells), column, members)
        self._refuse_absent_lights(lights, column)
        return lights

    def _marks(self, column: str, marks: str) -> Coded[Any]:
        """Which mark each light has. Lights that a problem lacks have the last."""
        texts = self.rows.text(column).map(lambda text: "".join(text.split()))
        well_formed = texts.array(lambda text: set(text) <= set(marks))
        well_formed &= texts.array(len, int) == self.sizes
        hint = "; a spreadsheet may have dropped its leading zeros" if column == "outcome" else ""
        self.rows.refuse(~well_formed, column, f"should be one of {marks!r} for each light{hint}")
        return texts.map(lambda text: np.array(list(text.ljust(len(self.lights), marks[-1]))))

    def _refuse_absent_lights(self, used: Coded[Any], column: str) -> None:
        needed = used.array(lambda members: np.flatnonzero(members).max(initial=-1) + 1, np.int8)
        self.rows.refuse(needed > self.sizes, column, "names a light that the problem lacks")

    def _check_outcomes(
        self,
        task: Lights,
        structure: Coded[str | None],
        truth: Coded[Bools],
        lights: tuple[Coded[Any], ...],
        rates: list[Coded[float]],
    ) -> None:
        """Refuse any trial that the apparatus could not have produced."""
        rows = self.rows
        column = self.needs("lit", "outcome")
        trial = LightsTrial(*(sets.array(tuple) for sets in lights))
        rows.refuse((trial.push & ~trial.lit).any(1), column, "a pushed light must be on")
        rows.refuse((trial.cover & trial.lit).any(1), column, "a covered light must be off")
        # A sensor with a reliability of its own may have failed, whatever the common one is.
        may_fail = structure.array(lambda text: ":" in str(text)) | rates[0].array(np.isnan)
        possible = np.empty(len(rows), bool)
        for start in range(0, len(rows), CHUNK):
            chunk = slice(start, start + CHUNK)
            graphs = np.array(truth.values).take(truth.codes[chunk], 0)
            reliability, background = (np.take(rate.values, rate.codes[chunk]) for rate in rates)
            # Lights that a problem lacks count as covered.
            absent = np.arange(len(self.lights)) >= self.sizes[chunk, None]
            shown = LightsTrial(trial.push[chunk], trial.cover[chunk] | absent, trial.lit[chunk])
            assumed_rates = [np.where(may_fail[chunk], 0.5, reliability), background]
            possible[chunk] = task.rules.likelihood(graphs, shown, assumed_rates) > 0
        message = "the true graph cannot produce this outcome"
        if self.unstated("background"):
            message += "; if lights could come on by themselves, give task.background"
        rows.refuse(~possible, column, message)

    def _note_reports_outside_hypotheses(
        self, task: Lights, reported: Coded[Bools], answered: Bools
    ) -> None:
        """Note how many reported graphs are not among their problem's hypotheses."""
        graphs = np.array(reported.values)
        count = 0
        for code, problem in enumerate(self.problem.values):
            rules = task.rules_of(problem)
            size = len(rules.names)
            allowed = rules.hypotheses.allows(graphs[:, :size, :size])
            reports = reported.codes[answered & (self.problem.codes == code)]
            count += (~allowed[reports]).sum()
        if count:
            self.rows.notes.append(f"{counted(count, 'reported graph')} outside the hypotheses")
