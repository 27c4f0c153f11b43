"""The data folder and its database, opened."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from sqlalchemy import Connection

from earmark.bundles.archive import SUFFIX
from earmark.errors import UnavailableError
from earmark.services.schemas.fields import DEFAULT_GALLERY
from earmark.services.settings import Settings
from earmark.storage import galleries, scratch, space
from earmark.storage.database import Database
from earmark.storage.erasures import Erasures
from earmark.storage.schema import migrate

DATABASE_FILE = "earmark.db"
BUNDLES_FOLDER = "bundles"
SEAL_FILE = "backup.json"
"""A backup's checksum, which holds until the backup is opened as a store."""

_POSTGRESQL_FILE = "uses-postgresql"

T = TypeVar("T")


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings, folder = settings, settings.store
        self.bundles, self.spool = folder / BUNDLES_FOLDER, folder / "spool"
        self.erasures, self._reserve = Erasures(folder), folder / "reserve"
        self.database = Database(settings.database_url or sqlite_url(folder / DATABASE_FILE))
        try:
            with os_errors_as_ours():
                self._prepare(folder)
        except BaseException:
            self.close()
            raise

    def _prepare(self, folder: Path) -> None:
        """The folder may be one that the user shares, so what we put in it is private too."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.settings.database_url:
            require_own_database(folder)
            (folder / SEAL_FILE).unlink(missing_ok=True)
            # Closing any handle on the file would drop SQLite's locks, so touch only a new one.
            if not (folder / DATABASE_FILE).exists():
                (folder / DATABASE_FILE).touch(mode=0o600)
        migrate(self.database)
        space.make_shrinkable(self.database)
        if self.database.dialect == "postgresql":
            (folder / _POSTGRESQL_FILE).touch(mode=0o600)
        for own in (self.bundles, self.spool):
            own.mkdir(mode=0o700, exist_ok=True)
        with self.database.read() as connection:
            fresh = galleries.find(connection, DEFAULT_GALLERY) is None
        if fresh:
            with self.database.write() as connection:
                galleries.find_or_create(connection, DEFAULT_GALLERY)

    def erase(
        self, work: Callable[[Connection], T], piece: Callable[[Connection], bool] | None = None
    ) -> T:
        """Run a transaction that deletes, even on a full disk, and give the space back.

        If `work` may be too much for a full disk, `piece` deletes a part of it, and says whether
        there was any.
        """
        try:
            with os_errors_as_ours(), self.database.write() as connection:
                result = work(connection)
        except UnavailableError as error:
            self._spend_reserve(error)
            while piece and self._erase_frugally(piece):
                pass
            result = self._erase_frugally(work)
        self.tidy()
        return result

    def tidy(self) -> None:
        """Remove what deleting and killed processes have left, and keep room to delete in."""
        scratch.sweep(self.settings.store)
        with suppress(UnavailableError):  # The next time will do it.
            try:
                space.shrink(self.database)
            except UnavailableError as error:
                self._spend_reserve(error)
                space.shrink(self.database)
        space.keep_reserve(self._reserve)

    def _erase_frugally(self, work: Callable[[Connection], T]) -> T:
        with (
            os_errors_as_ours(),
            self.database.write() as connection,
            space.without_overwriting(connection),
        ):
            result = work(connection)
        space.shrink(self.database)
        return result

    def _spend_reserve(self, error: UnavailableError) -> None:
        if error.code != "storage_full":
            raise error
        self._reserve.unlink(missing_ok=True)

    def close(self) -> None:
        self.database.close()


def sqlite_url(file: Path) -> str:
    return f"sqlite:///{quote(file.resolve().as_posix())}"


def require_own_database(folder: Path) -> None:
    """An empty database in place of the real one would answer, and be backed up, as if whole."""
    if (folder / _POSTGRESQL_FILE).exists():
        raise UnavailableError(
            "no_database_url",
            f"The store {folder} is used with PostgreSQL. Set EARMARK_DATABASE_URL. To use SQLite "
            f"here instead, delete the file {_POSTGRESQL_FILE} in it.",
        )
    # In this order, since a process that is creating the store makes the database first.
    has_models, file = any((folder / BUNDLES_FOLDER).glob(f"*{SUFFIX}")), folder / DATABASE_FILE
    if has_models and not (file.exists() and file.stat().st_size):
        raise UnavailableError(
            "damaged_store",
            f"The store {folder} has models but no database. If it is used with PostgreSQL, set "
            f"EARMARK_DATABASE_URL. If {DATABASE_FILE} was lost, run `earmark restore BACKUP "
            f"--replace`, or delete {BUNDLES_FOLDER}/ to start afresh.",
        )


@contextmanager
def os_errors_as_ours() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        code = "storage_full" if full else "storage_unavailable"
        detail = f"The store cannot be written to: {error.strerror}."
        raise UnavailableError(code, detail) from error
