"""The report of the lights game."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ...environments.graphs import adjacency, parse, reach
from ...environments.lights import Lights, LightsRules
from ...scenarios.log import Sample
from ..comparison import scores
from ..plots.style import Plot, legend, panels, role_style, styled
from ..summaries import means
from .causal import CausalView
from .view import Section


class LightsView(CausalView):
    task = Lights

    def floor(self, sample: Sample) -> float:
        """The accuracy of saying no to every edge."""

        def rows(part: Sample) -> pl.LazyFrame:
            absent = pl.col("response") != pl.col("correct")
            by_problem = part.final_judgements().group_by("subject", "role", "problem")
            return by_problem.agg(floor=absent.mean()).with_columns(all=0)

        return float(means(sample, rows, ["all"], "floor")["floor"][0])

    def intervention(self) -> pl.Expr:
        def part(verb: str) -> pl.Expr:
            return pl.when(pl.col(verb) != "").then(f"{verb} " + pl.col(verb))

        return pl.concat_str(part("push"), part("cover"), separator=" ", ignore_nulls=True).replace(
            "", "watch"
        )

    def names(self, sample: Sample, problem: str) -> Sequence[str]:
        return _rules(sample, problem).names

    def asserted(self, sample: Sample, question: str) -> str:
        return question

    def sections(self) -> Iterator[Section]:
        yield from super().sections()
        if self.run.log == "judgements":
            yield self.needs("events", "blocking", "Buckets that block a path")
            return
        tables = {sample.group: blocking(sample) for sample in self.shown}
        text = (
            "A bucket blocks a path if, in the true graph, it lies between the pushed light and "
            "another. Subjects are binned by their share of such trials, with 95% intervals; r is "
            "the correlation over subjects. Choices that depend on outcomes make it no measure of "
            "cause."
        )
        figure = _blocking_figure(tables)
        yield Section("blocking", "Buckets that block a path", text + self.shown_note, figure)


def blocking(sample: Sample) -> pl.DataFrame:
    """Accuracy by role and by twentieths of blocking trials, and their correlation `r`."""

    def rows(part: Sample) -> pl.LazyFrame:
        share, accuracy = pl.col("share"), pl.col("accuracy")
        return (
            blocking_shares(part)
            .join(scores(part), ["role", "subject"], maintain_order="right")
            .with_columns(bin=(share * 20 + 1e-9).floor(), product=share * accuracy)
        )

    table = means(sample, rows, ["role", "bin"], "share", "accuracy", "product")
    n = pl.col("share_n")

    def mean(x: pl.Expr) -> pl.Expr:
        return ((n * x).sum() / n.sum()).over("role")

    def variance(x: str) -> pl.Expr:
        within = pl.col(f"{x}_sd").fill_null(0) ** 2 * (n - 1) / n
        return mean(within + (pl.col(x) - mean(pl.col(x))) ** 2)

    covariance = mean(pl.col("product")) - mean(pl.col("share")) * mean(pl.col("accuracy"))
    varies = (variance("share") > 1e-12) & (variance("accuracy") > 1e-12)
    r = pl.when(varies).then(covariance / (variance("share") * variance("accuracy")).sqrt())
    return table.with_columns(r=r).sort("bin", maintain_order=True)


def blocking_shares(part: Sample) -> pl.LazyFrame:
    """Each subject's share of trials whose bucket lies on a true path from the pushed light."""
    keys, move = ["role", "subject", "problem"], ["structure", "push", "cover"]
    structures = part.scan("problems").select(*keys, "structure")
    trials = part.scan("events").filter(event="outcome").select(*keys, "push", "cover")
    made = trials.join(structures, keys).collect()
    moves, names = made.select(move).unique(), _rules(part).names
    matrices = {text: adjacency(parse(text, names, "light")) for text in set(moves["structure"])}
    truth = np.array([matrices[text] for text in moves["structure"]])
    push, cover = (_rules(part).members(moves[verb]) for verb in ("push", "cover"))
    # For each end y: a path that avoids y reaches a covered light, from which an edge leads to y.
    before = reach(truth[:, None], push[:, None], np.eye(len(names), dtype=bool))
    ends = (before & cover[:, None] & truth.swapaxes(1, 2)).any(-1) & ~push & ~cover
    moves = moves.with_columns(blocks=pl.Series(np.asarray(ends.any(-1))))
    return made.join(moves, move).lazy().group_by("role", "subject").agg(share=pl.mean("blocks"))


@styled
def _blocking_figure(tables: dict[str, pl.DataFrame]) -> Plot:
    figure, axes = panels(list(tables), height=2.1, share=False)
    roles = {}
    for ax, table in zip(axes, tables.values(), strict=True):
        for (role,), rows in sorted(table.partition_by("role", as_dict=True).items()):
            roles[role], r = role_style(role), rows["r"][0]
            # A bin of a few subjects would stretch the axis and show nothing.
            rows = rows.filter(pl.col("share_n") >= min(10, rows["share_n"].to_numpy().max()))
            x, y, top = (100 * rows[c].to_numpy() for c in ("share", "accuracy", "accuracy_high"))
            label = "r undefined" if r is None else f"r = {r:z.2f}"
            ax.errorbar(x, y, top - y, elinewidth=0.8, **roles[role])
            ax.plot([], [], color=roles[role]["color"], label=label)
        low, high = ax.get_ylim()
        ax.set_ylim(low - 0.15 * (high - low), high)
        look = {"handlelength": 0, "markerscale": 0, "columnspacing": 0.2, "borderaxespad": 0}
        ax.legend(loc="lower left", ncols=3, fontsize=7, labelcolor="linecolor", **look)
        ax.set_xlabel("Blocking trials (%)")
    figure.supylabel("Final accuracy (%)", fontsize="medium")
    legend(figure, roles)
    return figure


def _rules(sample: Sample, problem: str | None = None) -> LightsRules:
    assert isinstance(sample.task, Lights)
    return sample.task.rules if problem is None else sample.task.rules_of(problem)
