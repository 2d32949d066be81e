"""The parts of a report, and the report of a task that has no view of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from ...environments import InputError
from ...scenarios.storage.manifest import ARM
from ...scenarios.storage.run import ConditionLog, Run
from ..measures.comparison import compare
from ..measures.contrasts import own_tests, tested
from ..measures.estimator import with_holm
from ..measures.interventions import choices
from .contrasts import TEXT, contrasts_headline
from .plots.interventions import chosen
from .plots.style import Plot
from .wording import counted, listed

MOST_PROBLEMS = 18
MOST_GROUPS = 12  # In a figure that has a panel for each.


@dataclass(frozen=True)
class Section:
    name: str  # Of the figure's file.
    heading: str  # Empty, to go on under the last one.
    text: str
    figure: Plot | None = None
    table: pl.DataFrame | None = None
    folded: bool = False  # The table is shown only on request.


class View:
    """What a report says of a run. A task's analysis may give a subclass."""

    leading = 1  # Sections that come before the contrasts.

    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def table(self) -> pl.DataFrame:
        """The result, as `epicycle run --json` gives it."""
        return compare(self.run)

    def printed(self) -> list[tuple[str, pl.DataFrame]]:
        """The result as a terminal shows it: tables, each with any note that goes under it."""
        return [("", self.table)]

    @cached_property
    def contrasts(self) -> Section | None:
        """The run's own contrasts, if it has any."""
        if not (tests := own_tests(self.run, effects=self.run.conditions[0].people)):
            return None
        try:
            table = with_holm(tested(self.run, tests)).drop("paired")
        except InputError as error:
            return Section("contrasts", "Contrasts", f"Not tested: {error}.")
        return Section("contrasts", "Contrasts", TEXT, table=table)

    def answer(self) -> str:
        """The headline, and what the contrasts add to it."""
        if self.contrasts is None or self.contrasts.table is None:
            return self.headline()
        return f"{self.headline()} {contrasts_headline(self.contrasts.table)}"

    @cached_property
    def shown(self) -> list[ConditionLog]:
        """The conditions for figures that have no room for a sweep: those of its last cell.

        Each arm of a group counts here as a group of its own.
        """
        return self.last_cell[:MOST_GROUPS]

    @cached_property
    def last_cell(self) -> list[ConditionLog]:
        groups = list(dict.fromkeys(own.group for own in self.run.conditions))
        last = [own for own in self.run.conditions if own.swept == self.run.conditions[-1].swept]
        last.sort(key=lambda own: groups.index(own.group))
        return [
            replace(own, record={**own.record, "cell": own.swept, "group": _with_arm(own.labels)})
            for own in last
        ]

    def with_arms_as_groups(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table for a figure, with each group's arms together."""
        if ARM not in table:
            return table
        names = pl.Series(map(_with_arm, table.iter_rows(named=True)))
        first = pl.int_range(pl.len()).alias("first")
        table = table.with_columns(first).with_columns(pl.min("first").over("group"), group=names)
        return table.sort("first", maintain_order=True).drop("first", ARM)

    @property
    def shown_note(self) -> str:
        """What those figures leave out, to end a caption."""
        cell = ", ".join(f"{key} = {value}" for key, value in self.shown[0].cell.items())
        cut = len(self.last_cell) > len(self.shown)
        return (f" Shown for {cell}." if cell else "") + (
            f" The first {MOST_GROUPS} groups." if cut else ""
        )

    def headline(self) -> str:
        """The answer, in a sentence."""
        return f"The {self.run.kind} task gave these results."

    def sections(self) -> Iterator[Section]:
        yield Section("result", "Result", "", table=self.table)

    def intervention(self) -> pl.Expr | None:
        """The name of the intervention in an outcome row, or None if the log has no such name."""
        named = "intervention" in self.run.scan("events").collect_schema()
        return pl.col("intervention") if named else None

    def moves(self) -> Iterator[Section]:
        """How good the moves were."""
        yield from ()

    def what_leaders_chose(self) -> Iterator[Section]:
        name = self.intervention() if self.run.offers_choice else None
        if name is None:
            return
        heading = "What leaders chose"
        if self.run.log_level == "judgements":
            yield self.needs("events", "interventions", heading)
            return
        table = choices(self.shown, name)
        if table.is_empty():
            yield Section("interventions", heading, "Nobody had a choice to make.")
            return
        figure = chosen(table, self.shown[0].problem_names[:MOST_PROBLEMS])
        text = "The darker a cell is, the more often leaders made that move on that problem."
        yield Section("interventions", heading, text + self.shown_note, figure)

    def task_in_words(self) -> str:
        """What subjects did, for a methods section."""
        problems = self.run.conditions[0].problem_names
        return (
            f"Subjects did the {self.run.kind} task, with "
            f"{counted(len(problems), 'problem')} ({listed(problems, 12)})."
        )

    def tests_in_words(self) -> str:
        return "Means are given with 95% t intervals."

    def needs(self, log: str, name: str, heading: str) -> Section:
        """What stands in for a figure when too little was logged."""
        return Section(name, heading, f'Not drawn. To get it, run with log = "{log}".')


def _with_arm(labels: Mapping[str, Any]) -> str:
    return f"{labels['group']} ({labels[ARM]})" if labels.get(ARM) else str(labels["group"])
