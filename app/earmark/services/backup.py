"""A backup is itself a store, so one routine backs up, restores, and moves between databases."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from earmark.bundles import archive
from earmark.errors import ConflictError, InvalidInputError, UnavailableError
from earmark.services.settings import Settings
from earmark.services.store import DATABASE_FILE, Store, storage_error
from earmark.storage import galleries, models, speakers, tables
from earmark.storage.copying import copy_rows
from earmark.storage.database import rows_after


def back_up(store: Store, folder: Path) -> None:
    """The folder appears only when the backup is whole."""
    if folder.exists():
        raise ConflictError("backup_exists", f"{folder} already exists. Choose a new folder.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
            with closing(_open(Path(scratch, "store"))) as target:
                _copy(store, store.bundles, target)
            target.settings.store.rename(folder)
    except OSError as error:
        raise storage_error(error) from error


def restore(store: Store, folder: Path, *, replace: bool) -> None:
    """Replace everything in one transaction. The backup is only read, even if it is older."""
    with store.database.read() as connection:
        if not replace and (
            speakers.count(connection) or rows_after(connection, tables.classifiers.select(), 0, 1)
        ):
            raise ConflictError(
                "store_not_empty",
                "Restoring would erase what this store holds. If you mean to, pass --replace.",
            )
    address = f"{(folder / DATABASE_FILE).resolve().as_uri()}?mode=ro"
    with tempfile.TemporaryDirectory(dir=store.settings.store, prefix=".restore-") as scratch:
        try:
            with (
                closing(sqlite3.connect(address, uri=True)) as original,
                closing(sqlite3.connect(Path(scratch, DATABASE_FILE))) as copy,
            ):
                original.execute("SELECT version_num FROM alembic_version").fetchall()
                original.backup(copy)
        except sqlite3.Error as error:
            raise InvalidInputError(
                "not_a_backup", f"{folder} is no usable backup: {error}."
            ) from error
        with closing(_open(Path(scratch))) as source:
            _copy(source, folder / "bundles", store)


def _open(folder: Path) -> Store:
    return Store(Settings(store=folder, database_url=None))


def _copy(source: Store, bundles: Path, target: Store) -> None:
    with source.database.read() as reading, target.database.write() as writing:
        for row in models.listed(reading):
            path = bundles / f"{row.id}{archive.SUFFIX}"
            content = path.read_bytes() if path.exists() else b""
            if archive.content_id(content) != row.id:
                raise UnavailableError("damaged_bundle", f"{path} is missing or damaged.")
            archive.publish(content, target.bundles / path.name)
        copy_rows(reading, writing)
        galleries.restart_histories(writing)
