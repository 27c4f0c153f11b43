"""The clip classification paper's 14 features, from contours of volume, pitch and spectrum.

The paper only names them, so every threshold here is our own choice.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.features.spectrum import (
    BIN_FREQUENCIES_HZ,
    FFT_SAMPLES,
    FRAME_SAMPLES,
    FRAMES_PER_SECOND,
    HOP_SAMPLES,
    PRE_EMPHASIS,
    TINY_POWER,
)

NAMES = (
    *("volume_deviation", "volume_range", "volume_undulation", "modulation_4hz"),
    *("zcr_deviation", "non_silence_ratio"),
    *("pitch_deviation_hz", "similar_pitch_ratio", "non_pitch_ratio"),
    *("centroid_hz", "bandwidth_hz", "ratio_0_630", "ratio_630_1720", "ratio_1720_4400"),
)
WINDOW_FRAMES, STEP_FRAMES = 150, 50

_SILENT_BELOW = 0.05  # Of the window's greatest volume.
_PITCHED_ABOVE = 0.7  # Normalised autocorrelation.
_SIMILAR_WITHIN = 0.05  # Of the previous frame's pitch.
_LAGS = np.arange(SAMPLE_RATE_HZ // 1000 - 1, SAMPLE_RATE_HZ // 80 + 2)


def _tables() -> tuple[Floats, Floats]:
    """Matrices from the power spectrum to its moments, and to the autocorrelation."""
    hz = BIN_FREQUENCIES_HZ.astype(np.float64)
    angles = 2 * np.pi * hz / SAMPLE_RATE_HZ
    flatten = (hz > 0) / np.abs(1 - PRE_EMPHASIS * np.exp(1j * angles)) ** 2
    bands = [(low <= hz) & (hz < high) for low, high in ((0, 630), (630, 1720), (1720, 4400))]
    moments = np.column_stack([np.ones_like(hz), hz, hz**2, *bands])
    taper = fft.irfft(np.abs(fft.rfft(np.hamming(FRAME_SAMPLES), FFT_SAMPLES)) ** 2)
    lagged = np.cos(np.outer(angles, _LAGS)) * taper[0] / taper[_LAGS]
    return (flatten[:, None] * moments).astype("f"), (flatten[:, None] * lagged).astype("f")


_MOMENTS, _AUTOCORRELATION = _tables()


def pitch_hz(power: Floats, energy: Floats) -> Floats:
    """80 to 1000 Hz for each frame, or 0 where there is none."""
    correlation = power @ _AUTOCORRELATION
    inner = correlation[:, 1:-1]
    peaks = inner * ((inner > correlation[:, :-2]) & (inner >= correlation[:, 2:]))
    best = peaks.max(axis=1)
    # Multiples of the period correlate too, so take the first peak that is nearly the best.
    first = (peaks >= 0.85 * best[:, None]).argmax(axis=1)
    return np.where(best > _PITCHED_ABOVE * energy, SAMPLE_RATE_HZ / _LAGS[1:-1][first], 0)


def _crossing_rate(samples: Floats, n_frames: int) -> Floats:
    positive = np.resize(samples > samples.mean(), n_frames * HOP_SAMPLES + 1)
    return np.asarray((positive[1:] != positive[:-1]).reshape(n_frames, -1).mean(axis=1))


def _windows(contour: np.ndarray) -> np.ndarray:
    return sliding_window_view(contour, min(WINDOW_FRAMES, len(contour)), axis=0)[::STEP_FRAMES]


def _masked_deviation(values: Floats, mask: np.ndarray) -> Floats:
    counts = np.maximum(mask.sum(axis=1), 1)
    mean = (values * mask).sum(axis=1) / counts
    return np.asarray(np.sqrt((np.square(values - mean[:, None]) * mask).sum(axis=1) / counts))


def contour_features(samples: Floats, power: Floats) -> Floats:
    """(n_windows, 14), for windows of 1.5 s every 0.5 s. Gain changes none of them."""
    moments = (power @ _MOMENTS).astype(np.float64)
    energy = moments[:, 0] + TINY_POWER
    volume = _windows(np.sqrt(energy))
    volume = volume / volume.max(axis=1, keepdims=True)
    audible = volume > _SILENT_BELOW
    modulation = np.abs(fft.rfft(volume - volume.mean(axis=1, keepdims=True))) ** 2
    near_4hz = np.abs(fft.rfftfreq(volume.shape[1], 1 / FRAMES_PER_SECOND) - 4) <= 1
    pitch = _windows(pitch_hz(power, energy)) * audible
    pitched = pitch > 0
    similar = pitched[:, 1:] & (np.abs(np.diff(pitch)) < _SIMILAR_WITHIN * pitch[:, :-1])
    totals = _windows(moments).sum(axis=2)
    centroid, mean_square, *ratios = (totals[:, 1:] / (totals[:, :1] + TINY_POWER)).T
    return np.column_stack(
        [
            volume.std(axis=1),
            1 - volume.min(axis=1),
            np.abs(np.diff(volume)).sum(axis=1) * FRAMES_PER_SECOND / volume.shape[1],
            modulation[:, near_4hz].sum(axis=1) / (modulation.sum(axis=1) + 1e-6),
            _windows(_crossing_rate(samples, len(power))).std(axis=1),
            audible.mean(axis=1),
            _masked_deviation(pitch, pitched),
            similar.sum(axis=1) / max(1, similar.shape[1]),
            (audible & ~pitched).mean(axis=1),
            centroid,
            np.sqrt(np.maximum(mean_square - centroid**2, 0)),
            *ratios,
        ]
    )
