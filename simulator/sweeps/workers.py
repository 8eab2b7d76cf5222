"""The one interface to local processes and to a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import tempfile
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any, Protocol

from tqdm import tqdm

from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.streams.errors import DriftsimError


class Workers(Protocol):
    deaths: tuple[type[Exception], ...]
    """What a future raises when a worker died, whether or not its own task was the cause."""

    def count(self) -> int:
        """How many there are now."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]: ...

    def close(self) -> None:
        """Abandon what is unfinished."""


def connect(settings: WorkerSettings) -> Workers:
    if settings.scheduler:
        return Cluster(settings.scheduler)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return Processes(settings.workers or cores or 1)


class Processes:
    deaths: tuple[type[Exception], ...] = (BrokenProcessPool,)

    def __init__(self, count: int) -> None:
        self._count, self._scratch = count, tempfile.TemporaryDirectory(prefix="driftsim-")
        self._lifeline, self._held = multiprocessing.Pipe(duplex=False)
        self._pool = self._start()

    def _start(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self._count, context, _begin, (self._lifeline, self._scratch.name))

    def count(self) -> int:
        return self._count

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            return self._pool.submit(function, *arguments)
        except BrokenProcessPool:
            self._pool = self._start()
            return self._pool.submit(function, *arguments)

    def close(self) -> None:
        self._held.close()
        self._pool.shutdown(cancel_futures=True)
        self._lifeline.close()
        self._scratch.cleanup()


def _begin(lifeline: Connection, scratch: str) -> None:
    """A worker leaves Ctrl-C to its parent, and ends as soon as the parent closes the pipe or dies."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    # tqdm's own lock is a named semaphore, which so sudden an end would leak.
    tqdm.set_lock(threading.RLock())
    threading.Thread(target=watch, daemon=True).start()


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise DriftsimError("--scheduler needs Dask: pip install 'driftsim[cluster]'") from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DriftsimError(f"no Dask scheduler answers at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self.deaths: tuple[type[Exception], ...] = (KilledWorker, CancelledError)

    def count(self) -> int:
        if self._client.status != "running":
            # Or Dask logs a traceback for each attempt to reconnect.
            logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
            raise DriftsimError("the scheduler was lost. The same command carries on from where it stopped")
        return len(self._client.nthreads())

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        # Dask would rather have the data scattered, but what is scattered dies with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._executor.submit(function, *arguments)

    def close(self) -> None:
        self._client.close()
