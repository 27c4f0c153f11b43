"""Speech that is cut into phrases as the audio arrives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from earmark.audio import Floats
from earmark.extractors.speech_network import builtin_detector
from earmark.features.spectrum import (
    BIN_FREQUENCIES_HZ,
    FRAME_SAMPLES,
    FRAMES_PER_SECOND,
    HOP_SAMPLES,
    power_spectrogram,
)
from earmark.features.vectors import quantile

_VOICE_BAND = np.array([1, 2, 0, -2, -1], np.float32)  # A filter that leaves out hum and hiss.
_ABOVE_NOISE, _LEAST_OF_SPEECH, _MOST_OF_SPEECH = 3, 0.01, 0.1  # Where a pause begins, in energy.
_STILL_BELOW = 2  # Times the noise. The network is not asked about such audio.
# These are in frames.
_PAUSE, _LULL, _LONGEST, _MARGIN = 10, 70, 300, 20
_TICK, _LEAST_UNSEEN, _LEAST_UNSEEN_IF_PATIENT = FRAMES_PER_SECOND // 2, 40, 140
_LEAST_SEEN, _SEEN_AGAIN, _CONTEXT = 128, 64, 32
_MOST_UNSEEN = _TICK + _LEAST_UNSEEN_IF_PATIENT
_KEPT = _LONGEST + _MOST_UNSEEN + _MARGIN
_OVERHANG = FRAME_SAMPLES // HOP_SAMPLES  # The hops that follow a frame's first.


@dataclass(frozen=True)
class Phrase:
    """Speech up to the next breath, or three seconds of it."""

    start_s: float
    end_s: float
    samples: Floats
    """With some of the pause on either side."""


class Lull:
    """Nobody has spoken for long enough to call the utterance over."""


class PhraseDetector:
    """Add mono samples in blocks of any size: the phrases are the same.

    The network says what is speech, but it hears through short pauses, and is too dear to ask at
    every frame. So the level finds the pauses, and the network is asked there and, failing those,
    on the half second, when a stream is woken for its sounds anyway.
    """

    def __init__(self) -> None:
        self._network = builtin_detector()
        # The latest audio. Every position counts frames from the start of these arrays.
        self._samples = self._energy = self._unframed = np.zeros(0, np.float32)
        self._arrived: list[Floats] = []  # Not yet joined to `_samples`.
        self._power = np.zeros((0, len(BIN_FREQUENCIES_HZ)), np.float32)  # Up to `_analysed`.
        self._spoken = np.zeros(0, bool)
        self._n_dropped = self._cut = self._n_quiet = self._now = self._looked = self._analysed = 0
        self._lull_at: int | None = None
        self._quiet_below = 0.0
        self.due = False
        """Whether `found` has anything to do."""
        self.patient = False
        """Set while no answer is awaited, so that the network is asked less often."""

    def add(self, samples: Floats) -> None:
        """This only follows the level, which takes next to no time."""
        self._arrived.append(samples)
        fresh = np.concatenate([self._unframed, samples], dtype=np.float32)
        n_frames = max(0, 1 + (len(fresh) - FRAME_SAMPLES) // HOP_SAMPLES)
        self._unframed = fresh[n_frames * HOP_SAMPLES :]
        if n_frames:
            filtered = np.convolve(fresh, _VOICE_BAND, "valid")[: (n_frames + 1) * HOP_SAMPLES]
            hops = np.square(filtered).reshape(-1, HOP_SAMPLES).sum(axis=1)
            self._energy = np.concatenate([self._energy, hops[:-1] + hops[1:]])
            self._advance()

    def found(self) -> Iterator[Phrase | Lull]:
        """Since the last call."""
        while self.due:
            self._look(self._now)
            yield from self._ended(self._now)
            self._forget(max(0, self._now - _KEPT))
            self.due = False
            self._advance()

    def finish(self) -> Iterator[Phrase | Lull]:
        """Nothing may be added after this."""
        yield from self.found()
        if self._now > self._looked:
            self._look(self._now)
        yield from self._ended(self._now, final=True)
        yield Lull()

    def _advance(self) -> None:
        """As far as the next frame that needs a look."""
        least_unseen = _LEAST_UNSEEN_IF_PATIENT if self.patient else _LEAST_UNSEEN
        for energy in self._energy[self._now : self._now + _MOST_UNSEEN].tolist():
            if self.due:
                return
            self._now += 1
            self._n_quiet = self._n_quiet + 1 if energy <= self._quiet_below else 0
            on_tick = not (self._n_dropped + self._now + _OVERHANG) % _TICK
            self.due = (
                self._n_quiet == _PAUSE
                or self._now == self._lull_at
                or (on_tick and self._now - self._looked >= least_unseen)
            )

    def _look(self, now: int) -> None:
        """Mark the speech since the last look, and correct what was marked at its edge."""
        if self._arrived:
            self._samples = np.concatenate([self._samples, *self._arrived], dtype=np.float32)
            self._arrived = []
        n_seen = max(_LEAST_SEEN, now - self._looked + _SEEN_AGAIN)
        remembered, n_revised = self._energy[:now][-_KEPT:], n_seen - _CONTEXT
        energy, noise = remembered[-n_seen:], float(quantile(remembered, 0.1))
        still = energy[-n_revised:].max() <= _STILL_BELOW * noise
        talking = np.zeros(len(energy), bool) if still else self._talking(now - len(energy), now)
        self._quiet_below = _ABOVE_NOISE * noise
        if talking.any():
            level = float(quantile(energy[talking], 0.8))
            least, most = _LEAST_OF_SPEECH * level, _MOST_OF_SPEECH * level
            self._quiet_below = min(max(self._quiet_below, least), most)
        loud = energy > self._quiet_below
        self._spoken = np.concatenate([self._spoken, np.zeros(now - self._looked, bool)])
        self._spoken[-n_revised:] = (talking & loud)[-n_revised:]
        self._n_quiet = int(loud[::-1].argmax()) if loud.any() else len(loud)
        self._looked = now

    def _talking(self, first: int, now: int) -> np.ndarray:
        start, self._analysed = max(first, self._analysed), now
        unseen = self._samples[start * HOP_SAMPLES : (now - 1) * HOP_SAMPLES + FRAME_SAMPLES]
        self._power = np.concatenate([self._power, power_spectrogram(unseen)])[first - now :]
        return self._network.talking(self._network.chances(self._power).speech)

    def _ended(self, now: int, *, final: bool = False) -> list[Phrase | Lull]:
        spoken = self._cut + np.flatnonzero(self._spoken[self._cut : now])
        if not len(spoken):
            if self._lull_at is None or now < self._lull_at:
                return []
            self._lull_at = None
            return [Lull()]
        start, end = int(spoken[0]), int(spoken[-1]) + 1
        if now - end < _PAUSE and now - start < _LONGEST and not final:
            return []
        first, self._cut = max(self._cut, start - _MARGIN), min(now, end + _MARGIN)
        self._lull_at = max(end + _LULL, now + 1)
        start_s, end_s = ((self._n_dropped + at) / FRAMES_PER_SECOND for at in (start, end))
        samples = self._samples[first * HOP_SAMPLES : self._cut * HOP_SAMPLES].copy()
        return [Phrase(start_s, end_s, samples)]

    def _forget(self, n_frames: int) -> None:
        self._samples = self._samples[n_frames * HOP_SAMPLES :]
        self._energy, self._spoken = self._energy[n_frames:], self._spoken[n_frames:]
        self._n_dropped += n_frames
        self._cut = max(0, self._cut - n_frames)
        self._now -= n_frames
        self._looked -= n_frames
        self._analysed -= n_frames
        if self._lull_at is not None:
            self._lull_at -= n_frames
