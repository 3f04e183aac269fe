"""CPU core limits, and an ordered parallel map with bounded memory."""

import math
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController


def count_usable_cores(cgroup_directory: Path = Path("/sys/fs/cgroup")) -> int:
    """Return the process's core count, capped by its container's CPU quota."""
    limits: list[float] = [os.process_cpu_count() or 1]
    with suppress(KeyError, ValueError):
        limits.append(float(os.environ["CPU_CORES"]))  # Set on Hugging Face Spaces.
    # The CPU quota in cgroup v2 and v1. An unlimited quota is "max" or -1.
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = " ".join(
                (cgroup_directory / name).read_text() for name in names
            ).split()
            limits.append(int(quota) / int(period))
    return math.ceil(min(limit for limit in limits if limit > 0))


CORE_COUNT = count_usable_cores()
# Each worker holds an image in memory, and more than 8 mostly wait for the GIL.
WORKER_COUNT = min(CORE_COUNT, 8)
_THREAD_NAME_PREFIX = "parallel_map"
_MIN_BUFFER_SIZE = 4
_blas_lock, _blas_limit, _blas_holder_count = threading.Lock(), ExitStack(), 0


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. On small matrices, more threads only busy-wait."""
    global _blas_holder_count
    # The limit is process-wide, so only the last holder may release it.
    with _blas_lock:
        if not _blas_holder_count:
            _blas_limit.enter_context(_get_threadpool_controller().limit(limits=1, user_api="blas"))
        _blas_holder_count += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holder_count -= 1
            if not _blas_holder_count:
                _blas_limit.close()


def parallel_map[T, R](
    function: Callable[[T], R], items: Iterable[T], worker_count: int | None = None
) -> Generator[R]:
    """Map lazily and in order on a thread pool. A nested call runs in its caller's thread.

    `items` is iterated in the caller's thread. With `worker_count=1`, the calls are sequential, so
    `function` may have state.
    """
    if threading.current_thread().name.startswith(_THREAD_NAME_PREFIX):
        yield from map(function, items)
        return
    worker_count = worker_count or WORKER_COUNT
    with limit_blas_threads(), ThreadPoolExecutor(worker_count, _THREAD_NAME_PREFIX) as pool:
        yield from pool.map(function, items, buffersize=max(2 * worker_count, _MIN_BUFFER_SIZE))
