"""Who may call what. This runs before any of a request's body is read."""

import asyncio
import ipaddress
import math
import time
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import Scope

from earmark.api.problems import ForbiddenError, UnauthorisedError
from earmark.services.earmark import Earmark
from earmark.services.keys import KeyRing
from earmark.services.settings import Settings

KEY_SCOPE = "earmark.key_scope"  # Left in the request, if it needed a key.

_PUBLIC_PATHS = ("/", "/health", "/docs", "/openapi.json")
_RECOGNITION_PATHS = ("/access", "/identify", "/verify", "/compare", "/classify-clip", "/stream")
_KEYS_FRESH_S = 1
_PROXY_HEADER_PREFIXES = ("forwarded", "via", "x-forwarded-", "x-original-", "x-envoy-", "cf-")
_PROXY_HEADER_SUFFIXES = ("-real-ip", "client-ip")
_REMEDY = "Send one from `earmark keys create` as `Authorization: Bearer KEY`."


@lru_cache(16)
def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_exposed(settings: Settings) -> bool:
    """To other machines: directly, or through a proxy, which may leave no trace in a request."""
    return not _is_loopback(settings.host) or bool(settings.allowed_hosts or settings.root_path)


class Access:
    def __init__(self, earmark: Earmark) -> None:
        self._keys = earmark.keys
        self._exposed = is_exposed(earmark.settings)
        self._allowed_hosts = {host.lower() for host in earmark.settings.allowed_hosts}
        self._ring, self._read_at = KeyRing({}, required=True), -math.inf
        self._reading: asyncio.Task[None] | None = None

    async def check(self, scope: Scope) -> None:
        headers, path = Headers(scope=scope), scope["path"]
        if path in _PUBLIC_PATHS or path.startswith("/console/"):
            return
        self._check_origin(headers)
        await self.refresh()
        if not self._ring.required and not self._exposed:
            self._check_local(headers, scope)
            return
        if not (key := _offered_key(headers, scope)):
            raise UnauthorisedError("no_key", f"This server needs a key. {_REMEDY}")
        granted = self._ring.scope_of(key)
        if granted is None:
            raise UnauthorisedError(
                "invalid_key", "The key is wrong or revoked. `earmark keys create` makes a new one."
            )
        if granted != "admin" and path not in _RECOGNITION_PATHS:
            raise ForbiddenError(
                "wrong_scope",
                "A recognition key may only identify, verify, compare, classify and stream.",
            )
        scope[KEY_SCOPE] = granted

    async def refresh(self) -> None:
        """Requests share one read, so that a frozen database ties up one thread."""
        if time.monotonic() - self._read_at > _KEYS_FRESH_S:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(self._read_ring())
            await asyncio.shield(self._reading)

    async def _read_ring(self) -> None:
        self._ring, self._read_at = await run_in_threadpool(self._keys.ring), time.monotonic()

    def _check_origin(self, headers: Headers) -> None:
        origin = headers.get("origin")
        if origin is None or origin.partition("://")[2] == headers.get("host"):
            return
        if _hostname(origin) not in self._allowed_hosts:
            raise ForbiddenError(
                "foreign_origin",
                "Pages on other sites may not call this server. Behind a proxy, add its name to "
                "EARMARK_ALLOWED_HOSTS.",
            )

    def _check_local(self, headers: Headers, scope: Scope) -> None:
        """Without keys, another site could point its own name at this machine and be let in."""
        if not _is_loopback(_hostname(f"//{headers.get('host', '')}")):
            raise ForbiddenError(
                "foreign_host",
                "Without keys, only localhost is served. Create a key with `earmark keys create`.",
            )
        if sign := _sign_of_proxy(headers, scope):
            raise UnauthorisedError(
                "invalid_key" if _offered_key(headers, scope) else "no_key",
                f"This request seems to come through a proxy ({sign}), so it needs a key. "
                f"{_REMEDY}",
            )


def _sign_of_proxy(headers: Headers, scope: Scope) -> str | None:
    for name in headers:
        if name.startswith(_PROXY_HEADER_PREFIXES) or name.endswith(_PROXY_HEADER_SUFFIXES):
            return f"it has the header {name}"
    if headers.get("connection", "").lower() == "upgrade" and "upgrade" not in headers:
        return "it has a proxy's headers for WebSockets"
    # A bare `proxy_pass` in nginx adds no header, but speaks a version that clients have left.
    return "it uses HTTP/1.0" if scope.get("http_version") == "1.0" else None


@lru_cache(16)
def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _offered_key(headers: Headers, scope: Scope) -> str:
    # Browsers cannot set headers on a WebSocket, and a key in the URL would end up in logs.
    words = headers.get("authorization", "").split() or scope.get("subprotocols", [])
    return str(words[1]) if len(words) == 2 and words[0].lower() == "bearer" else ""
