"""Endless disturbed crops for the embedding network, in groups that are hard to tell apart."""

import math

import numpy as np
import soxr

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.features.band import band_of, in_band
from earmark.features.filterbank import N_BANDS, filterbank_features
from earmark.features.spectrum import (
    BIN_FREQUENCIES_HZ,
    FRAME_SAMPLES,
    HOP_SAMPLES,
    power_spectrogram,
)
from earmark.features.vectors import unit_rows
from earmark.training.augment import (
    Augmenter,
    Rng,
    crop,
    dictated,
    lossy,
    mix,
    pick,
    recolour,
    telephone,
)
from earmark.training.corpus import Corpus, without_long_pauses
from earmark.training.voices import shift_pitch, whisper, word_by_word

GROUP_SIZE = 6
"""So many examples in a row are of people who sound alike, in the very same circumstances."""
SPEEDS = np.array([0.84, 0.92, 1.0, 1.08, 1.17])
"""A voice played at another speed is another voice, which multiplies the speakers."""

_SPEED_SHARES = np.array([0.15, 0.2, 0.3, 0.2, 0.15])
_NOT_SPEECH_SHARE, _WHISPER_SHARE, _OTHER_PITCH_SHARE, _NARROWED_SHARE = 0.01, 0.04, 0.12, 0.13
_CHANNELS, _CHANNEL_SHARES = (None, telephone, lossy, dictated), (0.78, 0.09, 0.06, 0.07)
_PITCH_RATIOS = 0.82, 1.6
_WORD_BY_WORD_SHARE, _SLOWED_SHARE, _MOST_SLOWED = 0.12, 0.15, 1.5
_LOOKALIKES = 150
_SAME_WORDS_SHARE = 0.5  # Of groups, in which two say the same words at different speeds.
_SESSIONS_WEIGHT = 1.5  # Only they show how a voice changes from day to day.


class Batches:
    """Each speaker has a class for each speed. The last class is whatever is not speech."""

    def __init__(self, corpus: Corpus, augmenter: Augmenter, rng: Rng) -> None:
        self.speakers, self.augmenter, self.rng = list(corpus.values()), augmenter, rng
        for sessions in self.speakers:
            sessions[:] = map(without_long_pauses, sessions)
        self._weights = np.array(
            [sum(map(len, s)) ** 0.7 * _SESSIONS_WEIGHT ** (len(s) > 1) for s in self.speakers]
        )
        self.n_classes = len(self.speakers) * len(SPEEDS) + 1

    def draw(self, n_groups: int, n_frames: int, centres: Floats) -> tuple[Floats, np.ndarray]:
        """Features and classes. The classes' `centres` say who sounds like whom."""
        rng, length = self.rng, _length(n_frames)
        voices = unit_rows(centres[len(SPEEDS) // 2 : -1 : len(SPEEDS)])
        examples = []
        for first in self._any_of(np.arange(len(voices)), n_groups):
            lookalikes = np.argsort(voices @ -voices[first])[:_LOOKALIKES]
            speakers = [first, *self._any_of(lookalikes, GROUP_SIZE - 1)]
            speed, other_speed = rng.choice(len(SPEEDS), 2, replace=False, p=_SPEED_SHARES)
            place, *seeds = rng.integers(2**63, size=1 + GROUP_SIZE)
            group = [(speaker, speed, seed) for speaker, seed in zip(speakers, seeds, strict=True)]
            if rng.random() < _SAME_WORDS_SHARE:
                group[-1] = first, other_speed, seeds[0]
            examples += [self._example(*each, place, length) for each in group]
        features, labels = zip(*examples, strict=True)
        return np.stack(features), np.array(labels)

    def plain(self, speaker: int, n_frames: int) -> Floats:
        """An undisturbed crop of each of that speaker's classes."""
        crops = (self._stretch(speaker, speed, _length(n_frames), self.rng) for speed in SPEEDS)
        return np.stack([filterbank_features(power_spectrogram(each)) for each in crops])

    def _any_of(self, speakers: np.ndarray, count: int) -> np.ndarray:
        weights = self._weights[speakers]
        return self.rng.choice(speakers, count, p=weights / weights.sum())

    def _example(
        self, speaker: int, speed: int, words_seed: int, place_seed: int, length: int
    ) -> tuple[Floats, int]:
        words, shared = np.random.default_rng(words_seed), np.random.default_rng(place_seed)
        if self.rng.random() < _NOT_SPEECH_SHARE:
            return self._features(self.augmenter.noise(length, words), shared), self.n_classes - 1
        manner, ratio = shared.random(), np.exp(shared.uniform(*np.log(_PITCH_RATIOS)))
        needed = math.ceil(length * ratio) + 2 if manner < _OTHER_PITCH_SHARE else length
        samples = self._stretch(speaker, SPEEDS[speed], needed, words)
        if manner < _OTHER_PITCH_SHARE:
            samples = shift_pitch(samples, ratio)[:length]
        elif manner > 1 - _WHISPER_SHARE:
            samples = whisper(samples, shared)
        if shared.random() < _WORD_BY_WORD_SHARE:
            samples = word_by_word(samples, words)
        return self._features(samples, shared), speaker * len(SPEEDS) + speed

    def _stretch(self, speaker: int, speed: float, length: int, rng: Rng) -> Floats:
        session = pick(self.speakers[speaker], rng)
        # Two stretches joined give more different examples than a short recording has crops.
        needed = math.ceil(length * speed) + 2
        cut = int(rng.integers(needed)) if rng.random() < 0.5 else 0
        samples = np.concatenate([crop(session, n, rng) for n in (cut, needed - cut)])
        if speed != 1:
            samples = soxr.resample(samples, SAMPLE_RATE_HZ * speed, SAMPLE_RATE_HZ, "MQ")
        return samples[:length]

    def _features(self, samples: Floats, shared: Rng) -> Floats:
        rng = self.rng
        if rng.random() < 0.05:
            other = pick(self.speakers, rng)[0]
            samples = mix(samples, crop(other, len(samples), rng), rng.uniform(13, 25))
        samples = self.augmenter.disturb(samples, shared, room=0.45, noise=0.55)
        if channel := _CHANNELS[shared.choice(len(_CHANNELS), p=_CHANNEL_SHARES)]:
            samples = channel(samples, shared)
        power = power_spectrogram(samples)
        if shared.random() < _SLOWED_SHARE:
            power = power[(np.arange(len(power)) / shared.uniform(1, _MOST_SLOWED)).astype(int)]
        band = "narrow" if shared.random() < _NARROWED_SHARE else band_of(power)
        features = filterbank_features(in_band(recolour(power, BIN_FREQUENCIES_HZ, shared), band))
        if rng.random() < 0.4:
            first = rng.integers(N_BANDS)
            features[:, first : first + rng.integers(1, 9)] = 0
        return features


def _length(n_frames: int) -> int:
    return FRAME_SAMPLES + (n_frames - 1) * HOP_SAMPLES
