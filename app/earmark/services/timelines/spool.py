"""Uploads that wait for a timeline. One counts towards the quota while it is still arriving."""

import io
import os
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from earmark.errors import UnavailableError
from earmark.services.store import Store, os_errors_as_ours

_RECOUNT_EVERY_BYTES = 1 << 20
_ORPHAN_AFTER_S = 120


class Spool:
    def __init__(self, store: Store) -> None:
        self._folder, self._settings = store.spool, store.settings

    def path(self, name: str) -> Path:
        return self._folder / name

    @contextmanager
    def receiving(self, expected_bytes: int = 0) -> Iterator["SpoolFile"]:
        """A new file, which is removed on leaving unless it has been kept."""
        name = uuid.uuid4().hex
        file = None
        try:
            with os_errors_as_ours():
                self.require_room(expected_bytes)
                with SpoolFile(self, name) as file:
                    yield file
        finally:
            if not (file and file.kept):
                self.remove(name)

    def require_room(self, n_bytes: int) -> None:
        used = 0
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                used += path.stat().st_size
        if used + n_bytes > self._settings.spool_quota_mb * 1e6:
            raise UnavailableError("busy", "Too much audio is waiting for timelines. Try later.")

    def remove(self, name: str) -> None:
        with suppress(OSError):  # The sweep will try again.
            self.path(name).unlink()

    def sweep(self, wanted: Collection[str]) -> None:
        """An upload that is still arriving has no job yet, but has been written to lately."""
        stale = time.time() - _ORPHAN_AFTER_S - self._settings.idle_timeout_s
        for path in self._folder.iterdir():
            with suppress(OSError):
                if path.name not in wanted and path.stat().st_mtime < stale:
                    path.unlink()


class SpoolFile(io.BufferedRandom):
    def __init__(self, spool: Spool, key: str) -> None:
        super().__init__(io.FileIO(spool.path(key), "x+"))
        self.key, self.kept = key, False
        self._spool, self._uncounted = spool, 0

    def write(self, content: Any) -> int:
        self._uncounted += len(content)
        if self._uncounted >= _RECOUNT_EVERY_BYTES:
            self._spool.require_room(len(content))
            self._uncounted = 0
        return super().write(content)

    def finish(self) -> None:
        self.flush()
        self._spool.require_room(0)
        os.fsync(self.fileno())
