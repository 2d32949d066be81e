"""Reading dates and times of day, however they are spelt."""

from itertools import product

import polars as pl

from ...environments.support.arrays import first_true
from ...environments.support.numbers import CellError

TIME_OF_DAY = r"\d[:h]\d\d"
DATES = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%d-%b-%Y", "%b %d %Y")
TIMES = (" %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "_%Hh%M.%S%.f")


def seconds_of(texts: pl.Series) -> pl.Series:
    """Seconds since 1970. Whether the day or the month is first must be plain, if it matters."""
    readings = _possible_readings(texts)
    if not readings:
        raise CellError(f"{texts[0]!r} is not a date and time such as 2024-05-31 14:05:09")
    best = min(readings, key=pl.Series.null_count)
    index = first_true(best.is_null())
    if index is not None:
        raise CellError(f"{texts[index]!r} is not written as the other times are", index)
    for reading in readings:
        if reading.has_nulls():
            continue
        # Only elapsed time is used, so two readings may differ by a constant.
        disagreement = reading - reading[0] - (best - best[0])
        index = first_true(disagreement.abs() > 1)
        if index is not None:
            message = "may have the day or the month first; write dates as in 2024-05-31"
            raise CellError(f"{texts[index]!r} {message}", index)
    return best


def _possible_readings(texts: pl.Series) -> list[pl.Series]:
    """The seconds by each format that fits the first text. They are null where it does not fit."""
    tidy = texts.str.replace(r"^(\d+)[./](\d+)[./](\d+)", "${1}-${2}-${3}")
    tidy = tidy.str.replace(r"(\d)T(\d)", "${1} ${2}").str.replace_all(",", "")
    readings = []
    for date, time in product(DATES, TIMES):
        if tidy.head(1).str.to_datetime(date + time, time_zone="UTC", strict=False)[0]:
            moments = tidy.str.to_datetime(date + time, time_zone="UTC", strict=False)
            readings.append(moments.dt.epoch("us") / 1e6)
    return readings
