"""The report of a task with right answers: who did better, and how they got there."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Any

import polars as pl

from ...scenarios.storage.run import ConditionLog
from ..measures.comparison import compare, comparisons
from ..measures.learning import accuracy_by_trial, costs
from ..measures.measure import Measure, by_subject
from ..measures.summaries import across, means
from ..task_analysis import analysis_of, measure_of, measures_of
from .autonomy import autonomy_headline
from .plots.effects import ACCURACY, ADVANTAGE, effects, sweep
from .plots.learning import accuracy_against_cost, learning_curves
from .plots.moves import over_trials
from .tables import LEARNED
from .view import MOST_GROUPS, Section, View
from .wording import condition_name, counted, listed


class ScoredView(View):
    leading = 2

    @cached_property
    def compared(self) -> pl.DataFrame:
        return comparisons(self.run.conditions, measure_of(self.run, "accuracy"))

    @cached_property
    def table(self) -> pl.DataFrame:
        return self.compared.drop("score_low", "score_high")

    def printed(self) -> list[tuple[str, pl.DataFrame]]:
        return [(self._marked, self.table.drop("brier", "no_learning", "p"))]

    @property
    def _marked(self) -> str:
        return "" if self.table["learned"].all() else LEARNED

    def split(self) -> Iterator[Section]:
        """Where the leaders' advantage comes from."""
        yield from ()

    def beliefs(self) -> Iterator[Section]:
        """What subjects came to believe."""
        yield from ()

    def curves(self) -> pl.DataFrame:
        return across(self.shown, accuracy_by_trial)

    @cached_property
    def costs(self) -> pl.DataFrame:
        return costs(self.shown).drop_nulls("operations")

    def remark(self) -> str:
        """What follows a ranking: the cheapest group that comes within ten points of the best."""
        if self.run.swept or len(self.costs) < 2:
            return ""
        best = self.costs.sort("accuracy").row(-1, named=True)
        near = self.costs.filter(pl.col("accuracy") > best["accuracy"] - 0.1)
        cheap = near.sort("operations", maintain_order=True).row(0, named=True)
        if cheap["operations"] > best["operations"] / 10:
            return ""
        return (
            f" “{cheap['group']}” reached {cheap['accuracy']:.1%} with {cheap['operations']:,.0f} "
            f"operations a trial, against {best['operations']:,.0f}."
        )

    def headline(self) -> str:
        tested = self.table["p_holm"].is_not_null().any()
        answer = autonomy_headline(self.run, self.table) if tested else self._ranking()
        return answer + self._without_learning()

    def tests_in_words(self) -> str:
        text = f"Accuracy was {measure_of(self.run, 'accuracy').meaning}, averaged over problems."
        if self.table["difference"].is_null().all():
            return f"{text} {super().tests_in_words()}"
        among = counted(self.table["p"].count(), "comparison")
        return (
            f"{text} Leaders were compared with their partners by two-sided t-tests, paired by "
            f"yoked set, with Holm's adjustment for {among}."
        )

    def sections(self) -> Iterator[Section]:
        yoked = self.table["difference"].is_not_null().any()
        yield from self._effects(yoked)
        if yoked:
            yield from self.split()
        text = " ".join(filter(None, [NUMBERS if yoked else "", self._marked]))
        yield Section("table", "The numbers", text, table=self.table)
        yield from self._other_measures()
        if self.run.log_level == "beliefs":
            text = "Bands are 95% intervals. A subject who has stopped keeps its last answers."
            levels = self.table["no_learning"].drop_nulls().round(9).unique()
            figure = learning_curves(self.curves(), levels[0] if len(levels) == 1 else None)
            yield Section("learning", "Learning curves", text + self.shown_note, figure)
        else:
            yield self.needs("beliefs", "learning", "Learning curves")
        yield from self.what_leaders_chose()
        yield from self.moves()
        yield from self._response_times()
        yield from self.beliefs()
        if len(self.costs) > 1:
            figure = accuracy_against_cost(self.costs)
            yield Section("cost", "Accuracy against cost", COST + self.shown_note, figure)
        if len(self.shown[0].problem_names) > 1:
            table = compare(self.run, by_structure=True)
            yield Section("structures", "By structure", "", table=table, folded=True)

    def _ranking(self) -> str:
        """The headline when no role can be compared with its leader."""
        ranked = self.table.sort("accuracy", descending=True, maintain_order=True)
        best, worst = ranked.row(0, named=True), ranked.row(-1, named=True)
        if len(ranked) == 1:
            return f"The accuracy of {self._who(best)} was {best['accuracy']:.1%}."
        if len(self.run.swept) != 1 or self.run.arms:
            return (
                f"Accuracy ran from {worst['accuracy']:.1%} for {self._who(worst)} "
                f"to {best['accuracy']:.1%} for {self._who(best)}.{self.remark()}"
            )
        (key,) = self.run.swept
        cells = self.table.partition_by(pl.selectors.by_name(key))
        winners = [cell.row(cell["accuracy"].arg_max() or 0, named=True) for cell in cells]
        first, last = winners[0], winners[-1]
        if len({row["group"] for row in winners}) == 1:
            return (
                f"Accuracy went from {first['accuracy']:.1%} with {key} = {first[key]} to "
                f"{last['accuracy']:.1%} with {last[key]} for “{first['group']}”"
                + (", the best group throughout" if len(cells[0]) > 1 else "")
                + "."
            )
        spells = [next(rows) for _, rows in groupby(winners, lambda row: row["group"])][:5]
        phrases = [f"“{row['group']}” at {row[key]} ({row['accuracy']:.1%})" for row in spells]
        return f"Along {key}, the lead went to {', then '.join(phrases)}."

    def _without_learning(self) -> str:
        """Names the groups in which no role clearly did better than by ignoring the trials."""
        keys = pl.selectors.by_name(*self.run.conditions[0].labels)

        def failing(table: pl.DataFrame) -> pl.DataFrame:
            groups = table.drop_nulls("learned").group_by(keys, maintain_order=True)
            return groups.agg(pl.any("learned")).filter(~pl.col("learned")).drop("learned")

        if not (failed := failing(self.table).to_dicts()):
            return ""
        names = listed([condition_name(row, self.run.swept) for row in failed], 3)
        # Where few edges are there, saying no to all is hard to beat on accuracy alone.
        theirs = [own for own in self.run.conditions if own.labels in failed][:MOST_GROUPS]
        with_levels = (measure for measure in self._quick_measures if measure.no_learning)
        better = (own.name for own in with_levels if failing(comparisons(theirs, own)).is_empty())
        though = f", though the measure {name} was" if (name := next(better, "")) else ""
        return f" For {names}, accuracy was not clearly better than no learning{though}."

    @property
    def _quick_measures(self) -> list[Measure]:
        """Those besides the usual two that need no ideal learner."""
        others = list(measures_of(self.run).values())[2:]
        apart = {mean.name for mean in analysis_of(self.run).means}  # They have their own sections.
        return [each for each in others if not each.needs_events and each.name not in apart]

    def _effects(self, yoked: bool) -> Iterator[Section]:
        table, text = (
            self.with_arms_as_groups(self.compared),
            "Each mark is a mean, with its 95% interval.",
        )
        if not self.run.swept:
            if (table["mechanism"] == "assumed").any():
                text += " A hollow mark is a role with another model or parameters than its leader."
            yield Section("effects", "", text, effects(table))
            return
        names = {"low": "difference_low", "high": "difference_high"}
        table = table.rename(names | {f"score_{end}": f"accuracy_{end}" for end in names})
        table = table.with_columns(pl.col("^(accuracy|difference)(_low|_high)?$") * 100)
        if yoked:
            figure = sweep(table, self.run.swept, "difference", ADVANTAGE)
            yield Section("effects", "", text, figure)
        figure = sweep(table, self.run.swept, "accuracy", ACCURACY)
        yield Section(
            "accuracy", "", "This is the final accuracy at each value of the sweep.", figure
        )

    def _other_measures(self) -> Iterator[Section]:
        for measure in self._quick_measures:
            table = comparisons(self.shown, measure)
            table = table.drop("accuracy", "brier", "mechanism", "score_low", "score_high")
            text = f"The measure {measure.name} is {measure.meaning}.{self.shown_note}"
            yield Section(measure.name, "", text, table=table, folded=True)

    def _response_times(self) -> Iterator[Section]:
        def rows(part: ConditionLog) -> pl.LazyFrame:
            return by_subject(part.scan("events").select("role", "subject", "trial", "rt"), "trial")

        if "rt" in measures_of(self.run):
            table = across(self.shown, lambda own: means(own, rows, ["role", "trial"], "rt"))
            if table["rt"].is_not_null().any():
                figure = over_trials(table.sort("trial", maintain_order=True), "rt", "Seconds")
                text = "Means with 95% intervals." + self.shown_note
                yield Section("times", "Response times", text, figure)

    def _who(self, row: dict[str, Any]) -> str:
        role = f" ({row['role']})" if self.table["role"].n_unique() > 1 else ""
        return condition_name(row, self.run.swept) + role


NUMBERS = (
    "The difference is the leader's accuracy less this role's, in the same yoked set. The effect "
    "size is that difference over its standard deviation (Cohen's dz). Holm's p is corrected for "
    "the number of comparisons. A gap is called emergent if both roles have the same model and "
    "parameters, and assumed if the scenario made them differ. Brier is the mean squared error of "
    "the final beliefs."
)
COST = (
    "Each point is one group's leaders. An operation is one likelihood found or one number updated "
    "while learning from a trial. The work of choosing a move is not counted."
)
