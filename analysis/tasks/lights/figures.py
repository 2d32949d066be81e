"""Figures of the lights game."""

import polars as pl

from ...report.plots.style import Plot, legend, panels, role_style, styled

FEWEST_IN_A_BIN = 10  # Fewer subjects would stretch the axis, and show nothing.


@styled
def blocking_figure(tables: dict[str, pl.DataFrame]) -> Plot:
    """A panel for each group, from its table of `blocking`."""
    figure, axes = panels(list(tables), height=2.1, share=False)
    styles = {}
    for ax, table in zip(axes, tables.values(), strict=True):
        for (role,), rows in sorted(table.partition_by("role", as_dict=True).items()):
            styles[role] = role_style(role)
            r = rows["r"][0]
            large = pl.col("share_n") >= FEWEST_IN_A_BIN
            rows = rows.filter(large | ~large.any())
            x = 100 * rows["share"].to_numpy()
            y = 100 * rows["accuracy"].to_numpy()
            top = 100 * rows["accuracy_high"].to_numpy()
            label = "r undefined" if r is None else f"r = {r:z.2f}"
            ax.errorbar(x, y, top - y, elinewidth=0.8, **styles[role])
            ax.plot([], [], color=styles[role]["color"], label=label)
        low, high = ax.get_ylim()
        ax.set_ylim(low - 0.15 * (high - low), high)
        look = {"handlelength": 0, "markerscale": 0, "columnspacing": 0.2, "borderaxespad": 0}
        ax.legend(loc="lower left", ncols=3, fontsize=7, labelcolor="linecolor", **look)
        ax.set_xlabel("Blocking trials (%)")
    figure.supylabel("Final accuracy (%)", fontsize="medium")
    legend(figure, styles)
    return figure
