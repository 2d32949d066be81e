"""What a report says of a task's own measures, such as a bandit's reward."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from ...scenarios.storage.run import Run
from ..measures.comparison import comparisons
from ..measures.measure import Measure
from ..task_analysis import analysis_of
from .autonomy import comparisons_in_words
from .plots.effects import measure_means
from .view import Section, View
from .wording import condition_name, counted

# Columns of `comparisons` that the table of a task's own measure leaves out.
OMITTED_COLUMNS = ("accuracy", "brier", "no_learning", "learned", "score_low", "score_high")


class MeasuredView(View):
    """For a run that has no answers, and is reported on one of its task's own measures."""

    def __init__(self, run: Run, measure: Measure) -> None:
        super().__init__(run)
        self.measure = measure

    @cached_property
    def table(self) -> pl.DataFrame:
        if not _is_logged(self.run, self.measure):
            return pl.DataFrame()
        return comparisons(self.run.conditions, self.measure).drop(OMITTED_COLUMNS, strict=False)

    def headline(self) -> str:
        name = self.measure.name
        if self.table.is_empty():
            return f'To measure {name}, run with log = "events".'
        ranked = self.table.drop_nulls(name).sort(name, maintain_order=True)
        if ranked.is_empty():
            return f"Nobody has a value of {name}."
        lowest = self._mean_in_words(ranked, 0)
        if len(ranked) == 1:
            return f"The mean {name} was {lowest}."
        highest = self._mean_in_words(ranked, -1)
        return f"The mean {name} ran from {lowest} to {highest}.{self._advantages_in_words()}"

    def _mean_in_words(self, table: pl.DataFrame, index: int) -> str:
        row = table.row(index, named=True)
        role = f" ({row['role']})" if table["role"].n_unique() > 1 else ""
        return f"{row[self.measure.name]:.3g} for {condition_name(row, self.run.swept)}{role}"

    def _advantages_in_words(self) -> str:
        tested = self.table.drop_nulls("p_holm")
        if tested.is_empty():
            return ""
        clear = tested.filter(pl.col("p_holm") < 0.05)
        if clear.is_empty():
            return " Leaders did not differ detectably from their partners."
        better = len(clear.filter(pl.col("difference") > 0))
        return (
            f" Of {counted(len(tested), 'comparison')} with their partners, leaders did clearly "
            f"better in {better}, and clearly worse in {len(clear) - better}."
        )

    def sections(self) -> Iterator[Section]:
        yield from measure_sections(self)
        yield from self.what_leaders_chose()

    def tests_in_words(self) -> str:
        text = (
            f"The measure {self.measure.name} was {self.measure.meaning}, averaged over problems."
        )
        if self.table.is_empty() or not self.table["p"].count():
            return f"{text} {super().tests_in_words()}"
        return f"{text} {comparisons_in_words(self.table)}"


def measure_sections(view: View) -> Iterator[Section]:
    """A figure and a table for each of the task's own measures that the view does not report."""
    analysis = analysis_of(view.run)
    measures = [mean.as_measure() for mean in analysis.means]
    if isinstance(view, MeasuredView):
        measures = analysis.measures
    for measure in measures:
        heading = f"The measure {measure.name}"
        if not _is_logged(view.run, measure):
            yield from view.needs("events", f"measure-{measure.name}", heading)
            continue
        table = comparisons(view.shown, measure)
        if not table[measure.name].count():
            continue
        text = f"This is {measure.meaning}. Each mark is a mean, with its 95% interval."
        figure = measure_means(table, measure.name)
        table = table.drop(OMITTED_COLUMNS, strict=False)
        yield Section(f"measure-{measure.name}", heading, text + view.shown_note, figure, table)


def _is_logged(run: Run, measure: Measure) -> bool:
    return run.log_level != "judgements" or not measure.needs_events
