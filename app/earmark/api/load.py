"""What each worker of a server has in hand, in memory that they share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.sharedctypes import RawArray
from typing import Any

_COLUMNS = ("uploads", "streams", "others", "last turn")


class Load:
    """A worker writes only its own row, so there is no lock for one that dies to keep."""

    def __init__(self, n_workers: int = 1) -> None:
        self.n_workers, self.worker = n_workers, 0
        size = n_workers * len(_COLUMNS)
        self._table: Any = RawArray("q", size) if n_workers > 1 else [0] * size

    def column(self, name: str) -> list[int]:
        return self._table[_COLUMNS.index(name) :: len(_COLUMNS)]

    @contextmanager
    def holding(self, queue: str) -> Iterator[None]:
        self._table[self._cell(queue)] += 1
        try:
            yield
        finally:
            self._table[self._cell(queue)] -= 1

    @property
    def turns(self) -> list[int]:
        """When each last took a connection, or else became ready. Until then, 0."""
        return self.column("last turn")

    def go_to_the_back(self) -> None:
        self._table[self._cell("last turn")] = time.monotonic_ns()

    def forget(self, worker: int) -> None:
        self._table[worker * len(_COLUMNS) : (worker + 1) * len(_COLUMNS)] = [0] * len(_COLUMNS)

    def _cell(self, name: str) -> int:
        return self.worker * len(_COLUMNS) + _COLUMNS.index(name)
