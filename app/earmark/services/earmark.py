"""The services, wired together."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self, overload

from earmark.audio.decode import decode
from earmark.audio.folders import labelled_clips
from earmark.errors import NotFoundError, UnavailableError
from earmark.samples import SAMPLES
from earmark.services.backups import making, restoring
from earmark.services.jobs.queue import Jobs
from earmark.services.keys import Keys
from earmark.services.models.registry import Registry
from earmark.services.models.switching import Models
from earmark.services.models.upgrades import Upgrades
from earmark.services.schemas.fields import DEFAULT_GALLERY, StreamFields, check, check_name
from earmark.services.schemas.results import GalleryCalibration, Notice
from earmark.services.settings import Settings
from earmark.services.sounds.classifiers import Classifiers
from earmark.services.speakers.calibration import Calibrations
from earmark.services.speakers.directory import Speakers
from earmark.services.speakers.enrolment import Enrolments
from earmark.services.speakers.galleries import Galleries
from earmark.services.speakers.matching import Matching
from earmark.services.speakers.recognition import Recognition
from earmark.services.speakers.rosters import Rosters
from earmark.services.store import Store
from earmark.services.timelines.archive import Archive
from earmark.services.timelines.building import Timelines
from earmark.services.timelines.live import LiveSession
from earmark.services.timelines.live_events import EventSession
from earmark.services.timelines.transcripts import add_speakers

_PRELOADED_GALLERIES = 20


class Earmark:
    """Opens a store, creating it if need be. Threads, servers and other programs may share it.

    Audio is a path, bytes, a binary file, or an array with `sample_rate`. Options have the names
    of the HTTP fields.

    A store from an earlier version moves to the new built-in models on a thread, and `close`
    waits for that. With `upgrade=False` it is left to another process, or to job workers.
    """

    def __init__(
        self, store: str | Path | None = None, *, upgrade: bool = True, **settings: Any
    ) -> None:
        self.settings = Settings.load(store=store, **settings)
        self._store = Store(self.settings)
        self._store.tidy()
        registry = Registry(self._store)
        self._rosters = Rosters(self._store, registry)
        self._recognition = Recognition(self.settings, self._rosters)

        self.jobs = Jobs(self._store)
        self.keys = Keys(self._store)
        self.galleries = Galleries(self._store, self.jobs)
        self.speakers = Speakers(self._store, registry)
        self.models = Models(self._store, registry, self.jobs)
        self.classifiers = Classifiers(self._store, registry, self.jobs)
        self.timelines = Timelines(
            self._store, self.jobs, self._rosters, self._recognition, self.classifiers
        )
        self.archive = Archive(self._store)

        self._calibrations = Calibrations(self._store, self._rosters, self.jobs)

        self.start_calibrating = self._calibrations.start
        self.enroll = Enrolments(self._store, self._rosters).enroll
        self.identify = self._recognition.identify
        self.verify = self._recognition.verify
        self.compare = Matching(self.settings, self._rosters).compare
        self.classify = self.classifiers.classify
        self.timeline = self.timelines.build
        self.add_speakers = add_speakers

        self.upgrades = Upgrades(self._store, registry, self.jobs)
        if upgrade:
            self.upgrades.start()

    def preload(self) -> None:
        """Do now what the first requests would wait for. A damaged model fails only those."""
        with suppress(UnavailableError):
            model = self._rosters.model()[1]
            evidence = model.reextract(decode(SAMPLES / "clips" / "voice-a.opus").samples)
            model.prepare()
            model.llr([evidence], model.from_stored(evidence))
        for gallery in self.galleries.list(limit=_PRELOADED_GALLERIES).items:
            with suppress(NotFoundError):
                self._rosters.current(gallery.name)

    @overload
    def stream(self, *, events: Literal[True], **options: Any) -> EventSession: ...
    @overload
    def stream(self, *, events: Literal[False] = False, **options: Any) -> LiveSession: ...
    def stream(self, **options: Any) -> LiveSession | EventSession:
        """Options: `events`, and those of `identify` and `classify`. Default: 16 kHz `s16le`."""
        fields = check(StreamFields, options)
        kind = EventSession if fields.events else LiveSession
        return kind(self._recognition, self.classifiers, fields)

    def calibrate(self, *paths: str | Path, gallery: str = DEFAULT_GALLERY) -> GalleryCalibration:
        """Refit a gallery on folders of speakers, or CSV sheets. Unknown names are strangers."""
        clips = labelled_clips(map(Path, paths))
        self.upgrades.wait()  # A calibration holds for one model.
        return self._calibrations.calibrate(check_name(gallery), clips)

    def back_up(self, folder: str | Path) -> list[Notice]:
        """Returns a warning for each thing in the store that is damaged."""
        return making.back_up(self._store, Path(folder))

    def restore(self, folder: str | Path, **options: bool) -> list[Notice]:
        """Options: `replace`, `revive_erased` and `allow_damage`. Returns warnings."""
        self.upgrades.stop()
        try:
            return restoring.restore(self.settings, Path(folder), **options)
        finally:
            self.upgrades.start()

    @staticmethod
    def restore_into(store: str | Path | None, folder: str | Path, **options: bool) -> list[Notice]:
        """Like `restore`, for a store that need not be open, and may be too damaged to open."""
        return restoring.restore(Settings.load(store=store), Path(folder), **options)

    def disconnect(self) -> None:
        """Before a fork, which must not inherit connections. The next call makes new ones."""
        if not self.upgrades.running:
            self._store.close()

    def close(self) -> None:
        try:
            self.upgrades.wait()
        finally:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: object, __: object) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.upgrades.stop()
        self.close()
