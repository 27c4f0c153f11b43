"""Where training's maps run: on this machine's cores, or on a Dask cluster."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from earmark.errors import missing_extra
from earmark.parallel import in_parallel

T = TypeVar("T")

Handle = Any
"""Stands for a value that the workers hold. As an argument of a task, it becomes that value."""


class Workers(Protocol):
    """Tasks must depend on their arguments alone, since a lost one is run again."""

    def share(self, make: Callable[[], object]) -> Handle:
        """A large value that many tasks need. One is held at a time."""

    def keep(
        self, work: Callable[..., object], items: Iterable[Any], *shared: Handle
    ) -> list[Handle]:
        """Results that together may not fit in memory."""

    def map(self, work: Callable[..., T], items: Iterable[Any], *shared: Handle) -> Iterator[T]:
        """`work(item, *shared)` for each item, in order."""


@contextmanager
def open_workers(n_threads: int, scheduler: str | None = None) -> Iterator[Workers]:
    if scheduler:
        try:
            from earmark.training.cluster import connect
        except ImportError as error:
            raise missing_extra("A scheduler needs Dask", "dask") from error
        with connect(scheduler) as cluster:
            yield cluster
        return
    with tempfile.TemporaryDirectory(prefix="earmark-") as folder:
        yield _Threads(n_threads, Path(folder))


@dataclass(frozen=True)
class _Spooled:
    """Made when it is first wanted, and from then on read from a private folder."""

    make: Callable[[], object]
    path: Path

    def load(self) -> object:
        if self.path.exists():
            return pickle.loads(self.path.read_bytes())
        self.path.write_bytes(pickle.dumps(value := self.make()))
        return value


@dataclass(frozen=True)
class _Threads:
    n_threads: int
    spool: Path

    def share(self, make: Callable[[], object]) -> Handle:
        return make()

    def keep(
        self, work: Callable[..., object], items: Iterable[Any], *shared: Handle
    ) -> list[Handle]:
        return [_Spooled(partial(work, item, *shared), self.spool / uuid4().hex) for item in items]

    def map(self, work: Callable[..., T], items: Iterable[Any], *shared: Handle) -> Iterator[T]:
        def run(item: object) -> T:
            return work(item.load() if isinstance(item, _Spooled) else item, *shared)

        return in_parallel(run, items, self.n_threads)
