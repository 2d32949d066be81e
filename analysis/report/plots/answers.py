"""Mean answers, question by question."""

import polars as pl

from .style import WIDTH, Plot, distinct, dots, legend, series_style, short, styled


@styled
def mean_answers(table: pl.DataFrame) -> Plot:
    """A row for each problem and question, and a point with its interval for each group."""
    varying = [key for key in ("problem", "phase") if key in table and table[key].n_unique() > 1]
    table = table.with_columns(label=pl.concat_str(*varying, "question", separator=": "))
    labels = distinct(table, "label")
    groups = distinct(table, "group")
    styles = {group: dots(series_style(index)) for index, group in enumerate(groups)}
    figure = Plot(figsize=(WIDTH, 1.1 + 0.24 * max(len(labels), 4)))
    ax = figure.subplots()
    for row in table.iter_rows(named=True):
        offset = 0.5 * ((groups.index(row["group"]) + 0.5) / len(groups) - 0.5)
        y = labels.index(row["label"]) + offset
        margin = 0 if row["high"] is None else row["high"] - row["value"]
        ax.errorbar(row["value"], y, xerr=margin, **styles[row["group"]])
    ax.set_yticks(range(len(labels)), [short(label, int(5 * WIDTH)) for label in labels])
    ax.set(ylim=(len(labels) - 0.5, -0.5), xlabel="Mean response")
    ax.grid(axis="y", color="#eeeeee")
    if len(groups) > 1:
        legend(figure, styles)
    return figure
