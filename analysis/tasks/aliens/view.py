"""The report of the aliens."""

from collections.abc import Sequence

import polars as pl

from ....environments.aliens import Aliens
from ....scenarios.storage.run import ConditionLog
from ...measures.learning import accuracy_by_trial
from ...measures.summaries import for_each_condition, pooled_means
from ...report.facts import Span, problems_in_words, span_in_problems, trials_in
from ...report.wording import listed
from ..graphs.view import CausalView

EVERYONE = "all together"
UNSTATED_LINKS = "The chance that a link worked was not stated."
UNSTATED_WORDS = "The number of words was not stated."


class AliensView(CausalView):
    redundant_measures = ("exact",)

    def task_in_words(self) -> str:
        conditions = self.run.conditions
        tasks = [_task_of(condition) for condition in conditions]
        edges = {name: graph for task in tasks for name, graph in task.edges.items()}
        structures = [f"{name}: {graph or 'no edges'}" for name, graph in edges.items()]
        aliens = Span.over(len(task.rules.names) for task in tasks)
        trials = Span.over(task.trials for task in tasks)
        zaps = Span.over(task.zaps for task in tasks)
        if self.run.has_people and not zaps.high:
            trials = trials_in(conditions)
        zapped = f", and then one was zapped on each of {zaps.of('trial')}" if zaps.high else ""
        blocks = problems_in_words(conditions, noun="block")
        masked = list(dict.fromkeys(name for task in tasks for name in task.masked))
        hidden = f" The words of {listed(masked, 8)} were hidden." if masked else ""
        return (
            f"Each subject met {blocks}. In a block they watched "
            f"{aliens} telepathic aliens for {trials.of('trial')}{zapped}.{hidden} They chose "
            f"among {Span.over(len(task.edges) for task in tasks)} structures "
            f"({listed(structures, 12)}). {self._rates_in_words()}"
        )

    def _rates_in_words(self) -> str:
        chance = span_in_problems(self.run.conditions, "transmission")
        words = span_in_problems(self.run.conditions, "vocabulary")
        links = f"A link worked with probability {chance}." if chance else UNSTATED_LINKS
        return f"{links} " + (f"There were {words} words." if words else UNSTATED_WORDS)

    def intervention(self) -> pl.Expr:
        return pl.when(pl.col("zap") != "").then("zap " + pl.col("zap"))

    def names(self, condition: ConditionLog, problem: str) -> Sequence[str]:
        return _task_of(condition).rules.names

    def asserted(self, condition: ConditionLog, question: str) -> str:
        return _task_of(condition).edges[question]

    def remark(self) -> str:
        if self.run.swept:
            return ""
        together = self.table.select((pl.col("accuracy") * pl.col("n")).sum() / pl.sum("n")).item()
        return f" All together it was {together:.1%}."

    def curves(self) -> pl.DataFrame:
        """Each group, and the population that they make up."""
        cell = self.last_cell
        groups = for_each_condition(cell, accuracy_by_trial)
        shown = groups.filter(pl.col("group").is_in([condition.group for condition in self.shown]))
        if len(cell) == 1 or EVERYONE in groups["group"]:
            return shown
        together = pooled_means(groups, ["role", "trial"], "accuracy").with_columns(
            group=pl.lit(EVERYONE)
        )
        return pl.concat([shown, together], how="diagonal")


def _task_of(condition: ConditionLog) -> Aliens:
    assert isinstance(condition.task, Aliens)
    return condition.task
