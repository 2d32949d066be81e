"""Mean answers, question by question."""

import polars as pl

from .style import WIDTH, Plot, dots, legend, series_style, short, styled


@styled
def mean_answers(table: pl.DataFrame) -> Plot:
    """A row for each problem and question, and a point with its interval for each group."""
    varying = [key for key in ("problem", "phase") if key in table and table[key].n_unique() > 1]
    table = table.with_columns(label=pl.concat_str(*varying, "question", separator=": "))
    labels, groups = (
        table[key].unique(maintain_order=True).to_list() for key in ("label", "group")
    )
    figure = Plot(figsize=(WIDTH, 1.1 + 0.24 * max(len(labels), 4)))
    ax, keys = figure.subplots(), {g: dots(series_style(i)) for i, g in enumerate(groups)}
    for row in table.iter_rows(named=True):
        y = labels.index(row["label"]) + 0.5 * (
            (groups.index(row["group"]) + 0.5) / len(groups) - 0.5
        )
        margin = 0 if row["high"] is None else row["high"] - row["value"]
        ax.errorbar(row["value"], y, xerr=margin, **keys[row["group"]])
    ax.set_yticks(range(len(labels)), [short(label, int(5 * WIDTH)) for label in labels])
    ax.set(ylim=(len(labels) - 0.5, -0.5), xlabel="Mean response")
    ax.grid(axis="y", color="#eeeeee")
    if len(groups) > 1:
        legend(figure, keys)
    return figure
