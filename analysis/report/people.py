"""The report of people's data when there is no accuracy to report."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import polars as pl

from ...environments.responses import Rating
from ...scenarios.storage.run import ConditionLog
from ..measures.answers import every_answer, phase_key, problem_names
from ..measures.comparison import compare, mean_by_set, summary_of_values
from ..measures.interventions import choices
from ..measures.summaries import for_each_condition, means
from .plots.answers import mean_answers
from .view import Section, View
from .wording import counted, decimal_places, truncation_note

MOST_ROWS = 40


class PeopleView(View):
    """For people whose answers are neither right nor wrong, so that their means are reported."""

    def __init__(self, task_view: View) -> None:
        super().__init__(task_view.run)
        self.task_view = task_view

    @cached_property
    def table(self) -> pl.DataFrame:
        """The mean answer to each pool of questions if the map has pools, or to each question."""
        return (
            for_each_condition(self.run.conditions, self._pooled)
            if self._pools
            else compare(self.run)
        )

    def headline(self) -> str:
        who = counted(self.run.subjects["participant"].n_unique(), "participant")
        if self.table.is_empty():
            return f"The data of {who} hold no judgements."
        ranked = self.table.drop_nulls("value").sort("value", maintain_order=True)
        ends = [ranked.row(0, named=True), ranked.row(-1, named=True)]
        places = decimal_places((row["value"] for row in ends), 2)
        low, high = (
            f"{row['value']:z.{places}f} for {self._question_in_words(row)}" for row in ends
        )
        if len(ranked) == 1:
            return f"The mean response of {who} was {low}."
        return f"The mean response of {who} ran from {low} to {high}."

    def _question_in_words(self, row: Mapping[str, Any]) -> str:
        """A row's question, with whatever else tells it from the other rows."""
        keys = [key for key in ("phase", "problem", "arm", "group") if key in row]
        labels = [f"{key} {row[key]}" for key in keys if self.table[key].n_unique() > 1]
        return f"“{row['question']}”" + (f" ({', '.join(labels)})" if labels else "")

    def sections(self) -> Iterator[Section]:
        if len(self.table):
            table = self.with_arms_as_groups(self.table)
            keys = [key for key in ("problem", "phase", "question") if key in table]
            rows = table.select(keys).unique(maintain_order=True)
            drawn = table.join(rows.head(MOST_ROWS), keys, "semi", nulls_equal=True)
            text = self.tests_in_words() + truncation_note(len(rows), MOST_ROWS, "questions")
            yield Section("answers", "", text, mean_answers(drawn))
        yield Section("table", "The numbers", "", table=self.table)
        if self._pools:
            yield Section("questions", "Every question", "", table=compare(self.run))

    def task_in_words(self) -> str:
        return self.task_view.task_in_words()

    def tests_in_words(self) -> str:
        conditions = self.run.conditions
        phases = " in each phase" if phase_key(conditions[0]) else ""
        repeated = len(problem_names(conditions[0])) < len(conditions[0].problem_names)
        meetings = ", over every time that its problem was met" if repeated else ""
        questions = "a question, or to a pool of questions," if self._pools else "a question"
        return (
            f"Each participant's answers to {questions} were averaged{phases}{meetings}. Means "
            f"over participants are given with 95% t intervals.{self._units_in_words()}"
        )

    def _units_in_words(self) -> str:
        scale = self.run.scale
        if scale is None or not issubclass(self.run.task.response, Rating):
            return ""
        if scale["has_ends"]:
            return " Ratings were rescaled to run from 0 to 1."
        if scale["stated"]:
            return " Ratings were divided by the top of their scale."
        return " Responses are in the units in which they were recorded."

    @property
    def _pools(self) -> dict[str, list[str]]:
        return dict(self.run.manifest["scenario"].get("pools", {}))

    def _pooled(self, condition: ConditionLog) -> pl.DataFrame:
        pairs = [(name, question) for name, pool in self._pools.items() for question in pool]
        pools = pl.LazyFrame(pairs, ["pool", "question"], orient="row")
        by = ["problem", *phase_key(condition), "question"]

        def rows(part: ConditionLog) -> pl.LazyFrame:
            answers = pools.join(every_answer(part), "question", maintain_order="left")
            return mean_by_set(part, answers.with_columns(question="pool"), by)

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

    def printed(self) -> list[tuple[str, pl.DataFrame]]:
        scores = self.task_view.move_scores()
        return [("", self.table if scores is None else scores)]

    def headline(self) -> str:
        subjects = self.run.subjects
        if "participant" in subjects:
            who = counted(subjects["participant"].n_unique(), "participant")
        else:
            who = counted(len(subjects), "subject")
        if self.table.is_empty():
            return f"The data of {who} hold no judgements."
        moves = self.table.group_by("intervention").agg(pl.sum("count"))
        move, times = moves.sort("count", "intervention").row(-1)
        commonest = (
            f"The commonest move of {who} was “{move}”, on "
            f"{times / moves['count'].sum():.0%} of the trials that they chose."
        )
        scores = self.task_view.moves_headline()
        parts = [commonest, scores] if self.task_view.move_scores() is None else [scores]
        return " ".join(filter(None, [*parts, "They gave no judgements."]))

    def tests_in_words(self) -> str:
        return self.task_view.moves_in_words()

    def sections(self) -> Iterator[Section]:
        if self.table.is_empty():
            return
        yield from self.task_view.moves()
        groups = [condition.group for condition in self.shown]
        shown = self.table.filter(pl.col("group").is_in(groups))
        yield from self.moves_chosen("What leaders chose", shown)
        yield Section("table", "", "A share is a percentage.", table=self.table, folded=True)
