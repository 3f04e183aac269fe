"""ASGI middleware that blocks Gradio's unused routes and limits the size of requests."""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from saliency_app.web import gradio_hooks, limits, upload_directory
from saliency_app.web.file_arguments import INVALID_DATA_URL_MESSAGE, make_size_error, save_data_url
from saliency_core import SaliencyError

# Some of the other routes fetch URLs, run ffmpeg on the request body or save a session to disk.
_ALLOWED_ROUTES = re.compile(
    r"(info|openapi\.json|app_id|startup-events|theme\.css|upload|upload_progress|cancel|reset)/?"
    r"|(queue|call|run|heartbeat)/.+|stream/\w+(/close)?"
)
_DATA_URL = re.compile(rb'("(?:url|path)"\s*:\s*)("data:[^"]*")')


class RequestLimitMiddleware:
    """Passes on only small request bodies, which bounds the memory of a full queue."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._unpack_lock = asyncio.Lock()
        self._incoming_bytes = 0  # These may be spooled to disk, where cleanup cannot free them.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        route = scope["path"].partition("/gradio_api/")[2]
        is_served_file = route.startswith("file=") and upload_directory.contains_file(
            route.removeprefix("file=")
        )
        if route and not (is_served_file or _ALLOWED_ROUTES.fullmatch(route)):
            return await JSONResponse({"detail": "not available"}, 403)(scope, receive, send)
        if scope["method"] in ("GET", "HEAD"):
            return await self._app(scope, receive, send)
        try:
            with self._count_bytes(receive) as receive_counted:
                if route == "upload":  # Gradio writes these to disk, and limits each file's size.
                    return await self._app(scope, receive_counted, send)
                body = await self._read_bounded_body(Request(scope, receive_counted), route)
        except ClientDisconnect:
            return None
        except SaliencyError as error:
            return await JSONResponse({"detail": str(error)}, 413)(scope, receive, send)
        if route == "cancel":
            body = gradio_hooks.cancel_single_event(scope["app"].get_blocks(), body)
        pending_messages: list[Message] = [{"type": "http.request", "body": body}]

        async def replay_body() -> Message:
            return pending_messages.pop() if pending_messages else await receive()

        return await self._app(scope, replay_body, send)

    @contextmanager
    def _count_bytes(self, receive: Receive) -> Iterator[Receive]:
        request_bytes = 0

        async def receive_counted() -> Message:
            nonlocal request_bytes
            message = await receive()
            request_bytes += (size := len(message.get("body", b"")))
            self._incoming_bytes += size
            is_large = request_bytes > limits.MAX_REQUEST_MEGABYTES << 20
            if is_large and self._incoming_bytes > limits.MAX_INCOMING_MEGABYTES << 20:
                raise SaliencyError("Too much is being sent to the server at once. Try again soon.")
            return message

        try:
            yield receive_counted
        finally:
            self._incoming_bytes -= request_bytes

    async def _read_bounded_body(self, request: Request, route: str) -> bytes:
        """Read the body. A large one is spooled to disk, and its data URLs become uploads."""
        max_memory_bytes = max_bytes = limits.MAX_REQUEST_MEGABYTES << 20
        if not route.startswith("stream/"):  # Webcam frames must never be written to disk.
            max_bytes += (limits.MAX_FILE_MEGABYTES << 20) * 4 // 3  # As base64.
        if int(request.headers.get("content-length", 0)) > max_bytes:
            raise make_size_error()
        with SpooledTemporaryFile(max_memory_bytes, dir=str(upload_directory.get_root())) as spool:
            async for chunk in request.stream():
                if spool.tell() + len(chunk) > max_bytes:
                    raise make_size_error()
                spool.write(chunk)
            size = spool.tell()
            spool.seek(0)
            if size <= max_memory_bytes:
                return spool.read()
            async with self._unpack_lock:
                body = await run_in_threadpool(_replace_data_urls, spool)
        if len(body) > max_memory_bytes:
            raise make_size_error()
        return body


def _replace_data_urls(body: IO[bytes]) -> bytes:
    def save_match(match: re.Match[bytes]) -> bytes:
        try:
            data_url = json.loads(match[2])
        except ValueError as error:
            raise SaliencyError(INVALID_DATA_URL_MESSAGE) from error
        return match[1] + json.dumps(save_data_url(data_url)).encode()

    return _DATA_URL.sub(save_match, body.read(), count=limits.MAX_BATCH_FILES)
