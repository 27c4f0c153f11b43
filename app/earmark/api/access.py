"""Who may call what. This runs before any of a request's body is read."""

import ipaddress
import math
import time
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import Scope

from earmark.api.problems import ForbiddenError, UnauthorisedError
from earmark.services.earmark import Earmark
from earmark.services.keys import KeyRing

_PUBLIC_PATHS = ("/", "/health", "/docs", "/openapi.json")
_RECOGNITION_PATHS = ("/identify", "/verify", "/classify-clip", "/stream")
_KEYS_FRESH_S = 1


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Access:
    def __init__(self, earmark: Earmark) -> None:
        self._keys = earmark.keys
        self._exposed = not is_loopback(earmark.settings.host)
        self._allowed_hosts = {host.lower() for host in earmark.settings.allowed_hosts}
        self._ring, self._read_at = KeyRing({}), -math.inf

    async def check(self, scope: Scope) -> None:
        headers, path = Headers(scope=scope), scope["path"]
        if path in _PUBLIC_PATHS or path.startswith("/console/"):
            return
        self._check_origin(headers)
        await self.refresh()
        if not self._ring and not self._exposed:
            self._check_host(headers)
            return
        granted = self._ring.scope_of(_offered_key(headers, scope))
        if granted is None:
            raise UnauthorisedError("no_key", "Send a valid key as `Authorization: Bearer KEY`.")
        if granted != "admin" and path not in _RECOGNITION_PATHS:
            raise ForbiddenError(
                "wrong_scope", "A recognition key may only identify, verify and classify."
            )

    async def refresh(self) -> None:
        if time.monotonic() - self._read_at > _KEYS_FRESH_S:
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

    def _check_host(self, headers: Headers) -> None:
        """Without keys, another site could point its own name at this machine and be let in."""
        name = _hostname(f"//{headers.get('host', '')}")
        if not is_loopback(name) and name not in self._allowed_hosts:
            raise ForbiddenError(
                "foreign_host",
                "Without keys, only localhost is served. Create a key with `earmark keys create`.",
            )


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _offered_key(headers: Headers, scope: Scope) -> str:
    # Browsers cannot set headers on a WebSocket, and a key in the URL would end up in logs.
    words = headers.get("authorization", "").split() or scope.get("subprotocols", [])
    return str(words[1]) if len(words) == 2 and words[0].lower() == "bearer" else ""
