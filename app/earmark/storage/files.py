"""SQLite files as wholes: checking, copying and replacing them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from earmark.storage.database import WAIT_S
from earmark.storage.faults import faults_as_errors, is_damage


def is_sound(file: Path) -> bool:
    with faults_as_errors():
        try:
            with _reading(file) as connection:
                return connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                return False
            raise


def copy_over(source: Path, target: Path) -> None:
    """In place and in one transaction, so that those who have the target open see the copy."""
    if not target.exists():
        target.touch(mode=0o600)
    with faults_as_errors(), _reading(source) as original:
        original.execute("PRAGMA schema_version").fetchall()  # Is it a database at all?
        try:
            _write(original, target)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            os.truncate(target, 0)  # SQLite will not even overwrite a file without a header.
            _write(original, target)


def _write(original: sqlite3.Connection, target: Path) -> None:
    with closing(sqlite3.connect(target, WAIT_S)) as copy:
        original.backup(copy)


@contextmanager
def _reading(file: Path) -> Iterator[sqlite3.Connection]:
    # By its path: SQLite refuses the `file://server/share` URI of a Windows network folder.
    with closing(sqlite3.connect(file, WAIT_S)) as connection:
        connection.execute("PRAGMA query_only = ON")
        yield connection
