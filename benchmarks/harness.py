"""What the benchmarks share: timing by CPU seconds, and printing Markdown tables."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from epicycle.scenarios import load, run


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of a few timings. Every thread's time counts, and BLAS has only one."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


def whole_run(scenario: Mapping[str, Any], repeats: int = 1) -> float:
    """Subject-trials per CPU second, from loading a scenario to its log on disk, in one process."""
    with TemporaryDirectory() as folder:
        run(load(scenario, subjects=2), folder, workers=1)  # Start-up is not counted.
        runs = []
        seconds = cpu_seconds(
            lambda: runs.append(run(scenario, folder, workers=1, replace=True)), repeats
        )
        return runs[-1].scan("problems").select(pl.sum("trials")).collect().item() / seconds


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(_shown, row))} |", flush=True)


def _shown(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"
