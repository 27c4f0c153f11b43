"""Galleries: separate sets of speakers."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from earmark.errors import NotFoundError
from earmark.services.jobs.queue import Jobs
from earmark.services.schemas.fields import DEFAULT_GALLERY, GalleryChanges, check, check_name
from earmark.services.schemas.notices import damaged_recording
from earmark.services.schemas.paging import read_page
from earmark.services.schemas.results import Gallery, Notice, Page
from earmark.services.store import Store
from earmark.storage import archive, galleries, jobs, speakers, tables
from earmark.storage.database import Record, delete_row, rows_after, update_row


class Galleries:
    def __init__(self, store: Store, queue: Jobs) -> None:
        self._store, self._database, self._jobs = store, store.database, queue

    def list(self, **paging: Any) -> Page[Gallery]:
        with self._database.read() as connection:
            rows, cursor = read_page(connection, galleries.described(), paging)
            items = [_describe(connection, row) for row in rows]
        return Page(items=items, next_cursor=cursor)

    def get(self, name: str) -> Gallery:
        with self._database.read() as connection:
            return _get(connection, check_name(name))

    def update(self, name: str, **changes: Any) -> Gallery:
        """Changes: `false_accept_rate`."""
        name = check_name(name)
        values = check(GalleryChanges, changes).model_dump(exclude_unset=True)
        with self._database.write() as connection:
            update_row(connection, tables.galleries, require_gallery(connection, name).id, **values)
            return _get(connection, name)

    def forget_calibration(self, name: str) -> Gallery:
        """Go back to every model's own probabilities."""
        with self._database.write() as connection:
            gallery = require_gallery(connection, check_name(name))
            update_row(connection, tables.galleries, gallery.id, calibrations={})
            return _get(connection, gallery.name)

    def delete(self, name: str) -> None:
        """With all its speakers. The default gallery comes back empty."""
        name = check_name(name)

        def remove(connection: Connection) -> Sequence[Record]:
            row = require_gallery(connection, name)
            self._store.erasures.add(tables.galleries, row)
            former = speakers.formerly(connection, gallery_id=row.id)
            self._store.erasures.add(tables.speakers, *former)
            return remove_gallery(connection, row)

        def remove_one(connection: Connection) -> bool:
            query = speakers.in_gallery(require_gallery(connection, name).id)
            for speaker in (found := rows_after(connection, query, limit=1)):
                former = speakers.formerly(connection, id=speaker.id)
                self._store.erasures.add(tables.speakers, speaker, *former)
                remove_speaker(connection, speaker)
            return bool(found)

        self._jobs.release(self._store.erase(remove, remove_one))


def remove_gallery(connection: Connection, gallery: Record) -> list[Record]:
    """Returns the jobs that fail for want of it."""
    for recording in rows_after(connection, archive.in_gallery(gallery.id)):
        remove_archived(connection, recording)
    delete_row(connection, tables.galleries, gallery.id)
    if gallery.name != DEFAULT_GALLERY:
        return jobs.forget_name(connection, "gallery", gallery.name)
    galleries.find_or_create(connection, DEFAULT_GALLERY)
    return []


def remove_archived(connection: Connection, recording: Record) -> None:
    """With the jobs that hold its name."""
    jobs.delete_about(connection, archive.job_subject(recording.id))
    delete_row(connection, tables.archive, recording.id)


def remove_speaker(connection: Connection, speaker: Record) -> None:
    delete_row(connection, tables.speakers, speaker.id)
    galleries.log_change(connection, speaker.gallery_id, speaker.id)


def calibration_notices(gallery: Record) -> list[Notice]:
    """For the gallery, and for each answer about it."""
    if not gallery.calibrations or gallery.model_id in gallery.calibrations:
        return []
    detail = (
        "The gallery was calibrated for another model, so it has this model's own probabilities. "
        "Run `earmark calibrate` again, or `earmark galleries forget-calibration`."
    )
    return [Notice(code="calibration_outdated", detail=detail)]


def require_gallery(connection: Connection, name: str) -> Record:
    if row := galleries.find(connection, name):
        return row
    raise NotFoundError("unknown_gallery", f"There is no gallery {name!r}. Enrol someone into it.")


def _get(connection: Connection, name: str) -> Gallery:
    wanted = tables.galleries.c.id == require_gallery(connection, name).id
    return _describe(connection, connection.execute(galleries.described().where(wanted)).one())


def _describe(connection: Connection, row: Record) -> Gallery:
    warnings = calibration_notices(row) + [
        damaged_recording(recording_id, speaker, gallery)
        for recording_id, speaker, gallery in speakers.unusable_recordings(connection, row.model_id)
        if gallery == row.name
    ]
    calibration = row.calibrations.get(row.model_id)
    return Gallery.model_validate(
        {**row._asdict(), "calibration": calibration, "warnings": warnings}
    )
