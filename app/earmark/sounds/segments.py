"""A clip as the stretches that a classifier judges. Teaching and classifying cut alike."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.errors import UnusableAudioError
from earmark.extractors.speech_activity import moving_average

MIN_CLIP_S = 0.1

_STEP_SAMPLES = 160
_STEPS_PER_SECOND = SAMPLE_RATE_HZ // _STEP_SAMPLES


def require_clip(samples: Floats) -> None:
    if len(samples) < MIN_CLIP_S * SAMPLE_RATE_HZ:
        raise UnusableAudioError(
            "too_short",
            f"The clip lasts {len(samples) / SAMPLE_RATE_HZ:.2f} s. Send at least {MIN_CLIP_S} s.",
        )


class Level(NamedTuple):
    loudest_db: float
    """Of any 10 ms, against full scale."""
    steady: bool


@dataclass(frozen=True)
class Foreground:
    """Finds a sound within a longer stretch of steady background."""

    rise_db: float = 15
    """A clip that nowhere rises so far above its background is kept whole."""
    least_share: float = 0.5
    """So is one whose background holds more of the energy than this leaves it."""
    pause_kept_s: float = 1

    def steps(self, energy: Floats) -> np.ndarray:
        """Which steps to keep, given the energy of each."""
        levels = moving_average(energy, 9)
        peak = levels.max()
        floor = max(np.sort(levels)[len(levels) // 5], 1e-5 * peak)
        rising = levels > floor * max(4, (peak / floor) ** 0.3)
        if (
            len(energy) < _STEPS_PER_SECOND
            or peak < floor * 10 ** (self.rise_db / 10)
            or levels[rising].sum() < self.least_share * levels.sum()
        ):
            return np.ones(len(energy), bool)
        kept = moving_average(rising, int(self.pause_kept_s * _STEPS_PER_SECOND) + 1) > 0
        first, last = np.flatnonzero(rising)[[0, -1]]
        # A sound fades slower than it starts.
        kept[: max(0, first - 3)] = kept[last + 15 :] = False
        return kept


@dataclass(frozen=True)
class Segmenter:
    longest_s: int = 10
    most_segments: int = 60
    audible_share: float = 1e-5
    """Of the loudest step's energy."""
    silent_db: float = -78
    room_tone_db: float = -58
    """A steady sound below this level is an empty room."""
    steady_within_db: float = 10
    foreground: Foreground | None = Foreground()

    def cut(self, samples: Floats) -> list[Floats]:
        """The stretches that sound. None at all for a silent clip."""
        samples = self.trim(samples)
        count = -(-len(samples) // (self.longest_s * SAMPLE_RATE_HZ))
        if count <= 1:
            return [samples] * count
        parts = [part for part in map(self.trim, np.array_split(samples, count)) if len(part)]
        return parts[:: max(1, -(-len(parts) // self.most_segments))]

    def is_silent(self, samples: Floats) -> bool:
        return self._is_silent(_steps(samples)[1])

    def level(self, samples: Floats) -> Level:
        return self._level(_steps(samples)[1])

    def trim(self, samples: Floats) -> Floats:
        """Without the silence at its ends, or the background around its sounds."""
        steps, energy = _steps(samples)
        if self._is_silent(energy):
            return samples[:0]
        first, last = np.flatnonzero(energy >= self.audible_share * energy.max())[[0, -1]]
        steps, energy = steps[first : last + 1], energy[first : last + 1]
        return (steps[self.foreground.steps(energy)] if self.foreground else steps).ravel()

    def _is_silent(self, energy: Floats) -> bool:
        if not len(energy):
            return True
        level = self._level(energy)
        return level.loudest_db < (self.room_tone_db if level.steady else self.silent_db)

    def _level(self, energy: Floats) -> Level:
        loudest_db, usual_db = 10 * np.log10([energy.max(), np.sort(energy)[len(energy) // 2]])
        return Level(float(loudest_db), bool(loudest_db < usual_db + self.steady_within_db))


def _steps(samples: Floats) -> tuple[Floats, Floats]:
    """The samples in rows of 10 ms, and each row's energy."""
    steps = samples[: len(samples) // _STEP_SAMPLES * _STEP_SAMPLES].reshape(-1, _STEP_SAMPLES)
    centred = steps - (steps @ np.full(_STEP_SAMPLES, 1 / _STEP_SAMPLES, np.float32))[:, None]
    return steps, np.einsum("ij,ij->i", centred, centred) / _STEP_SAMPLES + 1e-20
