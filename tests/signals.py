"""Audio for tests: the synthetic samples, simple signals, and encoders."""

import io
from functools import cache

import av
import numpy as np
import soundfile
import soxr

from earmark.audio.decode import decode
from earmark.samples import SAMPLES

RATE = 16_000


@cache
def clip(name):
    return decode(SAMPLES / "clips" / f"{name}.opus").samples


@cache
def enrolment(name):
    return decode(SAMPLES / "voices" / name / "enrolment.opus").samples


def tone(hz, seconds=2.0, level=0.5):
    return (level * np.sin(2 * np.pi * hz * np.arange(int(seconds * RATE)) / RATE)).astype("f")


def hiss(seconds=2.0, level=0.1, seed=0):
    return np.random.default_rng(seed).normal(0, level, int(seconds * RATE)).astype("f")


def silence(seconds):
    return np.zeros(int(seconds * RATE), "f")


def sound(label, seed, seconds=2.0):
    """One of endless different examples of `beep`, `knock` or `wind`."""
    rng = np.random.default_rng(seed)
    time = np.arange(int(seconds * RATE)) / RATE
    noise = hiss(seconds, seed=seed)
    if label == "beep":
        body = tone(rng.uniform(800, 1200), seconds) * (time * rng.uniform(3, 5) % 1 < 0.6)
    elif label == "knock":
        body = 2 * noise * np.exp(-40 * (time % rng.uniform(0.25, 0.45)))
    else:
        body = np.convolve(noise, np.hanning(rng.integers(12, 24)) / 4, "same")
    return (body + 0.02 * noise[::-1]).astype("f")


def wav(samples, rate=RATE, subtype="PCM_16", container="WAV", **options):
    buffer = io.BytesIO()
    resampled = samples if rate == RATE else soxr.resample(samples, RATE, rate)
    soundfile.write(buffer, resampled, rate, subtype, format=container, **options)
    return buffer.getvalue()


class _Pipe:
    """Cannot seek, so a muxer leaves its length fields unset."""

    def __init__(self, buffer):
        self.write = buffer.write


def media(samples, container, codec, rate=48_000, *, piped=False, video=False, delay_s=0):
    buffer = io.BytesIO()
    with av.open(_Pipe(buffer) if piped else buffer, "w", container) as output:
        if video:
            pictures = output.add_stream("mpeg4", 5, width=32, height=32)
        stream = output.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(soxr.resample(samples, RATE, rate)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, delay_s * rate
        if video:
            output.mux(pictures.encode(av.VideoFrame(32, 32, "yuv420p")) + pictures.encode())
        output.mux(stream.encode(frame) + stream.encode())
    return buffer.getvalue()


def write_voices(folder, speeds=(0.8, 0.87, 0.94, 1, 1.07, 1.15), repeats=1, seconds=60):
    """A folder for each of a dozen speakers, made by changing speed, with two sessions each."""
    for voice in ("voice-a", "voice-b"):
        for speed in speeds:
            home = folder / f"{voice}-{speed}"
            home.mkdir(parents=True)
            altered = soxr.resample(enrolment(voice)[: seconds * RATE], RATE * speed, RATE)
            for index, half in enumerate(np.array_split(altered, 2)):
                (home / f"{index}.wav").write_bytes(wav(np.tile(half, repeats)))
    return folder


def write_few_voices(folder):
    """The fewest that a speaker model can be trained on, with short sessions."""
    return write_voices(folder, (0.85, 0.95, 1, 1.15), seconds=9)


def write_sounds(folder, each=5):
    for label in ("beep", "knock", "wind"):
        (folder / label).mkdir(parents=True)
        for seed in range(each):
            (folder / label / f"{seed}.wav").write_bytes(wav(sound(label, seed)))
    return folder
