"""Sounds that rise from the running background, found as the audio arrives."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from earmark.audio import Floats
from earmark.sounds.model import SoundModel
from earmark.sounds.speech_check import SPEECH
from earmark.timeline.background import (
    NO_EVENT,
    SMOOTHING_STEPS,
    STEP_SAMPLES,
    STEPS_PER_S,
    RunningBackground,
    Usual,
)

# These are in steps.
_CHUNK = 10
_LOOK_BACK, _GAP, _PAUSE = 16, 4, 20
_ANNOUNCE_AFTER, _SETTLED_AFTER = 15, 40
_LONGEST_JUDGED, _LONGEST = 200, 600

_RISE, _SUSTAIN = 8, 2.5  # Times the background's ceiling, in any band.
_RESUME_SHARE = 0.05  # After a gap, a sound with less of the event's peak is not part of it.
# An event's exposure is its energy, in seconds of its background. The less it has, the more
# likely it is to be a ripple of that background, whatever it resembles.
_FAINT_EXPOSURE_S, _EVEN_EXPOSURE_S = 8, 25
_DOUBT_PER_NAT, _MOST_TRUST_NATS = 3, 1.5
_TAKEOVER = 8  # A sound with so many times a faint event's peak is another event.


@dataclass(frozen=True)
class SoundEvent:
    start_s: float
    """Also tells which start an end belongs to."""
    end_s: float | None
    """None while it lasts."""
    label: str | None
    posterior: float
    """Of the label, or of its being no class."""


@dataclass
class _Open:
    """An event that has not ended. Its times are steps since the audio began."""

    start: int
    end: int
    usual: Usual
    """Its background."""
    rise: float
    """Its greatest energy, in times the ceiling."""
    peak: float = 0
    """Its greatest level, over all bands."""
    judged_to: int = 0
    answer: tuple[str | None, float] = (None, 1.0)


class EventDetector:
    """Feed it mono samples in blocks of any size: the events are the same.

    Each event is returned twice: without `end_s`, within 1.3 s of its start, and again a second
    after it ends, with a label that is judged from more of it. A sound that goes on becomes the
    background of those that rise above it.
    """

    def __init__(self, model: SoundModel) -> None:
        self._model, self._background = model, RunningBackground()
        self._waiting = np.zeros(0, np.float32)
        self._chunks: list[Floats] = []
        self._open: list[_Open] = []
        """Each lies within the one before it."""
        self._last_end = 0

    def feed(self, samples: Floats) -> list[SoundEvent]:
        joined, size = np.concatenate([self._waiting, samples], dtype="f"), _CHUNK * STEP_SAMPLES
        n_whole = len(joined) // size * size
        self._waiting = joined[n_whole:].copy()
        chunks = joined[:n_whole].reshape(-1, size)
        return [event for chunk in chunks for event in self._advance(chunk.copy())]

    def review(self) -> list[SoundEvent]:
        """The announced events that go on, judged from more of them. This changes nothing."""
        return [self._report(replace(e), ended=False) for e in self._open if e.judged_to]

    def finish(self) -> list[SoundEvent]:
        """End what is still going on. Nothing may be fed after this."""
        rest = self._waiting[: len(self._waiting) // STEP_SAMPLES * STEP_SAMPLES]
        events = self._advance(rest) if len(rest) else []
        while self._open:
            events += self._close(self._background.n_steps)
        return events

    @property
    def _innermost(self) -> int:
        return self._open[-1].start if self._open else NO_EVENT

    def _advance(self, chunk: Floats) -> list[SoundEvent]:
        background, events = self._background, []
        usual = background.usual(self._innermost, _SETTLED_AFTER if self._open else 1)
        first = background.n_steps
        background.add(chunk)
        self._chunks = [*self._chunks[-_LONGEST_JUDGED // _CHUNK - 1 :], chunk]
        now = background.n_steps
        chunk_levels = background.levels(first, now)
        if not self._open and not (usual and (chunk_levels > _RISE * usual.ceiling).any()):
            return []
        for step, levels in enumerate(chunk_levels, first):
            if self._open and self._is_outdone(self._open[-1], step):
                usual = self._open[-1].usual
                self._open[-1].end = min(self._open[-1].end, step - 1)
                events += self._close(step)
            if usual and (levels > _RISE * usual.ceiling).any():
                self._begin(step, usual)
                usual = None
            if self._open:
                self._follow(step)
            while self._open and step >= self._open[-1].end + _PAUSE:
                usual = self._open[-1].usual
                events += self._close(step + 1)
        if self._open and now >= self._open[-1].start + _ANNOUNCE_AFTER:
            events += self._announce()
        for event in self._open:  # Before its opening is forgotten.
            if first < event.start + _LONGEST_JUDGED <= now:
                self._judge(event)
        if self._open and now >= self._open[0].start + _LONGEST:
            background.hand_over(self._open[0].start, NO_EVENT)
            events.append(self._report(self._open.pop(0), ended=True))
        return events

    def _begin(self, step: int, usual: Usual) -> None:
        """The smoothed level rises late, so look back for the onset."""
        earliest = max(step - _LOOK_BACK, self._last_end)
        rises = (self._background.energy(earliest, step + 1) / usual.ceiling).max(axis=1)
        start = int(rises[-SMOOTHING_STEPS:].argmax()) + max(0, len(rises) - SMOOTHING_STEPS)
        end, rise = earliest + start + 1, float(rises[start])
        for index in np.flatnonzero(rises[:start] > _sustaining(rise))[::-1]:
            if start - index < _GAP:
                start = int(index)
        self._open.append(_Open(earliest + start, end, usual, rise))
        self._background.assign(earliest + start, step, self._innermost)

    def _follow(self, step: int) -> None:
        self._background.assign(step, step + 1, self._innermost)
        [energy], [levels] = self._at(step)
        sounding = False
        for event in reversed(self._open):
            rise, level = float((energy / event.usual.ceiling).max()), float(levels.sum())
            if event is self._open[-1]:
                event.rise, event.peak = max(event.rise, rise), max(event.peak, level)
            goes_on = step < event.end + _GAP or (
                level > _RESUME_SHARE * event.peak and rise > _RISE
            )
            if sounding := sounding or (goes_on and rise > _sustaining(event.rise)):
                event.end = step + 1

    def _is_outdone(self, event: _Open, step: int) -> bool:
        if step < event.start + 2 * _GAP or self._exposure_s(event, step - 1) > _FAINT_EXPOSURE_S:
            return False
        before = self._background.levels(event.start, step - 1).sum(axis=1).max()
        return bool(self._background.energy(step, step + 1).sum() > _TAKEOVER * before)

    def _at(self, step: int) -> tuple[Floats, Floats]:
        return self._background.energy(step, step + 1), self._background.levels(step, step + 1)

    def _exposure_s(self, event: _Open, last: int) -> float:
        energy = float(self._background.energy(event.start, last).sum())
        return energy / event.usual.energy / STEPS_PER_S

    def _announce(self) -> list[SoundEvent]:
        """The newest event's start, unless it has been told."""
        *outer, event = self._open
        if event.judged_to:
            return []
        start = self._report(event, ended=False)
        if outer and start.label and start.label == outer[-1].answer[0]:  # It only got louder.
            self._background.hand_over(self._open.pop().start, self._innermost)
            return []
        return [start]

    def _close(self, step: int) -> list[SoundEvent]:
        event, events = self._open[-1], self._announce()
        if self._open[-1] is not event:
            return events
        self._open.pop()
        self._last_end = event.end
        # The pause that showed it was over is background again.
        self._background.assign(event.end + SMOOTHING_STEPS, step, self._innermost)
        return [*events, self._report(event, ended=True)]

    def _judge(self, event: _Open) -> None:
        last = min(event.end, event.start + _LONGEST_JUDGED)
        if last <= event.judged_to:
            return
        samples = np.concatenate(self._chunks)
        origin = self._background.n_steps - len(samples) // STEP_SAMPLES
        if event.start < origin:
            return
        steps = samples.reshape(-1, STEP_SAMPLES)[event.start - origin : last + 1 - origin]
        event.judged_to = last
        event.answer = judge_event(steps.ravel(), self._exposure_s(event, last), self._model)

    def _report(self, event: _Open, *, ended: bool) -> SoundEvent:
        self._judge(event)
        end_s = event.end / STEPS_PER_S if ended else None
        return SoundEvent(event.start / STEPS_PER_S, end_s, *event.answer)


def judge_event(samples: Floats, exposure_s: float, model: SoundModel) -> tuple[str | None, float]:
    doubt = _DOUBT_PER_NAT * np.log(_EVEN_EXPOSURE_S / (exposure_s + 1e-6))
    return model.answer(model.classify(samples).doubted(max(doubt, -_MOST_TRUST_NATS)))


def find_events(blocks: Iterable[Floats], model: SoundModel) -> list[SoundEvent]:
    """The events of a whole recording."""
    detector = EventDetector(model)
    found = [event for block in blocks for event in detector.feed(block)]
    return ended_events([*found, *detector.finish()], model)


def ended_events(events: Iterable[SoundEvent], model: SoundModel) -> list[SoundEvent]:
    """In order of start. Speech is left to the speakers' track, and silence is no event."""
    left_out = {SPEECH, *model.silent_labels}
    ended = [event for event in events if event.end_s is not None and event.label not in left_out]
    return sorted(ended, key=lambda event: event.start_s)


def _sustaining(peak: float) -> float:
    """A loud event is over before its echo has sunk into the background."""
    return float(max(_SUSTAIN, peak**0.4))
