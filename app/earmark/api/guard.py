"""Middleware that refuses a request early: no access, no capacity, or too large."""

import re

from starlette.datastructures import Headers
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.api.access import Access
from earmark.api.deadlines import timed_receive, timed_send
from earmark.api.load import Load
from earmark.api.problems import Problem
from earmark.api.text import routable_path
from earmark.api.warm_up import OWN_REQUEST
from earmark.errors import EarmarkError, TooLargeError, UnavailableError
from earmark.services.earmark import Earmark

_AUDIO_PATHS = re.compile(
    "/(enroll|identify|verify|compare|classify-clip|classifiers/[^/]+/examples|galleries/[^/]+/calibrate)"
)
_TRANSCRIPT_PATH = re.compile("/jobs/[^/]+/transcript")
_ALWAYS_ANSWERED = ("/health", "/metrics")
_SMALL_BODY_MB, _TRANSCRIPT_MB = 0.1, 10


class Guard:
    def __init__(self, app: ASGIApp, earmark: Earmark, load: Load) -> None:
        self._app, self._settings, self._access = app, earmark.settings, Access(earmark)
        self._load = load

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if OWN_REQUEST in scope:
            await self._access.refresh()
        if scope["type"] == "lifespan" or OWN_REQUEST in scope:
            await self._app(scope, receive, send)
            return
        try:
            scope["path"] = self._own_path(routable_path(scope["raw_path"]))
            if not scope["path"] and scope["type"] == "http":  # The console's links are relative.
                await RedirectResponse(f"{self._settings.root_path}/")(scope, receive, send)
                return
            await self._access.check(scope)
            queue = self._queue_with_room(scope)
            receive = self._limited(scope, receive)
        except EarmarkError as error:
            await Problem.from_error(error).response()(scope, receive, send)
            return
        timeout_s = self._settings.idle_timeout_s
        receive = self._rechecked(scope, timed_receive(receive, timeout_s))
        with self._load.holding(queue):
            await self._app(scope, receive, timed_send(send, timeout_s))

    def _own_path(self, path: str) -> str:
        """Health checks come straight to the server, without the proxy's prefix."""
        prefix = self._settings.root_path
        return path.removeprefix(prefix) if f"{path}/".startswith(f"{prefix}/") else path

    def _queue_with_room(self, scope: Scope) -> str:
        """Uploads have a queue of their own, so that slow ones do not shut out other routes."""
        queue, capacity = "others", self._settings.max_queue
        if scope["type"] == "websocket":
            queue, capacity = "streams", self._settings.max_streams
        elif self._size_limit(scope):
            queue = "uploads"
        counts = self._load.column(queue)
        # Whoever did not choose the number of workers could not tell what a limit for each means.
        held = counts[self._load.worker] if self._settings.workers else sum(counts)
        if held >= capacity and scope["path"] not in _ALWAYS_ANSWERED:
            raise UnavailableError("busy", "The server is at capacity. Try again shortly.")
        return queue

    def _size_limit(self, scope: Scope) -> tuple[float, str] | None:
        """In megabytes, with advice. None for a route that takes no audio."""
        if scope.get("method") != "POST":
            return None
        if scope["path"] == "/timeline":
            return self._settings.max_timeline_mb, "Send just the sound track."
        if _TRANSCRIPT_PATH.fullmatch(scope["path"]):
            return _TRANSCRIPT_MB, "Send the transcript alone, without audio."
        if _AUDIO_PATHS.fullmatch(scope["path"]):
            return self._settings.max_upload_mb, "Send a shorter or compressed file."
        return None

    def _limited(self, scope: Scope, receive: Receive) -> Receive:
        """Starlette's own limit answers in plain text, which clients cannot tell from a proxy's."""
        limit = self._size_limit(scope)
        limit_mb, advice = limit or (_SMALL_BODY_MB, "This route takes no audio.")
        received = 0

        def check(n_bytes: int) -> None:
            if n_bytes > limit_mb * 1e6:
                raise TooLargeError("too_large", f"The request is over {limit_mb:g} MB. {advice}")

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            check(received := received + len(message.get("body", b"")))
            return message

        if limit:  # An upload to a mistyped route should get its 404.
            check(int(Headers(scope=scope).get("content-length", 0)))
        return counting

    def _rechecked(self, scope: Scope, receive: Receive) -> Receive:
        """A key may be revoked while a stream is open, or an upload is on its way."""

        async def checking() -> Message:
            message = await receive()
            if message["type"].endswith((".receive", ".request")) and not message.get("more_body"):
                await self._access.check(scope)
            return message

        return checking
