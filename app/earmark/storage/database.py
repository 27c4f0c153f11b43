"""Connections and transactions. Writers go one at a time; a reader sees one moment."""

import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    PoolProxiedConnection,
    Row,
    Select,
    Table,
    create_engine,
    event,
    exc,
    make_url,
    text,
)

from earmark.errors import UnavailableError, missing_extra
from earmark.storage.faults import faults_as_errors

Record = Row[*tuple[Any, ...]]
T = TypeVar("T")

WAIT_S = 30
_MOST_REMEMBERED = 256
_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN = {
    "sqlite": {"read": "BEGIN", "glance": "BEGIN IMMEDIATE", "write": "BEGIN IMMEDIATE"},
    "postgresql": {
        "read": _SNAPSHOT,
        "glance": _SNAPSHOT,
        # At a stricter level, a writer would not see what it has just waited for.
        "write": "BEGIN ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL lock_timeout = '{WAIT_S}s'; SELECT pg_advisory_xact_lock(1)",
    },
}
_ENGINE_OPTIONS = {
    "isolation_level": "AUTOCOMMIT",  # Transactions are begun by hand, to choose their locks.
    "hide_parameters": True,  # Errors are logged, and must not hold names or audio.
    "max_overflow": 40,
}


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self.dialect = self.engine.dialect.name
        # Writers of one process queue here, since SQLite's own waiting sleeps and polls.
        self._writing = threading.Lock()
        self._watcher: PoolProxiedConnection | None = None
        self._watching = threading.Lock()
        self._remembered = lru_cache(_MOST_REMEMBERED)(lambda _, *call: self._ask(*call))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._transaction("read") as connection:
            yield connection

    @contextmanager
    def glance(self) -> Iterator[Connection]:
        """A read that holds up no other reader, however long it takes.

        In SQLite a writer that waits to commit shuts readers out, so this takes the writer's turn.
        """
        with self._transaction("glance") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if not self._writing.acquire(timeout=WAIT_S):
            raise UnavailableError("storage_unavailable", "The database is busy. Try again later.")
        try:
            with self._transaction("write") as connection:
                yield connection
        finally:
            self._writing.release()

    def look_up(self, query: Callable[..., T], *arguments: Hashable) -> T:
        """Run a query in a read of its own. With SQLite, the answer is kept until anyone writes."""
        if self.dialect != "sqlite":
            return self._ask(query, *arguments)
        with self._watching, faults_as_errors():
            # The number changes when another connection commits, so this one must never write.
            self._watcher = self._watcher or self.engine.raw_connection()
            [version] = self._watcher.execute("PRAGMA data_version").fetchall()
        return self._remembered(version, query, *arguments)

    def _ask(self, query: Callable[..., T], *arguments: Hashable) -> T:
        with self.read() as connection:
            return query(connection, *arguments)

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[Connection]:
        # Closing rolls back whatever was not committed.
        with faults_as_errors(), self.engine.connect() as connection:
            connection.exec_driver_sql(_BEGIN[self.dialect][mode])
            yield connection
            if mode == "write":
                connection.commit()

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None
            self._remembered.cache_clear()
        self.engine.dispose()


def _engine(url: str) -> Engine:
    try:
        address = make_url(url)
    except (exc.ArgumentError, ValueError):
        address = URL.create("")
    if address.get_backend_name() == "sqlite":
        engine = create_engine(address, connect_args={"timeout": WAIT_S}, **_ENGINE_OPTIONS)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    if address.get_backend_name() not in ("postgresql", "postgres"):
        raise UnavailableError(  # Without the URL, which may hold a password.
            "unsupported_database",
            "EARMARK_DATABASE_URL must look like postgresql://user:password@host:5432/name. "
            "Leave it unset for SQLite.",
        )
    try:
        from earmark.storage.postgresql import watched_engine
    except ImportError as error:
        raise missing_extra("PostgreSQL needs its driver", "postgres") from error
    return watched_engine(address, **_ENGINE_OPTIONS)


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # The rollback journal stays: with WAL, deleted bytes linger until a checkpoint.
    # Large pages suit rows that hold audio and mixtures. Only a new file takes that setting.
    for setting in (
        "page_size = 16384",
        "foreign_keys = ON",
        "secure_delete = ON",
        "synchronous = EXTRA",
    ):
        with closing(connection.execute(f"PRAGMA {setting}")):
            pass


def insert_row(connection: Connection, table: Table, **values: Any) -> int:
    """Add to a numbered table, and return the new id."""
    statement = table.insert().returning(table.c.id)
    return int(connection.execute(statement, {"created_at": time.time(), **values}).scalar_one())


def update_row(connection: Connection, table: Table, row_id: int, **values: Any) -> None:
    if values:
        connection.execute(table.update().where(table.c.id == row_id), values)


def delete_row(connection: Connection, table: Table, row_id: int | str) -> None:
    connection.execute(table.delete().where(table.c.id == row_id))


def last_id(connection: Connection, table: str) -> int:
    """The highest that was ever given out, even if its row is gone."""
    query = {
        "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :table",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))",
    }[connection.dialect.name]
    return connection.scalar(text(query), {"table": table}) or 0


def rows_after(
    connection: Connection, query: Select[Any], after: int = 0, limit: int | None = None
) -> list[Record]:
    """Rows in the order of their `id`."""
    key = query.selected_columns.id
    return list(connection.execute(query.where(key > after).order_by(key).limit(limit)))
