"""How much time and disk a large run needs, from a few subjects tried beforehand."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from time import perf_counter

from threadpoolctl import threadpool_limits

from ...environments import InputError
from ..engine.experiment import simulate_part
from ..spec.plan import Part
from ..storage.folder import encoded
from .progress import SECONDS, rounded

LARGE_PARTS, LARGE_TRIALS, LARGE_WORK = 40, 10_000_000, 2e10  # A run with any of these is tried.
WORTH_SAYING = 10  # Seconds.
SHORTEST_PILOT = 0.02
LONGEST_PILOT = 0.3
PARTS_A_PILOT, MOST_PILOTS = 20, 4  # For each group, so that trying costs little beside doing.
BYTES = {"TB": 10**12, "GB": 10**9, "MB": 10**6, "kB": 10**3}


@dataclass(frozen=True)
class Cost:
    seconds: float  # Of one core.
    size: float  # In bytes.


def check_cost(parts: Sequence[Part], folder: Path, cores: int, freed: int) -> float:
    """If these parts are much work, say how much, and refuse what the disk cannot hold.

    `freed` is what will be deleted first, in bytes. Gives the seconds of work, or 0 if few.
    """
    large = len(parts) >= LARGE_PARTS or sum(part.trials for part in parts) >= LARGE_TRIALS
    work = sum(len(part.subjects) * part.condition.work for part in parts)
    # Nothing but a trial can tell how slow a user's own code is.
    unknown = any(part.condition.own_code and part.condition.subjects >= 100 for part in parts)
    if not (large or unknown or work >= LARGE_WORK):
        return 0
    cost = estimate(parts)
    free = freed + shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    size = rounded(cost.size, BYTES)
    if cost.size > free:
        raise InputError(
            f"this run needs about {size}, and the disk of {folder} has {rounded(free, BYTES)} "
            'free; make room, choose another folder, or log less, as with log = "judgements"'
        )
    cores = min(cores, len(parts))
    if large or cost.seconds / cores > WORTH_SAYING:
        time = time_on_cores(cost.seconds, cores)
        print(f"This needs about {time}, and {size} of disk.", file=sys.stderr)
    return cost.seconds


def time_on_cores(seconds: float, cores: int) -> str:
    """In words, how long so many seconds of work take when they are shared."""
    on = "1 core" if cores == 1 else f"{cores} cores"
    return f"{rounded(seconds / cores, SECONDS)} on {on}"


def estimate(parts: Sequence[Part]) -> Cost:
    """Try a few of each group's parts, evenly spread over any sweep, and scale up by trials."""
    groups = defaultdict(list)
    for part in parts:
        groups[part.condition.group].append(part)
    seconds = size = 0.0
    for group in groups.values():
        count = min(1 + len(group) // PARTS_A_PILOT, MOST_PILOTS)
        tried: dict[int, Cost] = {}
        for band in range(count):
            alike = group[band * len(group) // count : (band + 1) * len(group) // count]
            middle = alike[(len(alike) - 1) // 2]
            if id(middle.condition) not in tried:
                tried[id(middle.condition)] = _cost_of_a_trial(middle)
            each, trials = tried[id(middle.condition)], sum(part.trials for part in alike)
            seconds, size = seconds + trials * each.seconds, size + trials * each.size
    return Cost(seconds, size)


def seconds_per_item(do: Callable[[int], object], most: int, overheads: float) -> tuple[float, int]:
    """Time `do` on more and more items, up to `most`. Gives the rate, and the last number tried.

    It stops once a try takes so many `overheads`, each of which is the time that two items take.
    """

    def seconds_for(count: int) -> float:
        start = perf_counter()
        do(count)
        return perf_counter() - start

    with threadpool_limits(1, user_api="blas"):
        do(1)  # Kernels are compiled on first use.
        count = min(2, most)
        seconds = seconds_for(count)
        enough = min(SHORTEST_PILOT + overheads * seconds, LONGEST_PILOT)
        while count < most and seconds < enough:
            count = min(8 * count, most)
            seconds = seconds_for(count)
    return seconds / count, count


def _cost_of_a_trial(part: Part) -> Cost:
    """One yoked set shows the files' overhead. More, up to a cohort, show the rest."""
    sizes: dict[int, int] = {}

    def simulate(count: int) -> None:
        files = encoded(simulate_part(replace(part, subjects=part.subjects[:count])))
        sizes[count] = sum(map(len, files.values()))

    most = min(max(part.condition.cohort, 8), len(part.subjects))
    seconds, count = seconds_per_item(simulate, most, inf)
    further = (sizes[count] - sizes[1]) * (len(part.subjects) - 1) / max(count - 1, 1)
    return Cost(seconds / part.condition.trials, (sizes[1] + further) / part.trials)
