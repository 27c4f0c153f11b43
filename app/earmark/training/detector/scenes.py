"""Endless mixtures of talk and other sound, in which every frame's number of talkers is known."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.errors import InvalidInputError
from earmark.extractors.speech_activity import LevelDetector, bridged, widened
from earmark.extractors.speech_network import detector_features
from earmark.features.band import in_band
from earmark.features.spectrum import (
    BIN_FREQUENCIES_HZ,
    FRAME_SAMPLES,
    HOP_SAMPLES,
    power_spectrogram,
)
from earmark.training.augment import (
    Augmenter,
    Rng,
    bursts,
    crop,
    lossy,
    pick,
    recolour,
    signal_tones,
    telephone,
)
from earmark.training.voices import shift_pitch, whisper

# Strict, so that breaths and clicks are not labelled as speech.
_LABELLER = LevelDetector(below_speech_db=27, above_noise_db=12)
_CLEAN_ABOVE_DB = 28
_PAUSE_FRAMES, _CLICK_FRAMES = 28, 6
_N_SYNTHETIC = 400
_TALKER_SHARES = 0.17, 0.33, 0.42, 0.08


class Talk(NamedTuple):
    samples: Floats
    """At a level of 1 while talking."""
    talking: np.ndarray
    """For each hop."""


def clean_talk(recordings: Iterable[Floats]) -> list[Talk]:
    """Those clean enough for their level to say when there is talk."""
    found = []
    for samples in recordings:
        activity = _LABELLER.detect(power_spectrogram(samples))
        lasting = ~bridged(~activity.speech, _CLICK_FRAMES)
        talking = widened(bridged(lasting, _PAUSE_FRAMES), 2)
        if activity.range_db > _CLEAN_ABOVE_DB and talking.any():
            samples = samples[: len(talking) * HOP_SAMPLES]
            found.append(Talk(samples / samples[talking.repeat(HOP_SAMPLES)].std(), talking))
    return found


class Scenes:
    def __init__(
        self, domains: Sequence[Sequence[Talk]], noises: Sequence[Sequence[Floats]], rng: Rng
    ) -> None:
        synthetic = [[make(rng) for _ in range(_N_SYNTHETIC)] for make in (bursts, signal_tones)]
        self.domains, self.rng = [domain for domain in domains if domain], rng
        if not self.domains:
            raise InvalidInputError("too_little_speech", "None of the speech is clean enough.")
        self.augmenter = Augmenter.simulate([*noises, *synthetic], rng, size=900)
        sizes = np.array([sum(len(t.samples) for t in domain) for domain in self.domains]) ** 0.5
        self.shares = sizes / sizes.sum()

    def example(self, n_frames: int) -> tuple[Floats, np.ndarray]:
        """The detector's input, and how many talk in each frame."""
        rng, n_hops = self.rng, n_frames + 2
        samples, talkers = np.zeros(n_hops * HOP_SAMPLES, np.float32), np.zeros(n_hops, int)
        n_talkers = rng.choice(len(_TALKER_SHARES), p=_TALKER_SHARES)
        for turn in range(n_talkers):
            start, end = self._span(n_hops, whole=0.2 if turn else 0.5)
            talk = self._talk(end - start)
            gain = 10 ** (rng.normal(0, 4) / 20)
            samples[start * HOP_SAMPLES : end * HOP_SAMPLES] += gain * talk.samples
            talkers[start:end] += talk.talking
        if n_talkers and rng.random() < 0.6:
            samples = self.augmenter.reverberate(samples, rng)
            samples /= self._level(samples, talkers > 0)
        self._add_other_sounds(samples, talkers > 0)
        samples = samples[: FRAME_SAMPLES + (n_frames - 1) * HOP_SAMPLES]
        return self._features(samples), talkers[1 : 1 + n_frames]

    def _span(self, n_hops: int, whole: float) -> tuple[int, int]:
        if self.rng.random() < whole:
            return 0, n_hops
        length = int(np.exp(self.rng.uniform(np.log(25), np.log(n_hops))))
        start = int(np.clip(self.rng.integers(-length // 2, n_hops), 0, n_hops - length))
        return start, start + length

    def _talk(self, n_hops: int) -> Talk:
        rng, manner = self.rng, self.rng.random()
        talk = pick(self.domains[rng.choice(len(self.domains), p=self.shares)], rng)
        ratio = float(np.exp(rng.uniform(-0.35, 0.4))) if manner < 0.35 else 1
        needed = int(n_hops * ratio) + 2
        hops = (rng.integers(len(talk.talking)) + np.arange(needed)) % len(talk.talking)
        samples = talk.samples.reshape(-1, HOP_SAMPLES)[hops].ravel()
        if manner < 0.12:
            samples = shift_pitch(samples, ratio)
        elif manner < 0.35:
            samples = soxr.resample(samples, SAMPLE_RATE_HZ * ratio, SAMPLE_RATE_HZ, "LQ")
        elif manner > 0.92:
            unvoiced = whisper(samples, rng)
            samples = unvoiced * (samples.std() / (unvoiced.std() + 1e-9))
        talking = talk.talking[hops[(np.arange(n_hops) * ratio).astype(int)]]
        return Talk(samples[: n_hops * HOP_SAMPLES], talking)

    def _add_other_sounds(self, samples: Floats, talking: np.ndarray) -> None:
        """A faint floor, and sounds that are weaker than the talk wherever they meet it."""
        rng, n_hops = self.rng, len(talking)
        if rng.random() < 0.85:
            floor = crop(pick(self.augmenter.noises[-1], rng), len(samples), rng)
            samples += floor * (10 ** (rng.uniform(-55, -8) / 20) / floor.std())
        for _ in range(rng.choice(3, p=(0.3, 0.45, 0.25)) + (not talking.any())):
            start, end = self._span(n_hops, whole=0.4)
            sound = self.augmenter.noise((end - start) * HOP_SAMPLES, rng)
            if rng.random() < 0.15:
                sound = self.augmenter.reverberate(sound, rng)
            sound = sound / (sound.std() + 1e-6)
            if rng.random() < 0.3:
                apart = (~widened(talking, 8))[start:end].repeat(HOP_SAMPLES)
                sound *= apart * np.float32(10 ** (rng.uniform(-5, 30) / 20))
            else:
                sound *= 10 ** (rng.uniform(-25, 1) / 20)
            samples[start * HOP_SAMPLES : end * HOP_SAMPLES] += sound

    @staticmethod
    def _level(samples: Floats, talking: np.ndarray) -> float:
        hops = samples.reshape(-1, HOP_SAMPLES)
        return float((hops[talking] if talking.any() else hops).std()) + 1e-6

    def _features(self, samples: Floats) -> Floats:
        rng, channel = self.rng, self.rng.random()
        samples = samples * np.float32(0.5 / (np.abs(samples).max() + 1e-9))
        if channel < 0.06:
            samples = telephone(samples, rng)
        elif channel > 0.96:
            samples = lossy(samples, rng)
        elif channel > 0.92:
            samples = np.tanh(samples * np.float32(rng.uniform(3, 30)))
        power = recolour(power_spectrogram(samples), BIN_FREQUENCIES_HZ, rng)
        return detector_features(in_band(power, "narrow" if 0.06 < channel < 0.16 else "wide"))
