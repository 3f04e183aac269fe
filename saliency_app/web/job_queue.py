"""FIFO queues for long jobs, which a handler joins after it has validated its input.

Gradio's own queue would hold a request before the handler runs, and so delay its rejection.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from saliency_app.web import jobs, limits
from saliency_core import SaliencyError


class JobQueue:
    """Runs one job at a time."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._tickets: list[object] = []  # The first is running.

    @contextmanager
    def acquire(self) -> Iterator[None]:
        """Wait for all earlier jobs, and report the queue position to the client meanwhile."""
        ticket = object()
        with self._condition:
            if len(self._tickets) > limits.MAX_QUEUE_LENGTH:
                raise SaliencyError("The queue is full. Try again soon.")
            self._tickets.append(ticket)
        try:
            with self._condition, jobs.report_queue_wait() as report_wait:
                while position := self._tickets.index(ticket):
                    report_wait(f"You are number {position} in the queue")
                    self._condition.wait(limits.QUEUE_POLL_SECONDS)
            yield
        finally:
            with self._condition:
                self._tickets.remove(ticket)
                self._condition.notify_all()


VIDEO_QUEUE, BATCH_QUEUE = JobQueue(), JobQueue()
