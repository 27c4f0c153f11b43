"""Deleting from a SQLite file: giving the space back, and working when there is none.

Overwriting what is deleted needs a journal of the same size. On a full disk the pages are instead
cut off the file, a few at a time, in the room that a reserve file has kept.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from earmark.errors import UnavailableError
from earmark.storage.database import Database
from earmark.storage.faults import faults_as_errors

_RESERVE_BYTES = 4 << 20
_PAGES_AT_ONCE = 64  # Their journal must fit in the reserve.


def keep_reserve(path: Path) -> None:
    with suppress(OSError):
        if not path.exists() or path.stat().st_size < _RESERVE_BYTES:
            path.touch(mode=0o600)
            path.write_bytes(os.urandom(_RESERVE_BYTES))  # A file system may compress zeros.


def make_shrinkable(database: Database) -> None:
    """This rewrites the file, once. Without the room for that, it is left to a later start."""
    if database.dialect != "sqlite":
        return
    with suppress(UnavailableError), faults_as_errors(), database.engine.connect() as connection:
        file = Path(database.engine.url.database or "")
        if not _shrinkable(connection) and shutil.disk_usage(file).free > 2 * file.stat().st_size:
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            connection.exec_driver_sql("VACUUM")


@contextmanager
def without_overwriting(connection: Connection) -> Iterator[None]:
    """What is deleted in here stays in the file until `shrink`."""
    if not _shrinkable(connection):
        yield
        return
    connection.exec_driver_sql("PRAGMA secure_delete = FAST").close()
    try:
        yield
    finally:
        connection.exec_driver_sql("PRAGMA secure_delete = ON").close()


def shrink(database: Database) -> None:
    """Cut off every free page."""
    while database.dialect == "sqlite":
        with database.read() as connection:
            if not (_shrinkable(connection) and _pragma(connection, "freelist_count")):
                return
        with database.write() as connection, closing(connection.connection.cursor()) as cursor:
            for _ in range(_PAGES_AT_ONCE):  # The driver stops the statement after its first page.
                cursor.execute("PRAGMA incremental_vacuum(1)")


def _shrinkable(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite" and bool(_pragma(connection, "auto_vacuum"))


def _pragma(connection: Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())
