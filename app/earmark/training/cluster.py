"""`Workers` on a Dask cluster, which recomputes whatever a lost worker held."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Any, TypeVar
from uuid import uuid4

from distributed import Client, KilledWorker, Security
from distributed.comm.core import connect as open_connection

from earmark import __version__
from earmark.errors import UnavailableError

T = TypeVar("T")

_CONNECT_S = 10

logger = logging.getLogger(__name__)

_made: dict[str, object] = {}  # On a worker: the latest shared value.
_making = threading.Lock()


@dataclass(frozen=True)
class _Shared:
    """Each worker makes its own. As a task's result, it would draw all tasks to one worker."""

    key: str
    make: Callable[[], object]

    def value(self) -> object:
        with _making:
            if self.key not in _made:
                _made.clear()
                _made[self.key] = self.make()
            return _made[self.key]


@dataclass(frozen=True)
class Cluster:
    client: Any

    def share(self, make: Callable[[], object]) -> _Shared:
        return _Shared(uuid4().hex, make)

    def keep(self, work: Callable[..., object], items: Iterable[Any], *shared: Any) -> list[Any]:
        task = partial(_call, work, shared)
        return self.client.map(task, list(items), key=f"earmark-{uuid4().hex}", pure=False)

    def map(self, work: Callable[..., T], items: Iterable[Any], *shared: Any) -> Iterator[T]:
        futures = deque(self.keep(work, items, *shared))
        while futures:
            yield futures.popleft().result()


def _call(work: Callable[..., T], shared: tuple[_Shared, ...], item: object) -> T:
    return work(item, *(each.value() for each in shared))


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        asyncio.run(_greet(address))
    except (OSError, ValueError) as error:
        detail = (
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
            "prints, such as tcp://127.0.0.1:8786."
        )
        raise UnavailableError("no_scheduler", detail) from error
    with Client(address, set_as_default=False) as client:
        if not client.nthreads():
            logger.warning("Waiting for a Dask worker.")
            client.wait_for_workers(1)
        _require_this_version(client)
        client.forward_logging("earmark")  # So that skipped files are reported here.
        try:
            yield Cluster(client)
        except KilledWorker as error:
            detail = "The workers keep dying at one task. Give them more memory."
            raise UnavailableError("workers_died", detail) from error


async def _greet(address: str) -> None:
    """A client would wait for ever on another service's port, and is noisy about a bad address."""
    options = Security().get_connection_args("client")
    connection = await asyncio.wait_for(open_connection(address, **options), _CONNECT_S)
    await connection.close()


def _require_this_version(client: Any) -> None:
    """Otherwise the first task fails with an error about unpickling."""
    try:
        found = client.run(metadata.version, "earmark").values()
        versions = {*found, client.run_on_scheduler(metadata.version, "earmark")}
    except ImportError:
        versions = set()
    if versions != {__version__}:
        detail = f"Install Earmark {__version__} on the scheduler and on every worker."
        raise UnavailableError("cluster_version", detail)
