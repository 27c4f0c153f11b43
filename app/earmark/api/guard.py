"""Middleware that refuses a request early: no access, no capacity, or too large."""

import re
from urllib.parse import unquote

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.api.access import Access
from earmark.api.problems import Problem
from earmark.api.warm_up import OWN_REQUEST
from earmark.errors import EarmarkError, TooLargeError, UnavailableError
from earmark.services.earmark import Earmark

_AUDIO_PATHS = re.compile("/(enroll|identify|verify|classify-clip|classifiers/[^/]+/examples)")
_SMALL_BODY_MB = 0.1


class Guard:
    def __init__(self, app: ASGIApp, earmark: Earmark) -> None:
        self._app, self._settings, self._access = app, earmark.settings, Access(earmark)
        self._capacity = {
            "http": earmark.settings.max_queue,
            "websocket": earmark.settings.max_streams,
        }
        self._active = dict.fromkeys(self._capacity, 0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kind = scope["type"]
        if OWN_REQUEST in scope:
            await self._access.refresh()
        if kind not in self._capacity or OWN_REQUEST in scope:
            await self._app(scope, receive, send)
            return
        scope["path"] = _routable(scope["raw_path"])
        try:
            await self._access.check(scope)
            if self._active[kind] >= self._capacity[kind] and scope["path"] not in (
                "/health",
                "/metrics",
            ):
                raise UnavailableError("busy", "The server is at capacity. Try again shortly.")
            receive = self._limited(scope, receive)
        except EarmarkError as error:
            await Problem.from_error(error).response()(scope, receive, send)
            return
        self._active[kind] += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._active[kind] -= 1

    def _limited(self, scope: Scope, receive: Receive) -> Receive:
        """Starlette's own limit answers in plain text, which clients cannot tell from a proxy's."""
        limit_mb, advice = _SMALL_BODY_MB, "This route takes no audio."
        if scope["path"] == "/timeline":
            limit_mb, advice = self._settings.max_timeline_mb, "Send just the sound track."
        elif _AUDIO_PATHS.fullmatch(scope["path"]):
            limit_mb, advice = self._settings.max_upload_mb, "Send a shorter or compressed file."
        received = 0

        def check(n_bytes: int) -> None:
            if n_bytes > limit_mb * 1e6:
                raise TooLargeError("too_large", f"The request is over {limit_mb:g} MB. {advice}")

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            check(received := received + len(message.get("body", b"")))
            return message

        if limit_mb != _SMALL_BODY_MB:  # An upload to a mistyped route should get its 404.
            check(int(Headers(scope=scope).get("content-length", 0)))
        return counting


def _routable(raw_path: bytes) -> str:
    """Decode the path, but keep a slash inside a name from splitting it."""
    segments = (unquote(part, errors="replace") for part in raw_path.split(b"/"))
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in segments)
