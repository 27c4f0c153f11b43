"""The running background of a recording: how loud each band has lately been."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.features.vectors import quantile

STEPS_PER_S = 20
STEP_SAMPLES = SAMPLE_RATE_HZ // STEPS_PER_S
SMOOTHING_STEPS = 6
NO_EVENT = -1

_MEMORY_STEPS, _RECENT_STEPS = 600, 200
_LEAST_SHARE = 0.03  # A band that holds less of the background has little say.
_QUIETEST = 1e-8
_EDGES_HZ = np.array([80, 300, 700, 1400, 2600, 4400, 8000])
_BANDS = (
    np.searchsorted(_EDGES_HZ, fft.rfftfreq(STEP_SAMPLES, 1 / SAMPLE_RATE_HZ), "right")[:, None]
    == np.arange(1, len(_EDGES_HZ))
).astype(np.float32)
# Steps do not overlap, so the window is flat but for its ends.
_RAMPS = np.interp(np.arange(STEP_SAMPLES), np.array([0, 0.2, 0.8, 1]) * STEP_SAMPLES, [0, 1, 1, 0])
_WINDOW = (np.sin(np.pi / 2 * _RAMPS) ** 2 * np.sqrt(2) / STEP_SAMPLES).astype(np.float32)


class Usual(NamedTuple):
    ceiling: Floats
    """How loud each band usually gets."""
    energy: float
    """The mean of a step, over all bands."""


class RunningBackground:
    """The last 30 s. Steps are counted from the start of the audio."""

    def __init__(self) -> None:
        self.n_steps = 0
        self._energy = self._levels = np.zeros((0, _BANDS.shape[1]), np.float32)
        self._owners = np.zeros(0, int)

    def add(self, samples: Floats) -> None:
        """A whole number of steps."""
        steps = samples.reshape(-1, STEP_SAMPLES)
        spectra = fft.rfft((steps - steps.mean(axis=1, keepdims=True)) * _WINDOW)
        energy = np.square(np.abs(spectra)) @ _BANDS
        self._energy = np.concatenate([self._energy[-_MEMORY_STEPS:], energy])
        rows = np.arange(len(self._energy) - len(steps), len(self._energy))
        levels = self._energy[np.maximum(rows - np.arange(SMOOTHING_STEPS)[:, None], 0)]
        self._levels = np.concatenate([self._levels[-_MEMORY_STEPS:], levels.mean(axis=0)])
        self._owners = np.append(self._owners[-_MEMORY_STEPS:], np.full(len(steps), NO_EVENT))
        self.n_steps += len(steps)

    def energy(self, first: int, last: int) -> Floats:
        """(n_steps, n_bands), up to but without `last`."""
        return self._energy[self._rows(first, last)]

    def levels(self, first: int, last: int) -> Floats:
        """The same, each averaged with the steps just before it."""
        return self._levels[self._rows(first, last)]

    def assign(self, first: int, last: int, owner: int) -> None:
        """Give these steps to the event that starts at `owner`, as its background alone."""
        self._owners[self._rows(first, last)] = owner

    def hand_over(self, owner: int, heir: int) -> None:
        self._owners[self._owners == owner] = heir

    def usual(self, owner: int, least_steps: int) -> Usual | None:
        """Within an event, or outside them all. None while too little has been heard."""
        calm = self._levels[self._owners == owner]
        if len(calm) < least_steps:
            return None
        # What has filled most of the last seconds is background, though it began as events.
        lasting = quantile(self._levels[-_RECENT_STEPS:], 0.35)
        ceiling = np.maximum(quantile(calm, 0.9), lasting)
        energy = max(calm.sum() / len(calm), lasting.sum()) + _QUIETEST
        return Usual(ceiling + _LEAST_SHARE * ceiling.sum() + _QUIETEST, float(energy))

    def _rows(self, first: int, last: int) -> slice:
        forgotten = self.n_steps - len(self._owners)
        return slice(max(0, first - forgotten), max(0, last - forgotten))
