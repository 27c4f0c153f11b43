"""Which sounds start and stop in a stream. Every start gets an end with the same label."""

from dataclasses import replace
from typing import Literal

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.services.schemas.results import LiveEvent
from earmark.services.sounds.classifiers import Classifiers
from earmark.sounds.model import SoundModel
from earmark.timeline.events import EventDetector, SoundEvent, ended_events

_TICK = SAMPLE_RATE_HZ // 2
_RETRAINING_SEEN_WITHIN = 20 * _TICK
# A sound is announced on its first second, and judged again when it is so many ticks old.
_REVIEWED_AT, _SURE = (4, 8, 16), 0.8


def event_labels(model: SoundModel) -> list[str]:
    """The classes that an event can have."""
    return [label for label in model.labels if ended_events([SoundEvent(0, 1, label, 1)], model)]


class SoundEvents:
    def __init__(self, classifiers: Classifiers, classifier: str) -> None:
        self._classifiers, self._classifier = classifiers, classifier
        self._arrived: list[Floats] = []
        self._n_arrived = self._n_samples = 0
        self._started: dict[float, SoundEvent] = {}
        self._begin()

    def add(self, samples: Floats) -> None:
        self._arrived.append(samples)
        self._n_arrived += len(samples)

    @property
    def due(self) -> bool:
        return self._n_arrived // _TICK > self._n_samples // _TICK

    def events(self) -> list[LiveEvent]:
        return self._feed() if self.due else []

    def finish(self) -> list[LiveEvent]:
        return (self._feed() if self._arrived else []) + self._told(self._detector.finish())

    def _feed(self) -> list[LiveEvent]:
        samples, self._arrived, events = np.concatenate(self._arrived), [], []
        for part in np.split(samples, range(_TICK - self._n_samples % _TICK, len(samples), _TICK)):
            self._n_samples += len(part)
            events += self._told(self._detector.feed(part))
            if len(part) and not self._n_samples % _TICK:
                events += self._review() + self._follow_retraining()
        return events

    def _begin(self) -> None:
        self._model_id, self._model = self._classifiers.model_of(self._classifier)
        self._detector = EventDetector(self._model)
        self._offset_s = self._n_samples / SAMPLE_RATE_HZ

    def _follow_retraining(self) -> list[LiveEvent]:
        due = not self._n_samples % _RETRAINING_SEEN_WITHIN
        if not due or self._classifiers.model_of(self._classifier)[0] == self._model_id:
            return []
        events = self._told(self._detector.finish())
        self._begin()
        return events

    def _review(self) -> list[LiveEvent]:
        now_s = self._n_samples / SAMPLE_RATE_HZ - self._offset_s
        ages = {(now_s - start_s) * SAMPLE_RATE_HZ // _TICK for start_s in self._started}
        if ages.isdisjoint(_REVIEWED_AT):
            return []
        sure = [s for s in self._detector.review() if s.label and s.posterior >= _SURE]
        return [event for sound in sure for event in self._named(sound, now_s)]

    def _told(self, found: list[SoundEvent]) -> list[LiveEvent]:
        events = []
        for sound in found:
            events += self._named(sound, sound.end_s or sound.start_s)
            if sound.end_s is not None and sound.start_s in self._started:
                del self._started[sound.start_s]
                events.append(self._event(sound, "end", sound.end_s))
        return events

    def _named(self, sound: SoundEvent, now_s: float) -> list[LiveEvent]:
        """What must be told for the sound to be going on under this label."""
        before = self._started.get(sound.start_s)
        if before and before.label == sound.label:
            return []
        events = [self._event(self._started.pop(sound.start_s), "end", now_s)] if before else []
        if ended_events([replace(sound, end_s=now_s)], self._model):
            self._started[sound.start_s] = sound
            events.append(self._event(sound, "start", sound.start_s, revised=bool(before)))
        return events

    def _event(
        self, sound: SoundEvent, state: Literal["start", "end"], at_s: float, revised: bool = False
    ) -> LiveEvent:
        return LiveEvent(
            kind="sound",
            state=state,
            seconds=round(self._offset_s + at_s, 3),
            label=sound.label,
            posterior=sound.posterior,
            revised=revised,
        )
