"""A clip as the stretches that a classifier judges. Teaching and classifying cut alike."""

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.errors import UnusableAudioError

MIN_CLIP_S = 0.1

_LONGEST_SEGMENT_S = 10
_MOST_SEGMENTS = 60
_STEP_SAMPLES = 160
_AUDIBLE_SHARE = 1e-5  # Of the loudest step's energy.
_SILENT_DB = -78
_ROOM_TONE_DB = -58
_STEADY_WITHIN_DB = 10


def require_clip(samples: Floats) -> None:
    if len(samples) < MIN_CLIP_S * SAMPLE_RATE_HZ:
        raise UnusableAudioError(
            "too_short",
            f"The clip lasts {len(samples) / SAMPLE_RATE_HZ:.2f} s. Send at least {MIN_CLIP_S} s.",
        )


def sounding_segments(samples: Floats) -> list[Floats]:
    """Stretches of up to 10 s, without silence at their ends. None at all for a silent clip."""
    samples = _trimmed(samples)
    count = -(-len(samples) // (_LONGEST_SEGMENT_S * SAMPLE_RATE_HZ))
    if count <= 1:
        return [samples] * count
    segments = [part for part in map(_trimmed, np.array_split(samples, count)) if len(part)]
    return segments[:: max(1, -(-len(segments) // _MOST_SEGMENTS))]


def _trimmed(samples: Floats) -> Floats:
    steps = samples[: len(samples) // _STEP_SAMPLES * _STEP_SAMPLES].reshape(-1, _STEP_SAMPLES)
    if not len(steps):
        return samples[:0]
    centred = steps - (steps @ np.full(_STEP_SAMPLES, 1 / _STEP_SAMPLES, np.float32))[:, None]
    energy = np.einsum("ij,ij->i", centred, centred) / _STEP_SAMPLES + 1e-20
    loudest_db, usual_db = 10 * np.log10([energy.max(), np.sort(energy)[len(energy) // 2]])
    # Only here does the absolute level matter: a faint, steady hiss is an empty room.
    if loudest_db < _SILENT_DB or loudest_db < min(_ROOM_TONE_DB, usual_db + _STEADY_WITHIN_DB):
        return samples[:0]
    audible = np.flatnonzero(energy >= _AUDIBLE_SHARE * energy.max())
    return samples[audible[0] * _STEP_SAMPLES : (audible[-1] + 1) * _STEP_SAMPLES]
