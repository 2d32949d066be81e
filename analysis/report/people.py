"""The report of people's data when there is no accuracy to report."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from ...scenarios.storage.run import ConditionLog
from ..measures.comparison import compare, phase_key, summary_of_values
from ..measures.interventions import choices
from ..measures.summaries import across, means
from .plots.answers import mean_answers
from .plots.interventions import chosen
from .view import MOST_PROBLEMS, Section, View
from .wording import counted

MOST_ROWS = 40
TEXT = "Each participant's mean response, averaged over participants, with its 95% interval."


class PeopleView(View):
    def __init__(self, task_view: View) -> None:
        super().__init__(task_view.run)
        self.task_view = task_view

    @cached_property
    def table(self) -> pl.DataFrame:
        """The questions that the map pools, if it pools any."""
        return across(self.run.conditions, self._pooled) if self._pools else compare(self.run)

    def headline(self) -> str:
        count = sum(condition.subjects for condition in self.run.conditions)
        if self.table.is_empty():
            return f"{count} participants, with no judgements."
        ranked = self.table.sort("value", maintain_order=True)
        varying = [
            k
            for k in ("phase", "problem", "arm", "group")
            if k in ranked and ranked[k].n_unique() > 1
        ]
        low, high = (
            f"{row['value']:.2f} for “{row['question']}”"
            + (f" ({', '.join(f'{key} {row[key]}' for key in varying)})" if varying else "")
            for row in (ranked.row(0, named=True), ranked.row(-1, named=True))
        )
        return f"The mean response of {count} participants ran from {low} to {high}."

    def sections(self) -> Iterator[Section]:
        if len(self.table):
            table = self.with_arms_as_groups(self.table)
            keys = [key for key in ("problem", "phase", "question") if key in table]
            rows = table.select(keys).unique(maintain_order=True)
            drawn = table.join(rows.head(MOST_ROWS), keys, "semi", nulls_equal=True)
            cut = f" Of {len(rows)} questions, the first {MOST_ROWS} are drawn."
            text = TEXT + (cut if len(rows) > MOST_ROWS else "")
            yield Section("answers", "", text, mean_answers(drawn))
        yield Section("table", "The numbers", "", table=self.table)
        if self._pools:
            yield Section("questions", "Every question", "", table=compare(self.run))

    def task_in_words(self) -> str:
        return self.task_view.task_in_words()

    @property
    def _pools(self) -> dict[str, list[str]]:
        return dict(self.run.manifest["scenario"].get("pools", {}))

    def _pooled(self, condition: ConditionLog) -> pl.DataFrame:
        pairs = [(name, question) for name, pool in self._pools.items() for question in pool]
        pools = pl.LazyFrame(pairs, ["pool", "question"], orient="row")

        by = ["problem", *phase_key(condition), "question"]

        def rows(part: ConditionLog) -> pl.LazyFrame:
            answers = pools.join(part.scan("judgements"), "question", maintain_order="left")
            each = answers.with_columns(question="pool").group_by(
                "subject", *by, maintain_order=True
            )
            return each.agg(pl.mean("value"))

        return summary_of_values(means(condition, rows, by, "value"), by)


class ChoicesView(View):
    """For subjects who made moves, and were never asked what they believed."""

    def __init__(self, task_view: View) -> None:
        super().__init__(task_view.run)
        self.task_view = task_view

    @cached_property
    def table(self) -> pl.DataFrame:
        name = self.task_view.intervention()
        return pl.DataFrame() if name is None else choices(self.last_cell, name)

    def task_in_words(self) -> str:
        return self.task_view.task_in_words()

    def headline(self) -> str:
        subjects = self.run.subjects
        if "participant" in subjects:
            who = counted(subjects["participant"].n_unique(), "participant")
        else:
            who = counted(len(subjects), "subject")
        if self.table.is_empty():
            return f"{who}, with no judgements."
        moves = (
            self.table.group_by("intervention").agg(pl.sum("count")).sort("count", "intervention")
        )
        move, times = moves.row(-1)
        return (
            f"The commonest move of {who} was “{move}”, on "
            f"{times / moves['count'].sum():.0%} of the trials that they chose. "
            "They gave no judgements."
        )

    def sections(self) -> Iterator[Section]:
        if len(self.table):
            shown = self.table.filter(pl.col("group").is_in([log.group for log in self.shown]))
            figure = chosen(shown, self.shown[0].problem_names[:MOST_PROBLEMS])
            yield Section(
                "interventions", "", "The commonest interventions." + self.shown_note, figure
            )
            yield Section("table", "The numbers", "A share is a percentage.", table=self.table)
            yield from self.task_view.moves()
