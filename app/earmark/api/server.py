"""Starting a server, as one process or several."""

import os
import socket
from typing import Any

from earmark.api.access import is_exposed
from earmark.api.load import Load
from earmark.api.supervisor import supervise
from earmark.api.worker import Worker
from earmark.errors import ConflictError, UnavailableError
from earmark.services.earmark import Earmark
from earmark.services.settings import Settings

_BACKLOG = 2048


def address_of(settings: Settings) -> str:
    host = "127.0.0.1" if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


def require_free_port(settings: Settings) -> None:
    """Found out before a key is made and printed, and said in plain words."""
    _listen(settings).close()


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        where = f"{settings.host}, port {settings.port}"
        detail = f"Cannot listen on {where}: {os.strerror(error.errno or 0)}. Try another --port."
        raise UnavailableError("address_unavailable", detail) from error


def secure(earmark: Earmark) -> str | None:
    """Other machines must never reach a server without keys. Returns a key if it made one."""
    if not is_exposed(earmark.settings) or earmark.keys.ring():
        return None
    try:
        return earmark.keys.create("first")
    except ConflictError:  # Another server on this database was quicker.
        return None


def run(earmark: Earmark, greeting: str = "") -> None:
    """Until a signal ends it. The greeting is printed once requests are answered."""
    if (n_workers := earmark.settings.n_processes()) == 1:
        Worker(earmark, Load(), greeting).work()
    else:
        supervise(earmark, _listen(earmark.settings), n_workers, greeting)


def serve(**overrides: Any) -> None:
    earmark = Earmark(upgrade=False, **overrides)  # The job workers will do it.
    settings = earmark.settings
    require_free_port(settings)
    link = address_of(settings)
    if key := secure(earmark):
        print(f"Admin key, shown only this once: {key}", flush=True)
        link += f"/#key={key}"
    print(f"Earmark is starting at {link}", flush=True)
    run(earmark)
