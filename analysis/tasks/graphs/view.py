"""The report of any task with a hidden graph."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ....environments import InputError
from ....environments.graphs.notation import parse
from ....scenarios.storage.run import ConditionLog
from ...measures.summaries import means, totals
from ...report.plots.moves import kinds_of_move
from ...report.plots.style import Plot
from ...report.scored import ScoredView
from ...report.view import Section
from ...report.wording import sentence
from . import figures
from .audit import check_listable
from .moves import MOST_SETS, SPLIT_HEADING, Moves, kinds_made

MOST_GRAPHS = 6


class CausalView(ScoredView, ABC):
    @abstractmethod
    def names(self, condition: ConditionLog, problem: str) -> Sequence[str]:
        """The nodes."""

    @abstractmethod
    def asserted(self, condition: ConditionLog, question: str) -> str:
        """The edges that someone believes in who says yes to a question."""

    @cached_property
    def audited(self) -> Moves | Section:
        """The ideal learner's audit, or what stands in for it."""
        heading = "How good the moves were"
        if self.run.log_level == "judgements":
            return self.needs("events", "efficiency", heading)
        try:
            for condition in self.shown:
                check_listable(condition)
        except InputError as error:
            return Section("efficiency", heading, sentence(str(error)))
        return Moves(self.shown, self.shown_note)

    def split(self) -> Iterator[Section]:
        if isinstance(self.audited, Moves):
            yield from self.audited.split()
        else:
            yield replace(self.audited, name="split", heading=SPLIT_HEADING)

    def moves(self) -> Iterator[Section]:
        if self.run.offers_choice and self.run.log_level != "judgements":
            shares = {own.group: kinds_made(own, MOST_SETS) for own in self.shown}
            if len({kind for own in shares.values() for kind in own}) > 1:
                text = "The kinds of move that leaders made." + self.shown_note
                yield Section("kinds", "", text, kinds_of_move(shares))
        if isinstance(self.audited, Moves):
            yield from self.audited.sections()
        elif self.run.offers_choice:
            yield self.audited

    def beliefs(self) -> Iterator[Section]:
        heading = "What subjects believed"
        for number, condition in enumerate(self.shown, 1):
            if figure := self._believed(condition):
                text = (
                    f"“{condition.group}”. An arrow's weight is the share of subjects who "
                    "believed in that edge at the end. A dashed arrow is an edge that is not there."
                )
                if len(condition.problem_names) > MOST_GRAPHS:
                    text += f" The first {MOST_GRAPHS} problems."
                yield Section(f"graphs-{number}", heading, text + self.shown_note, figure)
                heading = ""

    def _believed(self, condition: ConditionLog) -> Plot | None:
        """Each structure that all subjects met, beside each role's share for each edge."""
        met = totals(condition, lambda part: part.scan("problems"), ["problem", "structure"])
        fixed = dict(met.unique("problem", keep="none").select("problem", "structure").rows())
        problems = [problem for problem in condition.problem_names if problem in fixed][
            :MOST_GRAPHS
        ]
        if not problems:
            return None
        names, keys = (
            {p: self.names(condition, p) for p in problems},
            ["role", "problem", "question"],
        )
        truths = {p: dict.fromkeys(parse(fixed[p], names[p], "node").edges, 1.0) for p in problems}
        believed: dict[str, dict[str, dict[tuple[str, str], float]]] = {
            role: {problem: defaultdict(float) for problem in problems} for role in condition.roles
        }
        shares = means(condition, ConditionLog.final_judgements, keys, "response").drop_nulls(
            "response"
        )
        for role, problem, question, share in shares.select(*keys, "response").rows():
            if problem in problems:
                for edge in parse(self.asserted(condition, question), names[problem], "node").edges:
                    believed[role][problem][edge] += share
        return figures.beliefs(names, truths, believed)
