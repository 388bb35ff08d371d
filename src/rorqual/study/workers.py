"""Run one function over many tasks: in this process, on local cores, or on Dask."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

import threadpoolctl

from rorqual.errors import RorqualError, require
from rorqual.settings import ComputeSettings

T = TypeVar("T")
R = TypeVar("R")

_DASK_WINDOW = 512  # tasks on the scheduler at once, however many recordings there are
_CONNECT_S = 15
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")


def run_tasks(
    function: Callable[[T], R], tasks: Sequence[T], compute: ComputeSettings
) -> Iterator[tuple[int, R | None]]:
    """Yield each task's index and result as it finishes. The result is None if the task keeps killing its worker."""
    if not tasks:
        return
    call = partial(_on_one_thread, function)
    if compute.scheduler is not None:
        yield from _on_dask(call, tasks, compute.scheduler)
    elif len(tasks) > 1 and (jobs := compute.jobs or _cores()) > 1:
        yield from _on_cores(call, tasks, min(jobs, len(tasks)))
    else:
        with threadpoolctl.threadpool_limits(1):
            yield from enumerate(map(function, tasks))


def _cores() -> int:
    import loky

    return loky.cpu_count()  # unlike os.cpu_count, it heeds a batch job's or a container's share


def _on_one_thread(function: Callable[[T], R], task: T) -> R:
    # Sums then run in the same order everywhere, so a cluster and a laptop give the same tables.
    with threadpoolctl.threadpool_limits(1):
        return function(task)


def _on_cores(call: Callable[[T], R], tasks: Sequence[T], jobs: int) -> Iterator[tuple[int, R | None]]:
    waiting, blamed = deque(range(len(tasks))), set()
    while waiting:
        suspects = deque((yield from _until_a_worker_dies(call, tasks, waiting, jobs, window=2 * jobs)))
        # A dead worker takes the pool's other tasks with it. Trying them one at a time shows if one was to blame.
        while suspects:
            for index in (yield from _until_a_worker_dies(call, tasks, suspects, 1, window=1)):
                if index in blamed:
                    yield index, None
                else:
                    blamed.add(index)
                    suspects.append(index)


def _until_a_worker_dies(
    call: Callable[[T], R], tasks: Sequence[T], waiting: deque[int], jobs: int, window: int
) -> Generator[tuple[int, R], None, list[int]]:
    """Work through `waiting` on a new pool. Return the tasks that were under way if it broke."""
    import loky

    running: dict[Future[R], int] = {}
    pool = loky.ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD)
    try:
        for future in _as_done(pool, call, tasks, waiting, running, window):
            yield running[future], future.result()
    except loky.BrokenProcessPool:
        return list(running.values())
    finally:
        pool.shutdown(kill_workers=True)
    return []


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    gc.set_threshold(100_000)  # or a tenth of its start goes to searching new modules for garbage

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=leave_with_parent, daemon=True).start()


def _on_dask(call: Callable[[T], R], tasks: Sequence[T], scheduler: Any) -> Iterator[tuple[int, R | None]]:
    distributed = require("distributed", "cluster")
    running: dict[Future[R], int] = {}
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = stack.enter_context(distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False))
            except (OSError, ValueError) as error:
                raise RorqualError(f"{scheduler}: cannot reach the Dask scheduler: {error}") from error
        pool = client.get_executor(pure=False)
        stack.callback(pool.shutdown, wait=False)
        for future in _as_done(pool, call, tasks, deque(range(len(tasks))), running, window=_DASK_WINDOW):
            if future.cancelled():
                raise RorqualError("lost the Dask scheduler. Finished work is kept for the next run.")
            killed = isinstance(future.exception(), distributed.KilledWorker)
            yield running[future], None if killed else future.result()


def _as_done(
    pool: Executor,
    call: Callable[[T], R],
    tasks: Sequence[T],
    waiting: deque[int],
    running: dict[Future[R], int],
    window: int,
) -> Iterator[Future[R]]:
    """Keep up to `window` tasks in `running`, and yield each future that ends before taking it out."""
    while waiting or running:
        while waiting and len(running) < window:
            future = pool.submit(call, tasks[waiting[0]])
            running[future] = waiting.popleft()
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            yield future
            del running[future]
