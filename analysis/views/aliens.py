"""The report of the aliens."""

from collections.abc import Sequence

import polars as pl

from ...environments.aliens import Aliens
from ...scenarios.log import Sample
from ..plots.learning import accuracy_by_trial
from ..summaries import across, pooled
from .causal import CausalView

EVERYONE = "all together"


class AliensView(CausalView):
    task = Aliens

    def floor(self, sample: Sample) -> float:
        return 1 / len(_aliens(sample).structures)

    def intervention(self) -> pl.Expr:
        return pl.when(pl.col("zap") != "").then("zap " + pl.col("zap"))

    def names(self, sample: Sample, problem: str) -> Sequence[str]:
        return _aliens(sample).rules.names

    def asserted(self, sample: Sample, question: str) -> str:
        return _aliens(sample).edges[question]

    def remark(self) -> str:
        if self.run.swept:
            return ""
        together = self.table.select((pl.col("accuracy") * pl.col("n")).sum() / pl.sum("n")).item()
        return f" All together it was {together:.1%}."

    def curves(self) -> pl.DataFrame:
        """Each group, and the population that they make up."""
        cell = [sample for sample in self.run.samples if sample.cell == self.shown[0].cell]
        groups = across(cell, accuracy_by_trial)
        shown = groups.filter(pl.col("group").is_in([sample.group for sample in self.shown]))
        if len(cell) == 1 or EVERYONE in groups["group"]:
            return shown
        together = pooled(groups, ["role", "trial"], "accuracy").with_columns(
            group=pl.lit(EVERYONE)
        )
        return pl.concat([shown, together], how="diagonal")


def _aliens(sample: Sample) -> Aliens:
    assert isinstance(sample.task, Aliens)
    return sample.task
