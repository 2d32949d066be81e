"""The report of a contingency task: what each model makes of each table, and what people did."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import ndtri

from ...agents import learners
from ...agents.contingency.causal_support import CausalSupport
from ...agents.contingency.priors import link_prior
from ...environments import TIE
from ...environments.contingency import Contingency
from ...environments.contingency.rules import CELLS
from ...scenarios.log import Sample
from ..comparison import compare, final_values
from ..plots import contingency as plots
from ..plots.style import short
from ..summaries import across, means
from .view import MOST_GROUPS, Section, View

MOST_TABLES = 24  # In the figure with a row for each,
MOST_PANELS = 4  # and in those with a panel for each.
FEWEST_RATINGS = 3  # Any two points correlate perfectly.


class ContingencyView(View):
    task = Contingency

    @cached_property
    def table(self) -> pl.DataFrame:
        """The correlations with people's ratings if there are any, and otherwise the answers."""
        return across(self.run.samples, correlations) if self.rated else self.answers

    @cached_property
    def answers(self) -> pl.DataFrame:
        return compare(self.run).drop("role")

    @cached_property
    def values(self) -> pl.DataFrame:
        return across(self.shown, lambda sample: as_asked(sample, final_values(sample)))

    @property
    def rated(self) -> bool:
        tables = _task(self.shown[0]).tables.values()
        return sum(table.rating is not None for table in tables) >= FEWEST_RATINGS

    @property
    def groups(self) -> list[str]:
        return [sample.group for sample in self.shown]

    @property
    def question(self) -> str:
        """The first that anybody answers."""
        return next(name for name in plots.LABELS if name in self.values["question"])

    def headline(self) -> str:
        if self.rated and self.table["r"].is_not_null().any():
            return self._closest()
        values = self.values.filter(question=self.question).drop_nulls("value")
        if values.is_empty():
            return "No model gives a defined answer for these tables."
        spread = (pl.col("value").max() - pl.col("value").min()).over("problem")
        values = values.with_columns(spread=spread)
        widest = values.sort("spread", descending=True, maintain_order=True).row(0, named=True)
        differ, key = widest["spread"] > TIE, "problem"
        if differ:
            values, key = values.filter(problem=widest["problem"]), "group"
        ends = values.sort("value", maintain_order=True)[[0, -1]]["value", key].rows()
        low, high = (f"{value:z.2f} for “{name}”" for value, name in ends)
        what = "the share who say “cause”" if self.question == "cause" else self.question
        span = f"{what} runs from {low} to {high}"
        if differ:
            return (
                f"The models differ most on “{widest['problem']}”, where {span}.{self.shown_note}"
            )
        if ends[1][0] - ends[0][0] <= TIE:
            span = f"{what} is {ends[0][0]:z.2f} wherever it is defined"
        return f"{span[0].upper()}{span[1:]}.{self.shown_note}"

    def sections(self) -> Iterator[Section]:
        if self.rated:
            fits = across(self.shown, correlations).head(2 * MOST_GROUPS)
            figure = plots.against_ratings(across(self.shown, with_ratings), fits, self.groups)
            yield Section("ratings", "", RATINGS + self._directions() + self.shown_note, figure)
            yield Section("correlations", "Correlations", CORRELATIONS, table=self.table)
        task = _task(self.shown[0])
        labels = {name: _label(task, name) for name in task.problems[:MOST_TABLES]}
        text = JUDGEMENTS + self._first(MOST_TABLES) + self.shown_note
        figure = plots.judgements(self.values, labels, self.groups)
        yield Section("judgements", "Each table" * self.rated, text, figure)
        yield Section("table", "The numbers", NUMBERS, table=self.answers)
        if task.presentation == "sequential":
            yield self._learning()
        for number, sample in enumerate(filter(_is_bayesian, self.shown), 1):
            text = f"“{sample.group}”. {DENSITIES}{self._first(MOST_PANELS)}{self.shown_note}"
            figure = plots.prior_and_posterior(_first_subject(sample))
            yield Section(
                f"posterior_{number}", "Prior and posterior" * (number == 1), text, figure
            )

    def _closest(self) -> str:
        fits = self.table.drop_nulls("r")
        # A correlation with folded ratings is not on the same footing as the rest.
        best = fits.sort(pl.col("against") != "rating", -pl.col("r")).row(0, named=True)
        cell = ", ".join(f"{key} = {best[key]}" for key in self.run.swept)
        interval = ""
        if best["low"] is not None:
            interval = f" (95% interval {best['low']:z.2f} to {best['high']:z.2f})"
        return (
            f"People's ratings correlate {'most ' * (len(fits) > 1)}with the {best['question']} "
            f"answers of “{best['group']}”{f' with {cell}' * bool(cell)}: "
            f"r = {best['r']:z.2f}{interval} over {best['n']} tables."
        )

    def _directions(self) -> str:
        design = _design(self.shown[0]).drop_nulls("rating")
        preventive = int(design["preventive"].sum())
        return (
            f" {len(design) - preventive} are judged as generative, and {preventive} as preventive."
        )

    def _first(self, most: int) -> str:
        return f" The first {most} tables." * (len(_task(self.shown[0]).tables) > most)

    def _learning(self) -> Section:
        if self.run.log != "beliefs":
            return self.needs("beliefs", "learning", "Case by case")
        tables, question = _task(self.shown[0]).problems[:MOST_PANELS], self.question

        def rows(part: Sample) -> pl.LazyFrame:
            return part.scan("judgements").filter(
                pl.col("problem").is_in(tables), question=question
            )

        def curve(sample: Sample) -> pl.DataFrame:
            table = means(sample, rows, ["problem", "question", "trial"], "value")
            return as_asked(sample, table.rename({"value_low": "low", "value_high": "high"}))

        curves = across(self.shown, curve).rename({"low": "value_low", "high": "value_high"})
        text = "Means with 95% intervals, over the subjects whose answer is defined by then."
        text += self._first(MOST_PANELS) + self.shown_note
        return Section(
            "learning", "Case by case", text, plots.by_trial(curves, tables, self.groups)
        )


def as_asked(sample: Sample, values: pl.DataFrame) -> pl.DataFrame:
    """Values beside each table's rating, with a preventer's strength positive in every model."""
    values = values.join(_design(sample), "problem", maintain_order="left")
    signed = getattr(learners().get(sample.roles["passive"]["model"]), "signed", False)
    return _negated(values, pl.col("preventive") & (pl.col("question") == "strength") & signed)


def with_ratings(sample: Sample) -> pl.DataFrame:
    """The rated tables, with values and ratings that point the same way.

    If any rating is negative, the scale is taken to run from prevention to production. Strength
    then takes that sign. The other questions have no sign, so for them the rating is folded.
    """
    rated = as_asked(sample, final_values(sample)).drop_nulls("rating")
    prevents = pl.col("preventive") & (pl.col("rating") < 0).any()
    folds = prevents & (pl.col("question") != "strength")
    return _negated(rated, prevents & ~folds).with_columns(
        rating=pl.when(folds).then(-pl.col("rating")).otherwise("rating"),
        against=pl.when(folds.any().over("question"))
        .then(pl.lit("folded rating"))
        .otherwise(pl.lit("rating")),
    )


def correlations(sample: Sample) -> pl.DataFrame:
    """Pearson's r between answers and ratings, with Fisher's interval, and Spearman's."""
    # Rounding keeps equal answers tied, whatever sums led to them.
    value, rating = pl.col("value").round(9).drop_nulls(), pl.col("rating")
    rating = rating.filter(pl.col("value").is_not_null())
    varies = (value.len() >= FEWEST_RATINGS) & (value.n_unique() > 1) & (rating.n_unique() > 1)
    table = (
        with_ratings(sample)
        .group_by("question", "against", maintain_order=True)
        .agg(
            n=value.len().cast(pl.Int64),
            r=pl.when(varies).then(pl.corr(value, rating).clip(-1, 1)),
            spearman=pl.when(varies).then(pl.corr(value.rank(), rating.rank())),
        )
    )
    z = pl.col("r").arctanh()
    margin = pl.when(pl.col("n") > 3).then(float(ndtri(0.975)) / (pl.col("n") - 3).sqrt())
    ends = {"low": (z - margin).tanh(), "high": (z + margin).tanh()}
    return table.select(pl.exclude("spearman"), **ends, spearman="spearman")


def _negated(values: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    opposite = {"value": "value", "low": "high", "high": "low"}
    return values.with_columns(
        pl.when(where).then(-pl.col(other)).otherwise(name).alias(name)
        for name, other in opposite.items()
    )


def _task(sample: Sample) -> Contingency:
    assert isinstance(sample.task, Contingency)
    return sample.task


def _design(sample: Sample) -> pl.DataFrame:
    task = _task(sample)
    rows = [(name, task.rules(name).preventive, t.rating) for name, t in task.tables.items()]
    schema = {"problem": pl.String, "preventive": pl.Boolean, "rating": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def _label(task: Contingency, name: str) -> str:
    table = task.tables[name]
    cases = " ".join(map(str, table.counts)) if table.counts else f"{table.size:,} sampled"
    return f"{short(name, 28)}\n{cases}{', preventive' * task.rules(name).preventive}"


def _is_bayesian(sample: Sample) -> bool:
    return bool(sample.roles["passive"]["model"] == CausalSupport.name)


def _first_subject(sample: Sample) -> list[plots.Seen]:
    drawn = sample.scan("subjects").head(1).collect().row(0, named=True)
    params = sample.roles["passive"]["params"] | {k: v for k, v in drawn.items() if v is not None}
    alpha, beta = (np.array([params[name]], float) for name in ("alpha", "beta"))
    met = sample.scan("problems").filter(subject=drawn["subject"]).sort("order").head(MOST_PANELS)
    tables = met.select("problem", pl.col("direction") == "preventive", *CELLS).collect()
    return [
        plots.Seen(name, counts, preventive, link_prior(alpha, beta, preventive))
        for name, preventive, *counts in tables.rows()
    ]


JUDGEMENTS = (
    "Means, with 95% intervals where subjects differ. Counts are the effect and none with the "
    "cause, then the effect and none without it. Strength is in the direction asked, so ΔP is "
    "negated for a preventive table."
)
NUMBERS = "The values as logged. n counts the subjects whose answer is defined."
RATINGS = "Each point is a table."
CORRELATIONS = (
    "n counts the rated tables on which a model is defined, so it can differ between models. "
    "Where some ratings are negative, a preventer's strength counts as negative too. Support has "
    "no such sign, and is set against folded ratings, which are negated for preventive tables."
)
DENSITIES = (
    "The first subject's prior over the two powers if there is a link, and the posterior given "
    "all the cases of each table. They include β, as support does; strength is taken without it."
)
