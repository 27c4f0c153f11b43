"""The measuring audio. DATA is laid out as docs/training.md describes."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from tests.signals import media

from earmark import Earmark
from earmark.audio import SAMPLE_RATE_HZ as RATE
from earmark.audio import Floats
from earmark.audio.decode import Selection, decode
from earmark.audio.folders import audio_files, labelled_clips
from earmark.training.corpus import Corpus, read_speakers


def wav(samples: Floats) -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, samples / max(1, np.abs(samples).max()), RATE, "PCM_16", format="WAV")
    return buffer.getvalue()


def encoded(samples: Floats, kind: str) -> bytes:
    """`wav` at 16 kHz, `mp3` at 44.1 kHz, or `webm` as a browser records it."""
    if kind == "wav":
        return wav(samples)
    codec, rate = {"mp3": ("libmp3lame", 44_100), "webm": ("libopus", 48_000)}[kind]
    return media(samples, kind, codec, rate, piped=kind == "webm")


def cut(samples: Floats, start_s: float, length_s: float) -> Floats:
    return samples[round(start_s * RATE) : round((start_s + length_s) * RATE)]


def unheard_speakers(data: Path) -> Corpus:
    """Those with at least two sessions."""
    corpus = read_speakers(labelled_clips([data / "dev" / "speakers"]))
    return {name: sessions for name, sessions in corpus.items() if len(sessions) > 1}


def read_folder(folder: Path, longest_s: float = 70) -> list[Floats]:
    return [decode(path, Selection(end=longest_s)).samples for path in audio_files([folder])]


@contextmanager
def fresh_store() -> Iterator[Earmark]:
    with tempfile.TemporaryDirectory() as folder, Earmark(folder) as service:
        yield service


def percent(outcomes: object) -> str:
    return f"{100 * np.mean(outcomes):.1f}% of {np.size(outcomes)}"
