"""Simulated rooms, noise, microphones and telephones, so that a model learns the voice alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import soxr
from scipy import fft, signal

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.training.codecs import CODECS, WAV_CODINGS, through_wav, transcode

Rng = np.random.Generator
T = TypeVar("T")

_TELEPHONE_RATE_HZ = 8000
_OCTAVES_HZ = np.array([60, 125, 250, 500, 1000, 2000, 4000, 8000])


def pick(items: Sequence[T], rng: Rng) -> T:
    return items[int(rng.integers(len(items)))]


def crop(samples: Floats, length: int, rng: Rng) -> Floats:
    """A random stretch; audio that is too short is looped."""
    if len(samples) <= length:
        return np.resize(samples, length)
    start = rng.integers(len(samples) - length)
    return samples[start : start + length]


def _smooth_curve(frequencies_hz: Floats, values: Floats) -> Floats:
    return np.interp(np.log(frequencies_hz + 1), np.log(_OCTAVES_HZ), values)


def room_response(rng: Rng) -> Floats:
    """A direct path, early echoes, and a diffuse tail that decays faster at high frequencies."""
    rt60_s = np.exp(rng.uniform(np.log(0.15), np.log(2)))
    length = int(min(rt60_s, 0.75) * SAMPLE_RATE_HZ)
    time_s = np.arange(length) / SAMPLE_RATE_HZ
    echo_density = np.minimum(1, 0.01 + (time_s / rng.uniform(0.01, 0.08)) ** 2)
    echoes = rng.standard_normal(length) * (rng.random(length) < echo_density) / echo_density**0.5
    spectrum, frequencies_hz = fft.rfft(echoes), fft.rfftfreq(length, 1 / SAMPLE_RATE_HZ)
    slope = np.linspace(1, -1, len(_OCTAVES_HZ)) * rng.uniform(0, 0.7)
    tail = np.zeros(length)
    for octave, tilt in zip(np.eye(len(_OCTAVES_HZ)), slope, strict=True):
        decay = np.exp(-6.9 * time_s / (rt60_s * np.exp(tilt + rng.normal(0, 0.15))))
        part = fft.irfft(spectrum * _smooth_curve(frequencies_hz, octave), length)
        tail += part * decay * 10 ** (rng.normal(0, 3) / 20)
    tail[: rng.integers(8, 100)] = 0
    # From a headset to a microphone across the room.
    tail *= 10 ** (rng.uniform(-12, 18) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail.astype(np.float32)


def coloured_noise(rng: Rng, length: int = 5 * SAMPLE_RATE_HZ) -> Floats:
    """Hiss or rumble, sometimes with mains hum."""
    frequencies_hz = fft.rfftfreq(length, 1 / SAMPLE_RATE_HZ)
    gains_db = np.cumsum(rng.normal(rng.uniform(-6, 1), 3, len(_OCTAVES_HZ)))
    shape = 10 ** (_smooth_curve(frequencies_hz, gains_db) / 20)
    noise = fft.irfft(fft.rfft(rng.standard_normal(length)) * shape, length)
    noise /= noise.std()
    if rng.random() < 0.25:
        phase = 2 * np.pi * rng.choice([50, 60, 100, 120]) * np.arange(length) / SAMPLE_RATE_HZ
        level, falloff = 10 ** rng.uniform(0, 2), rng.uniform(0.5, 2)
        noise += sum(level * rng.random() * np.sin(k * phase) / k**falloff for k in range(1, 12))
    return (0.1 * noise / noise.std()).astype(np.float32)


def bursts(rng: Rng, length: int = 5 * SAMPLE_RATE_HZ) -> Floats:
    """Beeps, buzzes, knocks or gusts: sounds that come and go as speech does."""
    time_s = np.arange(length) / SAMPLE_RATE_HZ
    body = coloured_noise(rng, length)
    if rng.random() < 0.5:
        phase = 2 * np.pi * np.exp(rng.uniform(np.log(80), np.log(2500))) * time_s
        body = 0.05 * body + 0.1 * np.tanh(rng.uniform(0.5, 10) * np.sin(phase))
    cycle = time_s * rng.uniform(0.7, 6) % 1
    envelope = np.exp(-rng.uniform(0, 12) * cycle) * (cycle < rng.uniform(0.3, 0.9)) + 0.01
    return (body * envelope).astype(np.float32)


def signal_tones(rng: Rng, length: int = 5 * SAMPLE_RATE_HZ) -> Floats:
    """Ringing tones, key tones, chimes and sirens: notes of a few partials, steady or gliding."""
    sound = np.zeros(length, np.float32)
    partials = rng.choice([1.09, 1.4, 1.73, 2, 2.76, 3, 4, 5, 5.4], rng.integers(4), replace=False)
    pitch_hz, on_s, off_s = np.exp(rng.uniform(np.log([200, 0.06, 0.02]), np.log([2000, 2, 1.5])))
    decay, glide, tune = rng.uniform(0, [8, 0.4, 0.4]) * (rng.random(3) < [0.5, 0.25, 0.5])
    time_s = np.arange(int(on_s * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    cycles = np.cumsum(1 + glide * np.sin(2 * np.pi * rng.uniform(0.3, 12) * time_s))
    for start in range(0, length, int((on_s + off_s) * SAMPLE_RATE_HZ)):
        phase = 2 * np.pi * pitch_hz * np.exp(rng.normal(0, tune)) * cycles / SAMPLE_RATE_HZ
        note = np.sin(phase) + sum(np.sin(ratio * phase) / ratio for ratio in partials)
        sound[start : start + len(note)] = (0.1 * note * np.exp(-decay * time_s))[: length - start]
    return sound


def equalise(samples: Floats, rng: Rng) -> Floats:
    size = fft.next_fast_len(len(samples), real=True)
    gains_db = rng.normal(0, 6, len(_OCTAVES_HZ))
    gain = 10 ** (_smooth_curve(fft.rfftfreq(size, 1 / SAMPLE_RATE_HZ), gains_db) / 20)
    return np.asarray(fft.irfft(fft.rfft(samples, size) * gain, size)[: len(samples)], np.float32)


def mix(samples: Floats, noise: Floats, snr_db: float) -> Floats:
    ratio = (samples @ samples + 1e-12) / (noise @ noise + 1e-12)
    return samples + noise * np.float32(np.sqrt(ratio) * 10 ** (-snr_db / 20))


def telephone(samples: Floats, rng: Rng) -> Floats:
    """Band-limit, sample at 8 kHz and quantise by the µ-law."""
    edges_hz = [rng.uniform(100, 400), rng.uniform(3100, 3800)]
    band = signal.butter(rng.integers(2, 6), edges_hz, "band", fs=_TELEPHONE_RATE_HZ, output="sos")
    narrow = signal.sosfilt(band, soxr.resample(samples, SAMPLE_RATE_HZ, _TELEPHONE_RATE_HZ))
    narrow *= rng.uniform(0.1, 1) / (np.abs(narrow).max() + 1e-9)
    codes = np.round(127 * np.log1p(255 * np.abs(narrow)) / np.log(256))
    coded = (np.sign(narrow) * np.expm1(codes / 127 * np.log(256)) / 255).astype(np.float32)
    return np.resize(soxr.resample(coded, _TELEPHONE_RATE_HZ, SAMPLE_RATE_HZ), len(samples))


def lossy(samples: Floats, rng: Rng) -> Floats:
    codec = pick(CODECS, rng)
    return transcode(samples, codec, pick(codec.bit_rates, rng))


def dictated(samples: Floats, rng: Rng) -> Floats:
    return through_wav(samples, *pick(WAV_CODINGS, rng))


@dataclass(frozen=True)
class Augmenter:
    """Rooms, and groups of noises. Each group is drawn equally often, whatever its size."""

    rooms: Sequence[Floats]
    noises: Sequence[Sequence[Floats]]

    @classmethod
    def simulate(cls, noises: Sequence[Sequence[Floats]], rng: Rng, size: int = 300) -> "Augmenter":
        return cls(
            [room_response(rng) for _ in range(size)],
            [*filter(len, noises), [coloured_noise(rng) for _ in range(size // 3)]],
        )

    def noise(self, length: int, rng: Rng) -> Floats:
        group = pick(self.noises, rng)
        return crop(pick(group, rng), length, rng)

    def reverberate(self, samples: Floats, rng: Rng) -> Floats:
        room = pick(self.rooms, rng)
        wet: Floats = signal.fftconvolve(samples, room)[: len(samples)]
        return wet

    def disturb(self, samples: Floats, rng: Rng, *, room: float, noise: float) -> Floats:
        """Add a room and a noise, each with the given probability."""
        if rng.random() < room:
            samples = self.reverberate(samples, rng)
        if rng.random() < noise:
            samples = mix(samples, self.noise(len(samples), rng), rng.uniform(5, 28))
        return samples


def recolour(power: Floats, frequencies_hz: Floats, rng: Rng) -> Floats:
    """Another microphone and its processing: equalisation, roll-off, denoising, compression."""
    gain = 10 ** (_smooth_curve(frequencies_hz, rng.normal(0, 4, len(_OCTAVES_HZ))) / 10)
    if rng.random() < 0.15:
        gain /= 1 + (frequencies_hz / rng.uniform(4500, 7800)) ** 40
    if rng.random() < 0.2:
        gain /= 1 + (rng.uniform(60, 250) / (frequencies_hz + 1)) ** 6
    power = power * gain.astype(np.float32)
    if rng.random() < 0.15:
        quiet = np.argsort(power.sum(axis=1))[: max(1, len(power) // 6)]
        noise = power[quiet].mean(axis=0) * np.float32(rng.uniform(0.5, 3)) + 1e-20
        power = power * np.maximum(power / (power + noise), rng.uniform(0.1, 0.4)) ** 2
    if rng.random() < 0.2:
        envelope = np.convolve(power.sum(axis=1), np.hanning(rng.integers(5, 20)), "same")
        relative = envelope / (envelope.mean() + 1e-20) + 1e-3
        power = power * (relative ** rng.uniform(-0.4, 0.3))[:, None].astype(np.float32)
    return power
