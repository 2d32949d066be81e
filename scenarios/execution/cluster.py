"""Running jobs on the workers of a Dask scheduler."""

import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle

from ...environments import InputError
from ..storage.fingerprint import our_code, versions

CONNECT_SECONDS = 10


def on_cluster[T](
    function: Callable[..., T], jobs: Mapping[int, tuple[Any, ...]], address: str
) -> Iterator[tuple[int, T]]:
    """Dask gives a dead worker's jobs to another. Results come back over its connections."""
    try:
        import distributed
    except ImportError:
        raise InputError("scheduler: needs Dask; in a clone, pip install '.[cluster]'") from None
    dask: Any = distributed  # It is only partly typed.

    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("scheduler: should be an address, such as tcp://127.0.0.1:8786")
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"scheduler: cannot read the address {address!r}: {error}") from None
    except OSError:
        raise ConnectionError(f"no Dask scheduler answers at {address}") from None

    # Dask logs a traceback for every failure that it also raises.
    with dask.utils.silence_logging_cmgr("critical"), client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)
        # Pickled here, because Dask would name a user's classes where they must travel whole.
        packed = [cloudpickle.dumps((function, job)) for job in jobs.values()]
        futures = client.map(_work, packed, expected=_installed(), pure=False)
        numbers = dict(zip(futures, jobs, strict=True))
        del futures, packed  # The cluster keeps a result for as long as we keep its future.
        try:
            for future in dask.as_completed(numbers, loop=client.loop):
                yield numbers.pop(future), future.result()
        except dask.KilledWorker as error:
            raise ChildProcessError(
                f"one job killed every Dask worker that tried it (last, {error.last_worker.address}"
                "), perhaps for want of memory"
            ) from error
        except (CancelledError, dask.comm.CommClosedError) as error:
            raise ConnectionError(f"lost the Dask scheduler at {address}") from error


def _installed() -> dict[str, str]:
    return {**versions(), "Epicycle's source": our_code()}


def _work(packed: bytes, expected: Mapping[str, str]) -> Any:
    """Workers may join at any time, so each job checks the one that it lands on."""
    for name, version in _installed().items():
        if version != expected.get(name):
            raise InputError(
                f"scheduler: a worker has {name} {version}, and this machine {expected.get(name)}; "
                "install the same on both, and start the workers again"
            )
    try:
        function, job = pickle.loads(packed)
    except ImportError as error:
        raise InputError(f"scheduler: a worker lacks what your model imports: {error}") from None
    return function(*job)
