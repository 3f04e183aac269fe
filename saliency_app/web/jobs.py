"""Progress reporting and cancellation for long-running handlers."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from operator import call
from typing import Any

import gradio as gr

from saliency_app.web import gradio_hooks, limits
from saliency_core import SaliencyError
from saliency_core.base.parallel import parallel_map
from saliency_core.base.progress import ProgressCallback


class RequestCancelledError(SaliencyError):
    """The client has cancelled the request or disconnected."""


def make_cancellation_check() -> Callable[[], None]:
    """Return a function that raises `RequestCancelledError` once the current request is cancelled.

    Call this in a handler. The returned function works in any thread.
    """
    is_cancelled = gradio_hooks.get_cancellation_predicate()

    def check_cancelled() -> None:
        if is_cancelled():
            raise RequestCancelledError("Stopped, as the connection was closed.")

    return check_cancelled


def map_in_context[T](function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """Map `function` in parallel, each call in a copy of the handler's request context."""
    calls = [partial(copy_context().run, function, *args) for args in zip(*arguments, strict=True)]
    return list(parallel_map(call, calls))


def make_progress_callback(label: str = "Predicting", delay_seconds: float = 0) -> ProgressCallback:
    """Return a callback that checks for cancellation, and shows progress after `delay_seconds`."""
    check_cancelled, progress = make_cancellation_check(), gr.Progress()
    display_time = time.monotonic() + delay_seconds

    def iterate_with_progress[T](
        steps: Iterable[T], description: str, total: int | None
    ) -> Iterator[T]:
        for index, step in enumerate(steps):
            check_cancelled()
            if time.monotonic() >= display_time:
                progress((index, total), desc=label)
            yield step

    return iterate_with_progress


@contextmanager
def report_queue_wait() -> Iterator[Callable[[str], None]]:
    """Yield a callback for a wait loop, which checks for cancellation and shows its message."""
    check_cancelled, progress, is_shown = make_cancellation_check(), gr.Progress(), False

    def report_wait(message: str) -> None:
        nonlocal is_shown
        check_cancelled()
        progress(0, desc=message)
        is_shown = True

    yield report_wait
    if is_shown:
        progress(None)


def make_queue_options(name: str) -> dict[str, Any]:
    """Return event options that give a job threads of its own, in which it joins its JobQueue."""
    return {"concurrency_id": name, "concurrency_limit": limits.JOB_THREADS}


def run_on_change(
    job: Callable[..., str],
    needs_job: Callable[..., bool],
    inputs: list[Any],
    result: gr.HTML,
    name: str,
) -> list[Any]:
    """Cancel and restart `job` whenever one of `inputs` changes, and return the two events.

    If `needs_job` is false for the inputs, `job` runs immediately, outside the job's threads.
    """
    run_counter = gr.State(0)

    def run_job(*arguments: Any) -> Any:
        content = job(*arguments)
        return gr.skip() if gradio_hooks.get_cancellation_predicate()() else content

    def restart_job(request: gr.Request, run_count: int, *arguments: Any) -> tuple[int, str]:
        gradio_hooks.supersede_events(request.session_hash, run_job)
        return (run_count + 1, "") if needs_job(*arguments) else (run_count, job(*arguments))

    restart_event = gr.on(
        [component.change for component in inputs],
        restart_job,
        [run_counter, *inputs],
        [run_counter, result],
        trigger_mode="always_last",
        show_progress="hidden",
        **limits.PRIVATE_EVENT_OPTIONS,
    )
    options = limits.PRIVATE_EVENT_OPTIONS | make_queue_options(name)
    return [
        restart_event,
        run_counter.change(run_job, inputs, result, trigger_mode="multiple", **options),
    ]
