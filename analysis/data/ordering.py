"""Putting rows in the order in which they happened, by the data's own numbers and clock."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ...environments import Array, Bools, Floats, InputError, Ints
from ...environments.support.arrays import first_true
from ...environments.support.text import composed
from ..report.wording import counted
from .coded import Coded, coded, combined, constant
from .rows import MappedRows
from .values import matches

FASTEST_TRIAL = 0.005  # Seconds. If most are quicker, the clock is in some larger unit.
SLOWEST_TRIAL = 600  # Seconds. If most trials take longer, the clock is likely in milliseconds.


@dataclass(frozen=True)
class Episodes:
    """The rows, once sorted, fall into episodes: one participant on one problem."""

    table: pl.DataFrame  # A row for each: participant, problem, order, first (row), rows.
    of_row: Ints
    phase: Coded[str]  # Each row's.
    clock: Floats | None  # Each row's seconds since its episode began, if the file has a clock.

    def each(self, column: str) -> Coded[str]:
        """A column of `table`, for each row."""
        own = coded(self.table[column])
        return Coded(own.values, own.codes.take(self.of_row))

    def at_start(self, values: Array) -> Array:
        """For each row, the value on its episode's first row."""
        return values.take(self.table["first"].to_numpy()).take(self.of_row)

    def count(self, flags: Bools) -> Ints:
        """For each row, how many rows of its episode are flagged, up to and including it."""
        total = flags.cumsum(dtype=np.int32)
        return np.asarray(total - self.at_start(total - flags))


def put_in_order(rows: MappedRows) -> Episodes:
    """Sort the rows by participant, problem and trial. Refuse them if the order is in doubt."""
    participant, problem = _participants(rows), rows.labels("problem", "main")
    place = coded(pl.Series(rows.required("order"))) if "order" in rows else constant(0, len(rows))
    episode, phase = combined(participant, place, problem), rows.labels("phase", "")
    clock = rows.times("time") if "time" in rows else None
    trial = rows.required("trial", whole=True) if "trial" in rows else None
    stage = _phase_numbers(rows, phase)
    if trial is None:
        _check_unnumbered(rows, participant.codes, episode.codes, stage, clock)
        restarts = np.zeros(len(rows), bool)
    else:
        restarts = _restarts(rows, episode.codes, phase.codes, trial)
    keys: list[Array] = [key for key in (trial, stage, clock) if key is not None]
    if trial is not None and stage is None and clock is None and restarts.any():
        keys.append(_phases_as_saved(rows, episode.codes, phase, trial, restarts))
    order = np.lexsort([*keys, episode.codes])
    _check_agreement(rows, order, episode.codes, phase.codes, stage, trial, restarts)
    if clock is not None:
        _check_clock(rows, order, episode.codes, clock)

    table = _episode_table(episode, clock)
    position = np.empty(len(table), np.int32)
    position[table["code"].to_numpy()] = np.arange(len(table))
    order = order.take(position.take(episode.codes.take(order)).argsort(kind="stable"))
    rows.reorder(order)
    of_row = position.take(episode.codes.take(order))
    if trial is not None:
        gaps = int(((np.diff(trial.take(order)) > 1) & (np.diff(of_row) == 0)).sum())
        if gaps:
            rows.notes.append(f"past {counted(gaps, 'gap')} in the trial numbers")
    if clock is not None:
        clock = clock.take(order) - table["start"].to_numpy().take(of_row)
    return Episodes(table, of_row, Coded(phase.values, phase.codes.take(order)), clock)


def _participants(rows: MappedRows) -> Coded[str]:
    if "participant" not in rows:
        names = [sheet.worksheet or sheet.path.stem for sheet in rows.sheets]
        if len(set(names)) < len(names):
            raise InputError("two files have the same name, so the map needs a participant column")
        return coded(Coded(names, rows.file).series(composed))
    ids = rows.text("participant")
    first: dict[str, str] = {}
    for code, own in enumerate(ids.values):
        if (other := first.setdefault(own.lower(), own)) != own:
            message = (
                f"{own!r} differs from {other!r} only in letter case. Give one of them a code: the "
                "other's id if they are one person, or a new id if they are two"
            )
            raise rows.fault(ids.first_row(code), "participant", message)
    return ids


def _phase_numbers(rows: MappedRows, phase: Coded[str]) -> Floats | None:
    """Each row's place among the phases, if the map lists them or their names are numbered."""
    if listed := rows.map.phases:
        found = matches(listed, phase.values)
        rows.refuse(
            phase.array(lambda name: name not in found), "phase", "is not among the map's phases"
        )
        return phase.array(lambda name: listed.index(found[name]), np.float32)  # type: ignore[arg-type]
    parts = [re.fullmatch(r"(\D*)(\d+(?:\.\d+)?)", name) for name in phase.values]
    numbered = [part for part in parts if part]
    if len(numbered) < len(parts) or len({part[1].lower() for part in numbered}) > 1:
        return None
    return np.array([float(part[2]) for part in numbered]).take(phase.codes)


def _repeats(*keys: Array) -> tuple[Ints, Ints]:
    """The rows whose keys an earlier row has too, and those earlier rows."""
    order = np.lexsort(keys)
    same = np.ones(len(order) - 1, bool)
    for key in keys:
        same &= np.diff(key.take(order)) == 0
    return order[1:][same], order[:-1][same]


def _restarts(rows: MappedRows, episode: Ints, phase: Ints, trial: Floats) -> Bools:
    """Whether each row is in an episode whose trial numbers start again with each phase."""
    later, earlier = _repeats(trial, phase, episode)
    if len(later):
        raise rows.fault(
            int(later.min()),
            "trial",
            "this trial of this participant and problem is in "
            f"{rows.place(earlier[later.argmin()])} too. If the numbers start again in each phase "
            "or block, map that column as `phase`; if a problem is begun afresh, map `order`",
        )
    return np.isin(episode, episode[_repeats(trial, episode)[0]])


def _returns(participant: Ints, *keys: Array) -> Bools:
    """The rows at which a participant comes back to keys that it had left for others."""
    order = participant.argsort(kind="stable")
    begins = np.zeros(len(order), bool)
    begins[0] = True
    for key in (participant, *keys):
        begins[1:] |= np.diff(key.take(order)) != 0
    starts, returns = order[begins], np.zeros(len(order), bool)
    returns[starts[_repeats(*(key.take(starts) for key in (participant, *keys)))[0]]] = True
    return returns


def _in_another_file(rows: MappedRows, *keys: Array) -> Bools:
    """The rows that are not in the file that has the first row with their keys."""
    groups = combined(*(coded(pl.Series(key)) for key in keys)).codes
    return np.asarray(rows.file != rows.file[np.unique(groups, return_index=True)[1]][groups])


def _check_unnumbered(
    rows: MappedRows, participant: Ints, episode: Ints, stage: Floats | None, clock: Floats | None
) -> None:
    """With nothing to number the trials, only their being together shows what is one problem."""
    keys = [episode] if stage is None or clock is not None else [episode, stage]
    doubtful = _returns(participant, *keys)
    if clock is None:
        doubtful |= _in_another_file(rows, *keys)
    rows.refuse(
        doubtful,
        "problem",
        "this participant's problem or phase comes back after another, or in another file, so the "
        "order of trials is in doubt; map `order`, `trial` or `time`",
    )


def _phases_as_saved(
    rows: MappedRows, episode: Ints, phase: Coded[str], trial: Floats, restarts: Bools
) -> Ints:
    """Each row's phase by the order of the rows, which must look as the experiment saved them."""
    order = episode.argsort(kind="stable")
    within = (np.diff(episode.take(order)) == 0) & (np.diff(phase.codes.take(order)) == 0)
    doubtful = _returns(episode, phase.codes) | _in_another_file(rows, episode)
    doubtful[order[1:]] |= within & (np.diff(trial.take(order)) < 0)
    example = ", ".join(f'"{name}"' for name in phase.values[:6])
    rows.refuse(
        doubtful & restarts,
        "phase",
        "the trial numbers start again in each phase, and nothing says which phase came first; "
        f"map `time`, or list them in their order, as in phases = [{example}]",
    )
    rows.notes.append(f"the phases in the order of the rows, which for the first is {example}")
    stage = np.empty(len(order), np.int32)
    stage[order] = np.append(0, (~within).cumsum(dtype=np.int32))
    return np.asarray(stage * restarts)


def _check_agreement(
    rows: MappedRows,
    order: Ints,
    episode: Ints,
    phase: Ints,
    stage: Floats | None,
    trial: Floats | None,
    restarts: Bools,
) -> None:
    """Once the rows are sorted, neither their phases nor their trial numbers may go back."""
    same_episode = np.diff(episode.take(order)) == 0
    faults = {}
    if stage is not None:
        faults["phase"] = np.diff(stage.take(order)) < 0
    elif restarts.any():
        faults["phase"] = (_returns(episode.take(order), phase.take(order)) & restarts.take(order))[
            1:
        ]
    if trial is not None:
        counting_on = (np.diff(phase.take(order)) == 0) | ~restarts.take(order[1:])
        faults["trial"] = counting_on & (np.diff(trial.take(order)) < 0)
    by = "the clock" if "time" in rows else "the phase numbers"
    for name, wrong in faults.items():
        if (step := first_true(wrong & same_episode)) is not None:
            raise rows.fault(
                int(order[step + 1]),
                name,
                f"by {by} this row comes after {rows.place(order[step])}, but by its {name} it "
                "comes before; mend the file, or leave the column that is wrong out of the map",
            )


def _check_clock(rows: MappedRows, order: Ints, episode: Ints, clock: Floats) -> None:
    same_episode, steps = np.diff(episode.take(order)) == 0, np.diff(clock.take(order))
    # Clocks that overlap may each have started again, or a file may be there twice.
    step = first_true(_returns(episode.take(order), rows.file.take(order)))
    if step is not None and "trial" not in rows:
        message = f"overlaps in time with {rows.place(order[step - 1])}, which is in another file"
        raise rows.fault(int(order[step]), "time", message)
    usual = np.median(steps[same_episode]) if same_episode.any() else 0
    if 0 < usual < FASTEST_TRIAL:
        message = (
            f"most trials would take {usual:.2g} seconds; check time_unit, and if these are a "
            "spreadsheet's numbers for dates, format them as dates before you save it"
        )
        raise rows.fault(int(order[1]), "time", message)
    if usual > SLOWEST_TRIAL and "time_unit" not in rows.map.model_fields_set:
        message = (
            f'most trials would take {usual:,.0f} seconds; set time_unit = "ms", or "s" if they did'
        )
        raise rows.fault(int(order[1]), "time", message)


def _episode_table(episode: Coded[Any], clock: Floats | None) -> pl.DataFrame:
    """Episodes by participant, then by `order`, then by the clock unless it restarts."""
    schema = {"participant": pl.String, "place": pl.Float64, "problem": pl.String}
    table = pl.DataFrame(episode.values, schema, orient="row").with_row_index("code")
    start, end = np.zeros(len(table)), np.zeros(len(table))
    if clock is not None:
        start, end = np.full(len(table), np.inf), np.full(len(table), -np.inf)
        np.minimum.at(start, episode.codes, clock)
        np.maximum.at(end, episode.codes, clock)
    table = table.with_columns(rows=np.bincount(episode.codes), start=start, end=end)
    apart = (pl.col("start").sort().shift(-1) > pl.col("end").sort_by("start")).all()
    by_clock = pl.when(apart.over("participant")).then("start")
    table = table.sort(pl.min("code").over("participant"), "place", by_clock, "code")
    met = pl.int_range(1, pl.len() + 1).over("participant", "problem")
    table = table.with_columns(
        problem=pl.when(met > 1).then(pl.format("{}#{}", "problem", met)).otherwise("problem"),
        given=pl.col("problem"),
        order=pl.int_range(1, pl.len() + 1).over("participant"),
        first=pl.cum_sum("rows") - pl.col("rows"),
    )
    clashes = table.filter(pl.n_unique("given").over("problem") > 1)["problem"]
    if len(clashes):
        raise InputError(
            f"the problem {clashes[0]!r} has the name that the log gives to another when it is met "
            "again; give it a new name with the map's [codes]"
        )
    return table
