"""Running jobs in other processes of this machine."""

import os
import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import contextmanager
from threading import Thread, current_thread, main_thread
from time import sleep
from typing import Any, TypeVar

from joblib.externals.loky import get_reusable_executor

T = TypeVar("T")

LIBRARIES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "POLARS_MAX")
ONE_THREAD = {f"{library}_THREADS": "1" for library in LIBRARIES}
IDLE_SECONDS = 300  # Workers wait this long for the next call, which then need not start any.


def on_processes(
    function: Callable[..., T], jobs: Mapping[int, tuple[Any, ...]], workers: int
) -> Iterator[tuple[int, T]]:
    with _deaf():
        executor = get_reusable_executor(
            min(workers, len(jobs)),
            timeout=IDLE_SECONDS,
            initializer=_die_with,
            initargs=(os.getpid(),),
            env=ONE_THREAD,
        )
        executor.submit(int)  # The first job starts the processes.
    try:
        numbers = {executor.submit(function, *job): number for number, job in jobs.items()}
        for future in as_completed(numbers):
            yield numbers.pop(future), future.result()
    except BrokenExecutor as error:
        raise ChildProcessError(
            "a worker process died, perhaps for want of memory, which fewer workers would spare"
        ) from error
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise


@contextmanager
def _deaf() -> Iterator[None]:
    """Processes started in here ignore Ctrl-C, and leave it to this one to stop them."""
    if current_thread() is not main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _die_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so they keep an eye on it."""

    def watch() -> None:
        while os.getppid() == parent:
            sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        Thread(target=watch, daemon=True).start()
