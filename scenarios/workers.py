"""Spreading jobs over processes, with one progress bar."""

import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from time import perf_counter
from typing import Any, TypeVar

import cloudpickle
from rich.console import Console
from rich.progress import Progress
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

PATIENCE = 1.0  # Seconds of work in this process before others are worth starting.


def spread(
    function: Callable[..., T],
    jobs: Sequence[tuple[Any, ...]],
    sizes: Sequence[int],
    workers: int | None,
    own_code: Collection[type] = (),
    scheduler: str | None = None,
) -> Iterator[tuple[int, T]]:
    """Call a function on each job's arguments. Gives each job's number and result as it ends."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Working", total=sum(sizes))
        for number, result in _results(function, jobs, workers, own_code):
            yield number, result
            progress.advance(bar, sizes[number])


def _results(
    function: Callable[..., T],
    jobs: Sequence[tuple[Any, ...]],
    workers: int | None,
    own_code: Collection[type],
) -> Iterator[tuple[int, T]]:
    left, start = deque(enumerate(jobs)), perf_counter()
    with ThreadpoolController().limit(limits=1, user_api="blas"):
        while left and (
            workers == 1
            or (workers is None and (len(left) == 1 or perf_counter() < start + PATIENCE))
        ):
            number, job = left.popleft()
            yield number, function(*job)
    if not left:
        return

    import joblib

    # A worker may not be able to import a user's module, so its classes travel whole.
    for module in {sys.modules.get(model.__module__) for model in own_code}:
        if module and "site-packages" not in str(getattr(module, "__file__", "")):
            cloudpickle.register_pickle_by_value(module)
    one_thread = {"initializer": os.putenv, "initargs": ("POLARS_MAX_THREADS", "1")}
    count = min(workers or joblib.cpu_count(), max(len(left), 2))
    with joblib.parallel_config("loky", inner_max_num_threads=1, **one_thread):
        parallel = joblib.Parallel(count, batch_size=1, return_as="generator_unordered")
        yield from parallel(joblib.delayed(_numbered)(n, function, job) for n, job in left)


def _numbered(number: int, function: Callable[..., T], job: tuple[Any, ...]) -> tuple[int, T]:
    return number, function(*job)
