"""Running jobs in other processes of this machine."""

import os
import signal
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Thread, current_thread, main_thread
from time import sleep
from typing import Any

from loky import ProcessPoolExecutor

LIBRARIES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "POLARS_MAX")
ONE_THREAD = {f"{library}_THREADS": "1" for library in LIBRARIES}
IDLE_SECONDS = 300  # Workers wait this long for the next call, which then need not start any.


def on_processes[T](
    function: Callable[..., T], jobs: Mapping[int, tuple[Any, ...]], workers: int, *, fresh: bool
) -> Iterator[tuple[int, T]]:
    """Use the last call's processes, unless `fresh` ones are needed to import a user's code."""
    if fresh:
        _pool.cache_clear()
    pool = _pool(min(workers, len(jobs)), Path.cwd())
    try:
        with _ignore_sigint():
            pool.submit(int)  # The first job starts the processes.
        numbers = {pool.submit(function, *job): number for number, job in jobs.items()}
        for future in as_completed(numbers):
            yield numbers.pop(future), future.result()
    except BaseException as error:
        _pool.cache_clear()
        pool.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise ChildProcessError(
                "a worker process died, perhaps for want of memory; fewer workers need less"
            ) from error
        raise


@lru_cache(maxsize=1)
def _pool(workers: int, folder: Path) -> Any:
    """Processes stay in the current `folder`, so after a change of folder there are new ones."""
    # A worker that has grown is replaced between jobs, which loses nothing and needs no warning.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs were")
    return ProcessPoolExecutor(
        workers,
        timeout=IDLE_SECONDS,
        env=ONE_THREAD,
        initializer=_exit_with_parent,
        initargs=(os.getpid(),),
    )


@contextmanager
def _ignore_sigint() -> Iterator[None]:
    """Processes started in here ignore Ctrl-C, and leave it to this one to stop them."""
    if current_thread() is not main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _exit_with_parent(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each exits when its parent is gone."""

    def watch() -> None:
        while os.getppid() == parent:
            sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        Thread(target=watch, daemon=True).start()
