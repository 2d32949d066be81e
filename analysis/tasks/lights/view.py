"""The report of the lights game."""

from collections.abc import Iterator, Sequence

import polars as pl

from ....scenarios.storage.run import ConditionLog
from ...report.view import Section
from ..graphs.view import CausalView
from .blocking import blocking, rules_in
from .figures import FEWEST_IN_A_BIN, blocking_figure
from .methods import lights_in_words


class LightsView(CausalView):
    def task_in_words(self) -> str:
        return lights_in_words(self.run.conditions)

    def intervention(self) -> pl.Expr:
        def part(verb: str) -> pl.Expr:
            return pl.when(pl.col(verb) != "").then(f"{verb} " + pl.col(verb))

        move = pl.concat_str(part("push"), part("cover"), separator=" ", ignore_nulls=True)
        return move.replace("", "watch")

    def names(self, condition: ConditionLog, problem: str) -> Sequence[str]:
        return rules_in(condition, problem).names

    def asserted(self, condition: ConditionLog, question: str) -> str:
        return question

    def sections(self) -> Iterator[Section]:
        yield from super().sections()
        yield from self._blocking()

    def _blocking(self) -> Iterator[Section]:
        covering = [condition for condition in self.shown if max(rules_in(condition).covers)]
        if not covering:
            return
        if self.run.log_level == "judgements":
            yield from self.needs("events", "blocking", "Covers that block a path")
            return
        tables = {condition.group: blocking(condition) for condition in covering}
        tables = {group: table for group, table in tables.items() if table["share"].sum()}
        if not tables:
            return
        text = (
            "A cover blocks a path if, in the true graph, it lies between the pushed light and "
            "another. Each point is the subjects who made about that share of such moves, with a "
            "95% interval, and r is the correlation over subjects. It does not show that blocking "
            "helps or hurts, because a subject's moves depend on what it has already seen."
            f" Where some point has {FEWEST_IN_A_BIN} subjects, those with fewer are not drawn."
        )
        if len(tables) < len(self.shown):
            text += " A group that never blocked a path has no panel."
        figure = blocking_figure(tables)
        yield Section("blocking", "Covers that block a path", text + self.shown_note, figure)
