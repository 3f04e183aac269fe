"""Every use of Gradio's private API, and the startup check that each one still takes effect.

1. `Blocks.preprocess_data` is wrapped, so that Gradio never opens a client's path or URL.
2. `route_utils.GradioMultiPartParser` is replaced, so that an upload contains only files.
3. `Blocks.process_api` is wrapped, so that a handler can detect its own cancellation.
4. `cancel_single_event` clears `Event.alive`, so that /cancel stops one event only.
5. `supersede_events` searches the queue's events, so that a restarted job stops the previous one.
6. `clear_file_registry` empties `Blocks.temp_file_sets`, which would grow without bound.
"""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakSet

import gradio as gr
from gradio import route_utils
from gradio.block_function import BlockFunction
from gradio.context import LocalContext
from gradio.data_classes import CancelBody
from gradio.queueing import Event
from gradio.routes import App
from gradio_client.utils import is_file_obj, traverse
from starlette.testclient import TestClient

from saliency_app.web import upload_directory
from saliency_app.web.file_arguments import UNKNOWN_FILE_MESSAGE, FileInput, resolve_file_argument
from saliency_app.web.notices import to_gradio_error
from saliency_core import SaliencyError

_cancellation_predicate: ContextVar[Callable[[], bool]] = ContextVar("cancellation_predicate")
_superseded_events: WeakSet[Event] = WeakSet()


class _FilesOnlyParser(route_utils.GradioMultiPartParser):
    """Rejects form fields other than files, which Gradio would buffer without a size limit."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.max_fields = 0


def install_hooks(page: gr.Blocks) -> None:
    _install_file_validation(page)
    _install_upload_parser()
    _install_cancellation_tracking(page)


def _install_file_validation(page: gr.Blocks) -> None:
    """Resolve file arguments here, because Gradio downloads URLs and skips some path checks."""
    preprocess_data = page.preprocess_data

    def reject_file(_: object) -> None:
        raise SaliencyError("A file was given to an argument that takes none.")

    async def preprocess_safely(event: BlockFunction, values: list[Any], *args: Any) -> list[Any]:
        try:
            files = {
                index: resolve_file_argument(component, value)
                for index, (component, value) in enumerate(zip(event.inputs, values, strict=False))
                if isinstance(component, FileInput)
            }
            non_files = [None if index in files else value for index, value in enumerate(values)]
            traverse(non_files, reject_file, is_file_obj)
        except SaliencyError as error:
            raise to_gradio_error(error) from error
        processed = await preprocess_data(event, non_files, *args)
        return [files.get(index, value) for index, value in enumerate(processed)]

    page.preprocess_data = preprocess_safely  # type: ignore[method-assign, assignment]


def _install_upload_parser() -> None:
    route_utils.GradioMultiPartParser = _FilesOnlyParser  # type: ignore[misc]


def _install_cancellation_tracking(page: gr.Blocks) -> None:
    """Expose cancellation and disconnection, which Gradio records but reports to no handler."""
    process_api = page.process_api

    async def process_cancellably(**request: Any) -> dict[str, Any]:
        task = asyncio.current_task()
        event = _get_events(page).get(request["event_id"])

        def is_cancelled() -> bool:
            if event and (event.closed or not event.alive or event in _superseded_events):
                return True
            return task is not None and task.cancelling() > 0

        _cancellation_predicate.set(is_cancelled)
        return await process_api(**request)

    page.process_api = process_cancellably  # type: ignore[method-assign, assignment]


def get_cancellation_predicate() -> Callable[[], bool]:
    """Return a function that tells, in any thread, whether the current request is cancelled."""
    return _cancellation_predicate.get()


def cancel_single_event(page: gr.Blocks, body: bytes) -> bytes:
    """Cancel the event that a /cancel request names, and return the body to pass on to Gradio.

    Gradio would cancel every started event with the same session and `fn_index`, which includes
    all those that wait in a JobQueue. With `fn_index` -1, it only notifies the client.
    """
    try:
        request = CancelBody.model_validate_json(body)
    except ValueError:
        return body  # Gradio reports the validation error.
    if event := _get_events(page).get(request.event_id):
        event.alive = False
    return request.model_copy(update={"fn_index": -1}).model_dump_json().encode()


def supersede_events(session_hash: str | None, handler: Callable[..., Any]) -> None:
    """Cancel the session's current calls of `handler`. Call this from another handler.

    Gradio's `cancels` option sends a separate request, which can arrive late and stop the new call.
    """
    if page := LocalContext.blocks.get(None):
        for event in list(_get_events(page).values()):
            if (event.session_hash, event.fn.fn) == (session_hash, handler):
                _superseded_events.add(event)


def clear_file_registry(page: gr.Blocks) -> None:
    for paths in page.temp_file_sets:
        paths.clear()


def _get_events(page: gr.Blocks) -> dict[str, Event]:
    return page._queue.event_ids_to_events


def verify_guards(app_kwargs: dict[str, Any]) -> None:
    """Send in-process requests to a probe app, and check that each guard takes effect.

    An assignment to a private name still succeeds after Gradio has stopped reading that name, so
    only a request shows whether a hook works. No socket is opened.

    Args:
        app_kwargs: The server's FastAPI options, which contain its middleware.

    Raises:
        SaliencyError: If a guard has no effect with the installed version of Gradio.
    """
    probe = _GuardProbe(app_kwargs)
    checks: dict[str, Callable[[], bool]] = {
        "route allowlist": probe.is_route_blocked,
        "file validation": probe.is_unknown_file_rejected,
        "files-only uploads": probe.is_form_field_rejected,
        "event cancellation": partial(probe.is_cancellation_detected, "cancel"),
        "job superseding": partial(probe.is_cancellation_detected, "supersede"),
    }
    if failed := [name for name, check in checks.items() if not check()]:
        raise SaliencyError(
            f"Refusing to start: guards not in force with Gradio {gr.__version__}: "
            f'{", ".join(failed)}. In the project directory, run: pip install ".[app]"'
        )
    clear_file_registry(probe.page)  # Raises now, not at the first cleanup, if the name is gone.


class _GuardProbe:
    """A minimal page with the hooks installed, and an in-process client for it."""

    def __init__(self, app_kwargs: dict[str, Any]) -> None:
        self.page = gr.Blocks(analytics_enabled=False)
        install_hooks(self.page)
        with self.page:
            button, action, result = gr.Button(), gr.Textbox(), gr.Checkbox()
            button.click(self._cancel_request, action, result, api_name="cancel", queue=False)
            button.click(lambda _: None, gr.File(), api_name="read", queue=False)
        self.page.max_file_size = None  # Normally set by `launch`.
        app = App.create_app(self.page, app_kwargs=dict(app_kwargs))
        base_url = f"http://localhost{route_utils.API_PREFIX}"
        self._client = TestClient(app, base_url, raise_server_exceptions=False)

    def is_route_blocked(self) -> bool:
        return self._client.get("/deep_link").status_code == 403

    def is_unknown_file_rejected(self) -> bool:
        file = {"path": str(upload_directory.get_root() / "missing")}
        return UNKNOWN_FILE_MESSAGE in self._client.post("/run/read", json={"data": [file]}).text

    def is_form_field_rejected(self) -> bool:
        response = self._client.post("/upload", data={"field": "x"}, files={"files": b"x"})
        return response.status_code == 400

    def is_cancellation_detected(self, action: str) -> bool:
        request: Any = None
        # A direct call has the event id None, so register its event under that key too.
        events: dict[Any, Event] = _get_events(self.page)
        events[action] = events[None] = Event(action, self.page.fns[0], request, None)
        response = self._client.post("/run/cancel", json={"data": [action]})
        return response.is_success and response.json()["data"] == [True]

    def _cancel_request(self, action: str) -> bool:
        """Cancel the request, whose session and event id are `action`. Return whether it shows."""
        is_cancelled = _cancellation_predicate.get(lambda: False)
        was_cancelled = is_cancelled()
        if action == "cancel":
            body = CancelBody(session_hash=action, fn_index=0, event_id=action)
            cancel_single_event(self.page, body.model_dump_json().encode())
        else:
            supersede_events(action, self._cancel_request)
        return is_cancelled() and not was_cancelled
