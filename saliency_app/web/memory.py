"""A limit on the number of pixels in memory at once, independent of the core count."""

import ctypes
import functools
import platform
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from saliency_app.web import limits
from saliency_app.web.jobs import make_cancellation_check, report_queue_wait
from saliency_core import SaliencyError
from saliency_core.base.images import DocumentPage, read_pixel_count
from saliency_core.base.parallel import WORKER_COUNT

_QUEUE_MESSAGE = "The server is busy. You are in the queue"


class PixelBudget:
    """Admits large images one at a time. Small ones share what the next large one leaves free."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._small_pixels = 0
        self._large_requests: dict[object, int] = {}  # Pixels by ticket, in order of arrival.

    @contextmanager
    def reserve(
        self,
        pixel_count: int,
        check_cancelled: Callable[[], None],
        on_wait: Callable[[], None] = lambda: None,
    ) -> Iterator[None]:
        """Reserve `pixel_count`. `check_cancelled` may raise; `on_wait` runs after each poll."""
        ticket = object()
        pixel_count = min(pixel_count, limits.PIXEL_BUDGET - limits.LARGE_IMAGE_PIXELS)
        with self._condition:
            if pixel_count > limits.LARGE_IMAGE_PIXELS:
                self._large_requests[ticket] = pixel_count
        reserved_count = 0
        try:
            with self._condition:
                check_cancelled()
                while not self._condition.wait_for(
                    lambda: self._can_reserve(ticket, pixel_count), limits.QUEUE_POLL_SECONDS
                ):
                    check_cancelled()
                    on_wait()
                reserved_count = 0 if ticket in self._large_requests else pixel_count
                self._small_pixels += reserved_count
            yield
        finally:
            with self._condition:
                self._small_pixels -= reserved_count
                self._large_requests.pop(ticket, None)
                self._condition.notify_all()

    def _can_reserve(self, ticket: object, pixel_count: int) -> bool:
        first_ticket, large_count = next(iter(self._large_requests.items()), (None, 0))
        free_count = limits.PIXEL_BUDGET - large_count - self._small_pixels
        if ticket in self._large_requests:
            return ticket is first_ticket and free_count >= 0
        return pixel_count <= free_count


_pixel_budget = PixelBudget()
_worker_slots = threading.Semaphore(WORKER_COUNT)
_large_request_slots = threading.Semaphore(limits.MAX_LARGE_REQUESTS)


def count_pixels(*files: str | DocumentPage | None) -> int:
    return sum(
        read_pixel_count(Path(file) if isinstance(file, str) else file) for file in files if file
    )


def run_with_pixel_budget[T](pixel_count: int, function: Callable[[], T]) -> T:
    """Call `function` with `pixel_count` reserved. Its result must contain no pixels."""
    with ExitStack() as reservation:
        with report_queue_wait() as report_wait:
            on_wait = functools.partial(report_wait, _QUEUE_MESSAGE)
            reservation.enter_context(
                _pixel_budget.reserve(pixel_count, make_cancellation_check(), on_wait)
            )
        try:
            return function()
        except Exception as error:
            _clear_traceback_frames(error)
            raise
        finally:
            if pixel_count > limits.LARGE_IMAGE_PIXELS:
                trim_heap()


def bound_memory[**P, T](
    handler: Callable[P, T],
    get_pixel_count: Callable[..., int],
    workers: threading.Semaphore = _worker_slots,
) -> Callable[P, T]:
    """Wrap a handler that decodes or renders, so that it runs within the pixel budget.

    `get_pixel_count` receives the handler's arguments. Only small images acquire one of `workers`,
    so the event's concurrency limit must allow for `limits.MAX_LARGE_REQUESTS` more.
    """

    @functools.wraps(handler)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        pixel_count = get_pixel_count(*args)
        is_large = pixel_count > limits.LARGE_IMAGE_PIXELS
        slot = _acquire_large_request_slot() if is_large else _acquire_worker(workers)
        with slot if pixel_count else nullcontext():
            return run_with_pixel_budget(pixel_count, lambda: handler(*args, **kwargs))

    return wrapper


@contextmanager
def _acquire_worker(workers: threading.Semaphore) -> Iterator[None]:
    with report_queue_wait() as report_wait:
        while not workers.acquire(timeout=limits.QUEUE_POLL_SECONDS):
            report_wait(_QUEUE_MESSAGE)
    try:
        yield
    finally:
        workers.release()


@contextmanager
def _acquire_large_request_slot() -> Iterator[None]:
    if not _large_request_slots.acquire(blocking=False):
        raise SaliencyError(
            "Too many large pictures are waiting. Try again soon, or a smaller one."
        )
    try:
        yield
    finally:
        _large_request_slots.release()


def _clear_traceback_frames(error: BaseException | None) -> None:
    """Clear the frames' locals, which would keep pixels alive until the next garbage collection."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def trim_heap() -> None:
    """Return freed memory to the system. By default, glibc retains it in per-thread arenas."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
