"""Timelines of long recordings: here and now, for a folder, or as a job."""

import os
import shutil
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple

from sqlalchemy import Connection

from earmark.audio.decode import Source, decode, open_source
from earmark.errors import EarmarkError, NotFoundError, UnavailableError
from earmark.parallel import in_parallel
from earmark.progress import Progress, no_progress
from earmark.services.jobs.queue import JobKind, Jobs, Json, Run, require_job
from earmark.services.schemas.fields import TimelineFields, as_name, check, check_name
from earmark.services.schemas.results import Job, Timeline
from earmark.services.sounds.classifiers import Classifiers
from earmark.services.speakers.galleries import calibration_notices
from earmark.services.speakers.recognition import Recognition
from earmark.services.speakers.rosters import ModelChangedError, Rosters
from earmark.services.store import Store
from earmark.services.timelines.analysis import STAGE, Analysis, analyse
from earmark.services.timelines.archive import Fingerprint, keep, recall
from earmark.services.timelines.labelling import label_voice
from earmark.services.timelines.naming import name_voices, posteriors_of
from earmark.services.timelines.presenting import with_names
from earmark.services.timelines.remembering import enrol_unnamed, excerpts
from earmark.services.timelines.spool import Spool, SpoolFile
from earmark.services.uploads import file_name
from earmark.storage import archive, galleries, jobs, speakers

Publish = Callable[[Connection, Json], None]

_MOST_NAMINGS = 5


class _Draft(NamedTuple):
    fields: TimelineFields
    fingerprint: Fingerprint | None
    """If it is to be remembered."""
    found: Analysis | Json
    """The timeline itself, if it was remembered before."""


class Timelines:
    def __init__(
        self,
        store: Store,
        queue: Jobs,
        rosters: Rosters,
        recognition: Recognition,
        classifiers: Classifiers,
    ) -> None:
        self._store, self._database, self._jobs = store, store.database, queue
        self._rosters, self._recognition, self._classifiers = rosters, recognition, classifiers
        self.spool = Spool(store)
        queue.kinds["timeline"] = JobKind(self._run, with_names, self._release)

    def build(self, audio: Source, *, progress: Progress = no_progress, **options: Any) -> Timeline:
        """Who spoke when, and what sound is on when.

        Options: `name`, `gallery`, `among`, `false_accept_rate`, `num_speakers`, `min_speakers`,
        `max_speakers`, `remember`, `classifier`, `min_segment_seconds`, and those that select
        audio.
        """
        fields = self._check(options, file_name(audio))
        draft = self._draft(audio, fields, progress, self._store.settings.job_threads)
        timeline = self._present(self._finish(draft))
        progress(STAGE, 1)
        return timeline

    def build_each(
        self, recordings: Iterable[tuple[str, Source]], **options: Any
    ) -> Generator[Timeline | EarmarkError, None, None]:
        """For each name and its audio, in order, a timeline or what was wrong with the audio.

        They are analysed side by side, but remembered in turn.
        """
        fields, stopped = self._check(options, None), threading.Event()

        def checkpoint(*_: object) -> None:
            if stopped.is_set():
                raise UnavailableError("cancelled", "The timelines were stopped.")

        def attempt(recording: tuple[str, Source]) -> _Draft | EarmarkError:
            named = fields.model_copy(update={"name": as_name(recording[0])})
            try:
                return self._draft(recording[1], named, checkpoint, 1)
            except (NotFoundError, UnavailableError):
                raise  # It would be the same for every file.
            except EarmarkError as error:
                return error

        n_threads = self._store.settings.job_threads
        for draft in in_parallel(attempt, recordings, n_threads, stopped.set):
            yield draft if isinstance(draft, EarmarkError) else self._present(self._finish(draft))

    def start(self, upload: BinaryIO, **options: Any) -> Job:
        """Keep the upload in the spool, and queue the work for a running server."""
        with self.spool.receiving(upload.seek(0, os.SEEK_END)) as spooled:
            upload.seek(0)
            shutil.copyfileobj(upload, spooled)
            return self.start_spooled(spooled, file_name(upload), **options)

    def start_spooled(self, spooled: SpoolFile, filename: str | None, **options: Any) -> Job:
        fields = self._check(options, filename)
        spooled.finish()
        # What is not audio is refused now, rather than as a failed job.
        decode(spooled, replace(fields.selection, start=0, end=1))
        # Speakers are held by id, so that deleting one leaves no name behind in a job.
        among = self._recognition.speaker_ids(fields.gallery, fields.among) if fields.among else []
        request: Json = {
            "file": spooled.key,
            "name": fields.name,
            "among": among,
            "fields": fields.model_dump(exclude={"among", "name"}),
        }
        job = self._jobs.submit("timeline", request)
        spooled.kept = True
        return job

    def label_voice(self, job_id: int, voice: str, speaker: str) -> Job:
        """Say which enrolled speaker an unknown voice is. Their recordings stay as they are."""
        with self._database.write() as connection:
            label_voice(connection, require_job(connection, job_id), voice, check_name(speaker))
        return self._jobs.get(job_id)

    def sweep(self) -> None:
        """Remove uploads that a crash left without a job."""
        with self._database.read() as connection:
            wanted = {row.request.get("file") for row in jobs.unfinished(connection)}
        self.spool.sweep(wanted)

    def _check(self, options: Json, filename: str | None) -> TimelineFields:
        fields = check(TimelineFields, options)
        if fields.among or not fields.remember:  # Remembering creates a gallery.
            self._recognition.speaker_ids(fields.gallery, fields.among)
        self._classifiers.model_of(fields.classifier)
        name = fields.name or as_name(PurePath(filename or "").stem)
        return fields.model_copy(update={"name": name})

    def _release(self, request: Json) -> None:
        self.spool.remove(request["file"])

    def _run(self, run: Run) -> None:
        def publish(connection: Connection, result: Json) -> None:
            if recording_id := result.get("recording_id"):
                run.update(connection, subject=archive.job_subject(recording_id))
            run.succeed(connection, result)

        with self._database.read() as connection:
            among = [row.name for row in speakers.as_now(connection, run.request["among"]).values()]
        try:
            if len(among) < len(run.request["among"]):
                raise NotFoundError("unknown_speaker", "")
            fields = TimelineFields(
                **run.request["fields"], among=among, name=run.request.get("name")
            )
            path, n_threads = self.spool.path(run.request["file"]), self._store.settings.job_threads
            self._finish(self._draft(path, fields, run.progress, n_threads), publish)
        except NotFoundError as error:  # Its message would keep the deleted name in the job.
            raise NotFoundError(
                error.code, "Something that the request names was deleted."
            ) from None

    def _draft(
        self, audio: Source, fields: TimelineFields, progress: Progress, n_threads: int
    ) -> _Draft:
        with open_source(audio) as file:
            fingerprint = Fingerprint.of(file, fields) if fields.remember else None
            with self._database.read() as connection:
                if earlier := fingerprint and recall(connection, fields.gallery, fingerprint):
                    return _Draft(fields, fingerprint, earlier)
            models = self._recognition.model, self._classifiers.model_of(fields.classifier)[1]
            recognise = partial(posteriors_of, self._recognition, fields)
            analysis = analyse(file, fields, models, recognise, self._store, progress, n_threads)
        return _Draft(fields, fingerprint, analysis)

    def _finish(self, draft: _Draft, publish: Publish | None = None) -> Json:
        """`publish` is called in the transaction that remembers it, if there is one."""
        fields, fingerprint, found = draft
        if isinstance(found, Analysis):
            with closing(found.diarisation):
                if fingerprint:
                    return self._remember(found, fields, fingerprint, publish)
                found = self._named(found, fields)
        if publish:
            with self._database.write() as connection:
                publish(connection, found)
        return found

    def _named(self, analysis: Analysis, fields: TimelineFields) -> Json:
        gallery = self._database.look_up(galleries.find, fields.gallery)
        nobody = (fields.remember and not gallery) or not (
            self._rosters.current(fields.gallery)[1].members
        )
        notices = calibration_notices(gallery) if gallery else []
        return analysis.result | {
            "name": fields.name,
            "voices": name_voices(analysis, None if nobody else self._recognition, fields),
            "warnings": analysis.result["warnings"] + [notice.model_dump() for notice in notices],
        }

    def _remember(
        self,
        analysis: Analysis,
        fields: TimelineFields,
        fingerprint: Fingerprint,
        publish: Publish | None,
    ) -> Json:
        for attempt in count(1):
            before = self._database.look_up(galleries.find, fields.gallery)
            result, (model_id, model) = self._named(analysis, fields), self._rosters.model()
            takes = excerpts(analysis, result, model)
            try:
                with self._database.write() as connection:
                    gallery = galleries.find_or_create(connection, fields.gallery)
                    self._rosters.require_model(gallery, model_id)
                    if earlier := recall(connection, fields.gallery, fingerprint):
                        result = earlier
                    elif gallery.revision != (before.revision if before else 0) and (
                        attempt < _MOST_NAMINGS
                    ):
                        continue  # Another timeline may just have enrolled one of these voices.
                    else:
                        for voice in result["voices"]:
                            if take := takes.get(voice["voice"]):
                                new_id = enrol_unnamed(connection, gallery, take, model)
                                voice |= {"speaker": new_id, "posterior": 1}
                            elif speaker_id := voice["speaker"]:
                                row = speakers.as_now(connection, [speaker_id]).get(speaker_id)
                                voice["speaker"] = row and row.id
                        result = keep(connection, gallery, fingerprint, result)
                    if publish:
                        publish(connection, result)
                    break
            except ModelChangedError:
                continue
        return result

    def _present(self, result: Json) -> Timeline:
        with self._database.read() as connection:
            return with_names(connection, result)
