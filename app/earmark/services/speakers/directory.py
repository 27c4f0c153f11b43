"""Enrolled speakers: listing, editing, exporting and erasing them."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection

from earmark.bundles.blobs import from_blob, to_blob
from earmark.errors import ConflictError, NotFoundError
from earmark.services.kept_audio import KeptAudio
from earmark.services.models.registry import Registry
from earmark.services.schemas.fields import (
    DEFAULT_GALLERY,
    RenameFields,
    SpeakerChanges,
    check,
    check_name,
)
from earmark.services.schemas.paging import read_page
from earmark.services.schemas.results import Appearance, Page, Recording, Speaker, SpeakerExport
from earmark.services.speakers.exporting import export_json
from earmark.services.speakers.galleries import remove_speaker, require_gallery
from earmark.services.speakers.renaming import rename_speaker
from earmark.services.store import Store
from earmark.speakers.model import SpeakerModel
from earmark.storage import archive, galleries, speakers, tables
from earmark.storage.database import Record, delete_row, update_row

ADVISED_SPEECH_S = 20


class Speakers:
    def __init__(self, store: Store, registry: Registry) -> None:
        self._store, self._database, self._registry = store, store.database, registry

    def list(self, *, gallery: str = DEFAULT_GALLERY, **paging: Any) -> Page[Speaker]:
        with self._database.read() as connection:
            home = require_gallery(connection, check_name(gallery))
            rows, cursor = read_page(connection, speakers.in_gallery(home.id), paging)
            items = describe_speakers(connection, home, rows)
        return Page(items=items, next_cursor=cursor)

    def get(self, speaker: str, *, gallery: str = DEFAULT_GALLERY) -> Speaker:
        with self._database.read() as connection:
            return _get(connection, gallery, speaker)

    def update(self, speaker: str, *, gallery: str = DEFAULT_GALLERY, **changes: Any) -> Speaker:
        """Changes: `display_name`, and `metadata`, which is replaced whole."""
        values = check(SpeakerChanges, changes).model_dump(exclude_unset=True)
        with self._database.write() as connection:
            _, row = _require(connection, gallery, speaker)
            update_row(connection, tables.speakers, row.id, **values)
            if values.get("display_name", row.display_name) != row.display_name:
                galleries.log_change(connection, row.gallery_id, row.id)
            return _get(connection, gallery, speaker)

    def rename(self, speaker: str, to: str, **options: Any) -> Speaker:
        """Options: `gallery`, `to_gallery`, and `if_exists`, which is `fail` or `merge`."""
        fields = check(RenameFields, {"to": to, **options})
        with self._database.write() as connection:
            home, row = _require(connection, fields.gallery, speaker)
            row = rename_speaker(connection, row, fields)
            model = self._registry.load(home.model_id, SpeakerModel)
            refresh_voiceprint(connection, row, home.model_id, model)
            return _get(connection, fields.to_gallery or fields.gallery, fields.to)

    def appearances(
        self, speaker: str, *, gallery: str = DEFAULT_GALLERY, **paging: Any
    ) -> Page[Appearance]:
        """Their turns in the recordings that were remembered."""
        with self._database.read() as connection:
            _, row = _require(connection, gallery, speaker)
            rows, cursor = read_page(connection, archive.appearances_of(row.id), paging)
        return Page(items=[Appearance.model_validate(row) for row in rows], next_cursor=cursor)

    def audio(
        self, speaker: str, recording_id: int, *, gallery: str = DEFAULT_GALLERY
    ) -> KeptAudio:
        with self._database.read() as connection:
            _recordings_with(connection, _require(connection, gallery, speaker)[1], recording_id)
            return KeptAudio.of(self._database, connection, tables.recordings, recording_id)

    def delete(self, speaker: str, *, gallery: str = DEFAULT_GALLERY) -> None:
        def remove(connection: Connection) -> None:
            _, row = _require(connection, gallery, speaker)
            self._store.erasures.add(
                tables.speakers, row, *speakers.formerly(connection, id=row.id)
            )
            remove_speaker(connection, row)

        self._store.erase(remove)

    def delete_recording(
        self, speaker: str, recording_id: int, *, gallery: str = DEFAULT_GALLERY
    ) -> None:
        def remove(connection: Connection) -> None:
            home, row = _require(connection, gallery, speaker)
            if len(_recordings_with(connection, row, recording_id)) == 1:
                raise ConflictError(
                    "last_recording", "This is the speaker's only recording. Delete the speaker."
                )
            delete_row(connection, tables.recordings, recording_id)
            model = self._registry.load(home.model_id, SpeakerModel)
            refresh_voiceprint(connection, row, home.model_id, model)

        self._store.erase(remove)

    def export(self, speaker: str, *, gallery: str = DEFAULT_GALLERY) -> SpeakerExport:
        """Everything that is held on this person, in memory."""
        pieces = self.export_json(speaker, gallery=gallery)
        return SpeakerExport.model_validate_json(b"".join(pieces))

    def export_json(self, speaker: str, *, gallery: str = DEFAULT_GALLERY) -> Iterator[bytes]:
        """The same as pieces of JSON, which take little memory however much audio there is."""
        with self._database.read() as connection:
            home, row = _require(connection, gallery, speaker)
            details = describe_speakers(connection, home, [row])[0]
        return export_json(self._database, row.id, details)


def unknown_speaker(name: str) -> NotFoundError:
    return NotFoundError(
        "unknown_speaker", f"The gallery has no speaker {name!r}. Check the name, or enrol them."
    )


def describe_speakers(
    connection: Connection, gallery: Record, rows: Sequence[Record]
) -> list[Speaker]:
    held: dict[int, list[Recording]] = {row.id: [] for row in rows}
    for recording in speakers.recordings_of(connection, held):
        held[recording.speaker_id].append(Recording.model_validate(recording))
    described = []
    for row in rows:
        total_s = round(sum(recording.speech_seconds for recording in held[row.id]), 2)
        details = {
            "speaker": row.name,
            "gallery": gallery.name,
            "recordings": held[row.id],
            "speech_seconds": total_s,
            "remaining_speech_seconds": round(max(0, ADVISED_SPEECH_S - total_s), 2),
        }
        described.append(Speaker.model_validate({**row._asdict(), **details}))
    return described


def build_voiceprint(
    connection: Connection, speaker: Record, model_id: str, model: SpeakerModel
) -> None:
    """Does nothing while the model has yet to hear one of the recordings."""
    blobs = speakers.evidence_of(connection, speaker.id, model_id).values()
    if None in blobs:
        return
    summary = mixtures = b""  # With every recording damaged, they are listed but never named.
    if heard := [from_blob(blob) for blob in blobs if blob]:
        summary, mixtures = map(to_blob, model.voiceprint(heard, speaker.method))
    speakers.set_voiceprint(connection, speaker.id, model_id, summary, mixtures)


def refresh_voiceprint(
    connection: Connection, speaker: Record, model_id: str, model: SpeakerModel
) -> None:
    """After a change. Other models' voiceprints go, so that a switch knows to rebuild them."""
    speakers.delete_voiceprints(connection, speaker.id)
    build_voiceprint(connection, speaker, model_id, model)
    galleries.log_change(connection, speaker.gallery_id, speaker.id)


def _require(connection: Connection, gallery: str, speaker: str) -> tuple[Record, Record]:
    home = require_gallery(connection, check_name(gallery))
    if row := speakers.find(connection, home.id, check_name(speaker)):
        return home, row
    raise unknown_speaker(speaker)


def _recordings_with(connection: Connection, speaker: Record, recording_id: int) -> list[int]:
    held = [recording.id for recording in speakers.recordings_of(connection, [speaker.id])]
    if recording_id not in held:
        raise NotFoundError("unknown_recording", f"The speaker has no recording {recording_id}.")
    return held


def _get(connection: Connection, gallery: str, speaker: str) -> Speaker:
    home, row = _require(connection, gallery, speaker)
    return describe_speakers(connection, home, [row])[0]
