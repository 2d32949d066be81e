"""One yoked set, trial by trial."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from ...environments import InputError
from ...environments.support.errors import unknown
from ...scenarios.storage.outputs import TRACE
from ...scenarios.storage.run import ConditionLog, Run, open_run
from ...scenarios.storage.yoked_sets import with_leaders
from ..report.plots.style import GREY, WIDTH, Plot, legend, role_style, short, styled
from ..saving import Outputs
from .summaries import in_order

MARKS = {"interrupted": "X", "timeout": "v", "inattention": "o", "impossible": "*"}


def trace(
    run: str | PathLike[str],
    *,
    group: str | None = None,
    subject: int = 1,
    problem: str | None = None,
    cell: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """The events of one yoked set on one problem, in order of time. Each defaults to the first.

    `cell` picks an arm, or a cell of a sweep. With `log = "beliefs"`, an outcome's row has the
    `accuracy` of the answers after it.
    """
    condition, chosen = _select(open_run(run), group, subject, problem, cell)
    events = condition.scan("events").filter(chosen).collect()
    who = _who(condition)
    answers = condition.scan("judgements").filter(chosen).group_by(*who, "trial")
    scored = answers.agg(accuracy=pl.col("correct").mean(), event=pl.lit("outcome")).collect()
    events = events.join(scored, [*who, "trial", "event"], "left", maintain_order="left")
    events = in_order(events, role=list(condition.roles))
    first = ["group", "subject", "problem", "time", "trial", *who, "event"]
    events = events.sort(pl.col("time").round(9), "trial", maintain_order=True)
    return events.select(*first, pl.selectors.all() - pl.selectors.by_name(*first, *condition.cell))


@styled
def timeline(
    run: str | PathLike[str],
    *,
    group: str | None = None,
    subject: int = 1,
    problem: str | None = None,
    cell: Mapping[str, Any] | None = None,
) -> Plot:
    """The same events as `trace`, with a lane for each role: watching, thinking and waiting."""
    condition, chosen = _select(open_run(run), group, subject, problem, cell)
    events = condition.scan("events").filter(chosen).collect()
    who, watch = _who(condition), condition.record["task"]["trial_seconds"]
    met = in_order(condition.scan("problems").filter(chosen).collect(), role=list(condition.roles))
    roles = [" ".join(map(str, row)) for row in met.select(who).rows()]
    figure = Plot(figsize=(WIDTH, 1.5 + 0.45 * len(roles)))
    ax = figure.subplots()
    for lane, row in enumerate(met.iter_rows(named=True)):
        own, colour = (
            events.filter(**{key: row[key] for key in who}),
            role_style(row["role"])["color"],
        )
        turns = own.filter(pl.col("event").is_in(["outcome", "wait", "pause"]))
        turns = turns.with_columns(end=pl.col("time").shift(-1).fill_null(row["seconds"]))
        trials = turns.filter(event="outcome").select("trial", "time", "end").rows()
        band = (lane - 0.25, 0.5)
        ax.broken_barh([(t, end - t) for _, t, end in trials], band, color=colour, alpha=0.3, lw=0)
        ax.broken_barh([(t, watch) for _, t, _ in trials], band, fc=colour, ec="w", lw=0.5)
        for number, time, _ in trials[:: 1 + len(trials) // 31]:
            ax.text(time + watch / 2, lane - 0.28, str(number), size=6, ha="center", va="bottom")
        for event, marker in MARKS.items():
            times = own.filter(event=event)["time"]
            ax.plot(times, [lane + 0.36] * len(times), marker, color="k", markersize=4)
    keys: dict[str, dict[str, Any]] = {"watching": {"color": GREY, "lw": 7}}
    if condition.timing.individual:
        keys["thinking"] = {"color": GREY, "lw": 7, "alpha": 0.3}
    marks = {
        e: {"marker": m, "color": "k", "ls": ""} for e, m in MARKS.items() if e in events["event"]
    }
    legend(figure, keys | marks)
    ax.set(xlabel="Time (s); gaps are waits", ylim=(len(roles) - 0.4, -0.6))
    ax.set_yticks(range(len(roles)), roles)
    ax.set_title(
        short(f"{condition.group}, subject {subject}, {events['problem'][0]}", 80), loc="left"
    )
    return figure


def _who(condition: ConditionLog) -> list[str]:
    """The columns that tell the people of a yoked set apart."""
    return [key for key in condition.episode_keys if key in ("role", "member")]


def _select(
    run: Run, group: str | None, subject: int, problem: str | None, cell: Mapping[str, Any] | None
) -> tuple[ConditionLog, pl.Expr]:
    if run.log_level == "judgements":
        raise InputError(f"{run} logged no events; run it with log = 'events'")
    conditions = run.conditions
    wanted = {**(cell or {}), **({} if group is None else {"group": group})}
    for key, value in wanted.items():
        if key not in conditions[0].labels:
            raise unknown("swept key", key, conditions[0].cell)
        known = [str(condition.labels[key]) for condition in conditions]
        conditions = [s for s in conditions if s.labels[key] in (value, str(value))]
        if not conditions:
            raise unknown(key, value, known)
    condition = with_leaders(conditions[0])
    if not 1 <= subject <= condition.subjects:
        raise InputError(
            f"subject: {condition.group} has subjects 1 to {condition.subjects}, not {subject}"
        )
    met = condition.scan("problems").filter(subject=subject).sort("order").collect()["problem"]
    if problem is not None and problem not in met:
        raise unknown("problem", problem, met)
    return condition, (pl.col("subject") == subject) & (pl.col("problem") == (problem or met[0]))


def save_timeline(run: Run, figure: Plot) -> Path:
    with Outputs(run) as outputs:
        outputs.draft("figures/trace.svg", TRACE, optional=True).write_bytes(figure.svg())
    return outputs.folder / "figures/trace.svg"
