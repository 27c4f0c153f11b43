"""Events for live PCM: speakers and sounds, as they start and end."""

import numpy as np

from earmark.audio import Floats
from earmark.audio.decode import downmix
from earmark.services.schemas.fields import StreamFields
from earmark.services.schemas.results import LiveEvent
from earmark.services.sounds.classifiers import Classifiers
from earmark.services.speakers.recognition import Recognition
from earmark.services.timelines.live_sounds import SoundEvents
from earmark.services.timelines.live_speakers import SpeakerEvents
from earmark.services.timelines.pcm import PcmStream

_FOLLOWED_EVERY_S = 0.039
_MOST_FOLLOWED_BYTES = 1 << 15  # More would hold up a caller that has other streams to serve.


class EventSession:
    """Every `start` is followed by an `end` of the same kind and label."""

    def __init__(
        self, recognition: Recognition, classifiers: Classifiers, fields: StreamFields
    ) -> None:
        self._recognition, self._classifiers, self._fields = recognition, classifiers, fields
        self._pcm = PcmStream(fields.selection)
        self._followed_s = 0.0
        recognition.speaker_ids(fields.gallery, fields.among)
        self._begin()

    def add(self, chunk: bytes | np.ndarray) -> bool:
        """Chunks may be of any size. Returns whether `answer` is due.

        This follows the level, so that the analysis is woken only a few times a second.
        """
        self._pcm.add(chunk)
        if self._due or len(self._pcm.pending) > _MOST_FOLLOWED_BYTES:
            return True
        if self._pcm.seconds - self._followed_s >= _FOLLOWED_EVERY_S:
            self._followed_s = self._pcm.seconds
            for block in self._pcm.blocks():
                self._follow(block)
        return self._due

    def answer(self) -> list[LiveEvent]:
        """The events since the last call. Mostly there are none."""
        events = self._events()
        for block in self._pcm.blocks():
            self._follow(block)
            events += self._events()
        return events

    def end(self) -> list[LiveEvent]:
        """The remaining events, which end all that has started. The next chunk starts afresh."""
        try:
            events = self.answer()
            self._follow(self._pcm.tail())
            return events + self._speakers.finish() + self._sounds.finish()
        finally:
            self._begin()

    @property
    def _due(self) -> bool:
        return self._speakers.due or self._sounds.due

    def _begin(self) -> None:
        self._pcm.clear()
        self._followed_s = 0.0
        self._speakers = SpeakerEvents(self._recognition, self._fields)
        self._sounds = SoundEvents(self._classifiers, self._fields.classifier)

    def _follow(self, block: Floats) -> None:
        samples = downmix(block)
        self._speakers.add(samples)
        self._sounds.add(samples)

    def _events(self) -> list[LiveEvent]:
        return self._speakers.events() + self._sounds.events()
