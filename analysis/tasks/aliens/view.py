"""The report of the aliens."""

from collections.abc import Sequence

import polars as pl

from ....environments.aliens import Aliens
from ....scenarios.storage.run import ConditionLog
from ...measures.learning import accuracy_by_trial
from ...measures.summaries import across, pooled
from ...report.wording import counted, listed
from ..graphs.view import CausalView

EVERYONE = "all together"


class AliensView(CausalView):
    def task_in_words(self) -> str:
        task = _aliens(self.run.conditions[0])
        structures = [f"{name}: {edges}" for name, edges in task.edges.items()]
        zaps = f" and then zapped one on {counted(task.zaps, 'trial')}" if task.zaps else ""
        return (
            f"In each of {counted(len(task.problems), 'block')}, subjects watched "
            f"{len(task.rules.names)} telepathic aliens for {counted(task.trials, 'trial')}{zaps}. "
            f"They chose among {len(structures)} structures ({listed(structures, 12)}). A link "
            f"worked with probability {task.transmission:g}, among {task.vocabulary} words."
        )

    def intervention(self) -> pl.Expr:
        return pl.when(pl.col("zap") != "").then("zap " + pl.col("zap"))

    def names(self, condition: ConditionLog, problem: str) -> Sequence[str]:
        return _aliens(condition).rules.names

    def asserted(self, condition: ConditionLog, question: str) -> str:
        return _aliens(condition).edges[question]

    def remark(self) -> str:
        if self.run.swept:
            return ""
        together = self.table.select((pl.col("accuracy") * pl.col("n")).sum() / pl.sum("n")).item()
        return f" All together it was {together:.1%}."

    def curves(self) -> pl.DataFrame:
        """Each group, and the population that they make up."""
        cell = self.last_cell
        groups = across(cell, accuracy_by_trial)
        shown = groups.filter(pl.col("group").is_in([condition.group for condition in self.shown]))
        if len(cell) == 1 or EVERYONE in groups["group"]:
            return shown
        together = pooled(groups, ["role", "trial"], "accuracy").with_columns(
            group=pl.lit(EVERYONE)
        )
        return pl.concat([shown, together], how="diagonal")


def _aliens(condition: ConditionLog) -> Aliens:
    assert isinstance(condition.task, Aliens)
    return condition.task
