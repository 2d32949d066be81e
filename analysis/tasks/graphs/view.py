"""The report of any task with a hidden graph."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl

from ....environments import InputError
from ....environments.graphs.notation import parse
from ....scenarios.storage.run import ConditionLog
from ...measures.summaries import count_by_key, means
from ...report.plots.moves import kinds_of_move
from ...report.plots.style import Plot
from ...report.scored import ScoredView
from ...report.view import Section
from ...report.wording import truncation_note
from . import figures
from .audit import check_listable
from .moves import (
    MOST_SETS,
    MOVES_HEADING,
    SCORING,
    SPLIT_HEADING,
    Moves,
    against_chance_in_words,
    shares_of_move_kinds,
)

MOST_GRAPHS = 6
ARROWS = (
    "An arrow's weight is the share of subjects who believed in that edge at the end. A dashed "
    "arrow is an edge that is not there."
)


class CausalView(ScoredView, ABC):
    """Adds the ideal learner's audit, and pictures of the graphs that subjects believed in."""

    @abstractmethod
    def names(self, condition: ConditionLog, problem: str) -> Sequence[str]:
        """The names of a problem's nodes."""

    @abstractmethod
    def asserted(self, condition: ConditionLog, question: str) -> str:
        """The edges that someone believes in who says yes to a question."""

    @cached_property
    def audited(self) -> Moves | None:
        """The ideal learner's audit, if one can be made."""
        if self.run.log_level == "judgements" or self._why_not_audited:
            return None
        return Moves(self.shown, self.shown_note)

    @cached_property
    def _why_not_audited(self) -> str:
        try:
            for condition in self.shown:
                check_listable(condition)
        except InputError as error:
            return f"The moves cannot be scored: {error}."
        return ""

    def _in_place_of_the_audit(self, name: str, heading: str) -> Iterator[Section]:
        if self._why_not_audited:
            yield Section(name, heading, self._why_not_audited)
        else:
            yield from self.needs("events", name, heading)

    def split(self) -> Iterator[Section]:
        # An observer has its leader's data, so with no followers there is nothing to split.
        if not any("follower" in condition.roles for condition in self.shown):
            return
        if self.audited:
            yield from self.audited.split()
        else:
            yield from self._in_place_of_the_audit("split", SPLIT_HEADING)

    def moves(self) -> Iterator[Section]:
        if self.audited:
            yield from self.audited.sections()
        elif self.run.offers_choice:
            yield from self._in_place_of_the_audit("efficiency", MOVES_HEADING)
        if self.run.offers_choice and self.run.log_level != "judgements":
            shares = {
                condition.group: shares_of_move_kinds(condition, MOST_SETS)
                for condition in self.shown
            }
            shares = {group: kinds for group, kinds in shares.items() if kinds}
            if len({kind for kinds in shares.values() for kind in kinds}) > 1:
                text = "The kinds of move that leaders made."
                if any(condition.subjects > MOST_SETS for condition in self.shown):
                    text += f" From the first {MOST_SETS:,} of each group."
                yield Section("kinds", "", text + self.shown_note, kinds_of_move(shares))

    def move_scores(self) -> pl.DataFrame | None:
        table = self.audited.against_chance if self.audited else None
        return None if table is None or table.is_empty() else table

    def moves_headline(self) -> str:
        table = self.move_scores()
        return self._why_not_audited if table is None else against_chance_in_words(table)

    def moves_in_words(self) -> str:
        return "" if self.move_scores() is None else SCORING

    def beliefs(self) -> Iterator[Section]:
        heading = "What subjects believed"
        for number, condition in enumerate(self.shown, 1):
            structures = count_by_key(
                condition, lambda part: part.scan("problems"), ["problem", "structure"]
            )
            fixed_graphs = dict(
                structures.unique("problem", keep="none").select("problem", "structure").rows()
            )
            problems = [problem for problem in condition.problem_names if problem in fixed_graphs]
            if not problems:
                continue
            text = ARROWS if len(self.shown) == 1 else f"“{condition.group}”. {ARROWS}"
            if len(problems) < structures["problem"].n_unique():
                text += " Problems whose true graph differed between subjects are not drawn."
            text += truncation_note(len(problems), MOST_GRAPHS, "problems")
            figure = self._believed(
                condition, {name: fixed_graphs[name] for name in problems[:MOST_GRAPHS]}
            )
            yield Section(f"graphs-{number}", heading, text + self.shown_note, figure)
            heading = ""

    def _believed(self, condition: ConditionLog, problems: Mapping[str, str]) -> Plot:
        """Some problems' true graphs, beside each role's share for each edge."""
        names = {problem: self.names(condition, problem) for problem in problems}
        keys = ["role", "problem", "question"]
        truths = {
            problem: dict.fromkeys(parse(structure, names[problem], "node").edges, 1.0)
            for problem, structure in problems.items()
        }
        believed: dict[str, dict[str, dict[tuple[str, str], float]]] = {
            role: {problem: defaultdict(float) for problem in problems} for role in condition.roles
        }
        shares = means(condition, ConditionLog.final_judgements, keys, "response")
        shares = shares.drop_nulls("response")
        for role, problem, question, share in shares.select(*keys, "response").rows():
            if problem in problems:
                for edge in parse(self.asserted(condition, question), names[problem], "node").edges:
                    believed[role][problem][edge] += share
        return figures.beliefs(names, truths, believed)
