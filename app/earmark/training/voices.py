"""The same person, speaking differently: in a whisper, at another pitch, or word by word."""

from collections.abc import Callable

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.features.cepstra import cosine_basis

_FRAME, _HOP = 512, 256
_SHORTEST_WORD_HOPS, _WORD_GAP = 22, round(0.3 * SAMPLE_RATE_HZ)
_WORD_ENVELOPE = (0, 0.08, 0.7, 1), (0, 1, 1, 0)
_WINDOW = np.sin(np.pi * np.arange(_FRAME) / _FRAME).astype(np.float32)
_FREQUENCIES_HZ = fft.rfftfreq(_FRAME, 1 / SAMPLE_RATE_HZ).astype(np.float32)
_ENVELOPE_CEPSTRA = 30  # Too few to follow the harmonics of any pitch under 500 Hz.
_POLES = 12, 25
_MOST_GAIN_NATS = 3


def whisper(samples: Floats, rng: np.random.Generator) -> Floats:
    """Noise through the same vocal tract, with less of the low end that voicing gives."""
    tilt = 1 / (1 + (max(0, rng.uniform(-300, 700)) / (_FREQUENCIES_HZ + 1)) ** 2)
    n_poles = int(rng.integers(*_POLES)) if rng.random() < 0.5 else 0

    def unvoiced(spectra: np.ndarray) -> np.ndarray:
        noise = rng.standard_normal((len(spectra), 2 * spectra.shape[1]), np.float32)
        tract = _all_pole_envelope(spectra, n_poles) if n_poles else np.exp(_log_envelope(spectra))
        return noise.view(np.complex64) * tract * tilt

    return _filtered(samples, unvoiced)


def shift_pitch(samples: Floats, ratio: float) -> Floats:
    """The formants stay where they were. The tempo changes with the pitch."""
    sources = np.minimum(np.arange(len(_FREQUENCIES_HZ)) * ratio, _FRAME // 2).round().astype(int)

    def with_formants_restored(spectra: np.ndarray) -> np.ndarray:
        envelope = _log_envelope(spectra)
        return spectra * np.exp(np.minimum(envelope[:, sources] - envelope, _MOST_GAIN_NATS))

    faster = soxr.resample(samples, SAMPLE_RATE_HZ * ratio, SAMPLE_RATE_HZ)
    return _filtered(faster, with_formants_restored)


def word_by_word(samples: Floats, rng: np.random.Generator) -> Floats:
    """Cut at quiet moments, with silence between, as commands are. What overruns is lost."""
    levels = np.square(samples[: len(samples) // _HOP * _HOP]).reshape(-1, _HOP).sum(axis=1)
    words, start = np.zeros(2 * len(samples) + _WORD_GAP, np.float32), 0
    place = int(rng.integers(_WORD_GAP // 2))
    while place < len(samples) and start + _SHORTEST_WORD_HOPS < len(levels):
        earliest = start + _SHORTEST_WORD_HOPS
        end = earliest + int(levels[earliest : earliest + _SHORTEST_WORD_HOPS].argmin())
        word = samples[start * _HOP : end * _HOP]
        times = np.linspace(0, 1, len(word))
        words[place : place + len(word)] = word * np.interp(times, *_WORD_ENVELOPE) ** 2
        place, start = place + len(word) + int(rng.integers(_WORD_GAP // 2, _WORD_GAP)), end
    return words[: len(samples)]


def _log_envelope(spectra: np.ndarray) -> Floats:
    basis = cosine_basis(spectra.shape[1], _ENVELOPE_CEPSTRA)
    levels = np.log(np.abs(spectra) + 1e-6)
    # A second pass lifts the curve out of the valleys between harmonics.
    return np.maximum(levels, levels @ basis @ basis.T) @ basis @ basis.T


def _all_pole_envelope(spectra: np.ndarray, n_poles: int) -> Floats:
    """By linear prediction, which keeps formants sharper than cepstra do."""
    lags = fft.irfft(np.abs(spectra).astype(float) ** 2)[:, : n_poles + 1]
    lags[:, 0] = lags[:, 0] * (1 + 1e-6) + 1e-12
    places = np.arange(n_poles + 1)
    inverse = np.linalg.solve(lags[:, np.abs(places - places[:, None])], places == 0)
    return np.asarray(np.sqrt(inverse[:, :1]) / np.abs(fft.rfft(inverse, _FRAME)), np.float32)


def _filtered(samples: Floats, change: Callable[[np.ndarray], np.ndarray]) -> Floats:
    padded = np.pad(samples.astype(np.float32), (_HOP, _FRAME))
    spectra = fft.rfft(sliding_window_view(padded, _FRAME)[::_HOP] * _WINDOW)
    frames = fft.irfft(change(spectra)) * _WINDOW
    return np.asarray((frames[:-1, _HOP:] + frames[1:, :_HOP]).ravel()[: len(samples)], np.float32)
