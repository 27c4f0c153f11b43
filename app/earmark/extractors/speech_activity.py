"""Which frames are loud enough to be speech."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from earmark.audio import Floats
from earmark.features.spectrum import BIN_FREQUENCIES_HZ, FRAMES_PER_SECOND, TINY_POWER

# Undoes most of the pre-emphasis, and leaves out hum and rumble.
_WEIGHTS = np.where(
    (BIN_FREQUENCIES_HZ > 180) & (BIN_FREQUENCIES_HZ < 6000),
    1 / (1 + (BIN_FREQUENCIES_HZ / 1000) ** 2),
    0,
).astype(np.float32)


@dataclass(frozen=True)
class Activity:
    speech: np.ndarray
    """Boolean, (n_frames,)."""
    phrases: np.ndarray
    """Speech with its short pauses."""
    range_db: float
    """How far the speech stands above the pauses. Noise and echo both reduce it."""

    @classmethod
    def none(cls, n_frames: int) -> "Activity":
        return cls(np.zeros(n_frames, bool), np.zeros(n_frames, bool), 0)

    @cached_property
    def seconds(self) -> float:
        return int(self.speech.sum()) / FRAMES_PER_SECOND


@dataclass(frozen=True)
class LevelDetector:
    """For audio that holds little else. Gain and surrounding silence change nothing."""

    TYPE: ClassVar[str] = "level"

    below_speech_db: float = 35
    above_noise_db: float = 3
    steady_within_db: float = 5
    silent_db: float = -75
    """About the level of one step of 16-bit audio."""
    max_range_db: float = 50
    pause_kept_frames: int = 15

    def detect(self, power: Floats, candidates: np.ndarray | None = None) -> Activity:
        """Given `candidates`, other frames are not speech, and do not set its level."""
        energy = speech_energy(power)
        levels_db = 10 * np.log10(energy)
        if candidates is None:
            candidates = np.ones(len(power), bool)
        if not candidates.any():
            return Activity.none(len(power))
        # A click holds much of the energy but few of the frames, so it must not set the level.
        least = 0.5 * np.mean(np.sqrt(energy[candidates])) ** 2
        loud = np.sort(levels_db[candidates & (energy >= least)])
        speech_db = loud[int(0.8 * len(loud))]
        near = widened(candidates, self.pause_kept_frames)
        sounding = np.sort(levels_db[near & (levels_db > speech_db - 80)])
        noise_db = sounding[len(sounding) // 20]
        if speech_db < max(self.silent_db, noise_db + self.steady_within_db):
            return Activity.none(len(power))
        least_db = max(speech_db - self.below_speech_db, noise_db + self.above_noise_db)
        speech = candidates & (levels_db > least_db)
        # A chime or a slam beside the words is no pause.
        phrases = widened(speech, self.pause_kept_frames) & (candidates | (levels_db < speech_db))
        return Activity(speech, phrases, float(min(speech_db - noise_db, self.max_range_db)))


def speech_energy(power: Floats) -> Floats:
    return moving_average(power @ _WEIGHTS, 5) + TINY_POWER


def moving_average(values: np.ndarray, width: int) -> Floats:
    """Centred, with zeros beyond the ends."""
    return np.convolve(values, np.full(width, 1 / width))[width // 2 :][: len(values)]


def widened(flags: np.ndarray, n_frames: int) -> np.ndarray:
    """Each run of true flags grows by so many on both sides."""
    return moving_average(flags, 2 * n_frames + 1) > 0


def bridged(flags: np.ndarray, n_frames: int) -> np.ndarray:
    """Gaps of up to so many false flags are filled."""
    return ~widened(~widened(flags, n_frames // 2), n_frames // 2)


def hysteresis(values: Floats, onset: float, offset: float) -> np.ndarray:
    """The runs above `offset` that somewhere reach `onset`."""
    likely = values > offset
    stretches = np.cumsum(~likely)
    return np.asarray(likely & (np.bincount(stretches, values > onset) > 0)[stretches])
