"""The report of the lights game."""

from collections.abc import Iterator, Sequence
from typing import cast

import polars as pl

from ....environments.lights import Lights
from ....scenarios.storage.run import ConditionLog
from ...report.view import Section
from ...report.wording import counted, listed
from ..graphs.view import CausalView
from .blocking import blocking, rules_in
from .figures import blocking_figure


class LightsView(CausalView):
    def task_in_words(self) -> str:
        task = cast(Lights, self.run.task)
        sizes = " or ".join(sorted({str(len(task.rules_of(p).names)) for p in task.problems}))
        met = self.run.conditions[0].scan("problems").head(100_000)
        spans = {
            name: " to ".join(dict.fromkeys(f"{end:.3g}" for end in ends))
            for name in ("trials", "reliability", "background")
            for ends in met.select(low=pl.min(name), high=pl.max(name)).collect().rows()
        }
        structures = [
            f"{name}: {edges or 'no edges'}" if isinstance(edges, str) else name
            for name, edges in task.structures.items()
        ]
        possible = {"all": "Any graph", "acyclic": "Any acyclic graph"}.get(str(task.hypotheses))
        varies = self.run.conditions[0].cell or (self.shown[1:] and self.shown[0].people)
        where = " In the first condition, a" if varies else " A"
        return (
            f"Subjects played the lights game with {sizes} lights, on "
            f"{counted(len(structures), 'problem')} ({listed(structures, 12)}). "
            f"{possible or 'Only a listed set of graphs'} was possible.{where} problem had "
            f"{spans['trials']} trials, a sensor worked with probability {spans['reliability']}, "
            f"and a light came on by itself with probability {spans['background']}."
        )

    def intervention(self) -> pl.Expr:
        def part(verb: str) -> pl.Expr:
            return pl.when(pl.col(verb) != "").then(f"{verb} " + pl.col(verb))

        return pl.concat_str(part("push"), part("cover"), separator=" ", ignore_nulls=True).replace(
            "", "watch"
        )

    def names(self, condition: ConditionLog, problem: str) -> Sequence[str]:
        return rules_in(condition, problem).names

    def asserted(self, condition: ConditionLog, question: str) -> str:
        return question

    def sections(self) -> Iterator[Section]:
        yield from super().sections()
        if self.run.log_level == "judgements":
            yield self.needs("events", "blocking", "Covers that block a path")
            return
        tables = {condition.group: blocking(condition) for condition in self.shown}
        text = (
            "A cover blocks a path if, in the true graph, it lies between the pushed light and "
            "another. Each point is the subjects who made about that share of such moves, with a "
            "95% interval, and r is the correlation over subjects. It does not show that blocking "
            "helps or hurts, because a subject's moves depend on what it has already seen."
        )
        figure = blocking_figure(tables)
        yield Section("blocking", "Covers that block a path", text + self.shown_note, figure)
