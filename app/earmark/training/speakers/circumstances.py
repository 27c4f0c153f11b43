"""Simulated circumstances, which all the speakers of a trial may share."""

from collections.abc import Callable

import numpy as np
import soxr

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.training.augment import (
    Augmenter,
    Rng,
    crop,
    dictated,
    equalise,
    lossy,
    mix,
    pick,
    telephone,
)
from earmark.training.voices import shift_pitch, whisper

Circumstance = Callable[[Floats, Augmenter, Rng, Rng], Floats]
"""Takes two generators. The first repeats itself for cuts that share the circumstances."""


def _as_recorded(samples: Floats, augmenter: Augmenter, shared: Rng, own: Rng) -> Floats:
    return samples


def _scattered(samples: Floats, augmenter: Augmenter, shared: Rng, own: Rng) -> Floats:
    """Each in a place of their own."""
    if own.random() < 0.3:
        return samples
    samples = augmenter.disturb(equalise(samples, own), own, room=0.65, noise=0.7)
    return pick((lossy, dictated), own)(samples, own) if own.random() < 0.15 else samples


def _calls(samples: Floats, augmenter: Augmenter, shared: Rng, own: Rng) -> Floats:
    """Each on a line of their own, or on none."""
    if own.random() < 0.3:
        samples = _scattered(samples, augmenter, shared, own)
    line = pick((telephone, telephone, dictated), own)
    return line(samples, own) if own.random() < 0.6 else samples


def _one_room(samples: Floats, augmenter: Augmenter, shared: Rng, own: Rng) -> Floats:
    samples = augmenter.reverberate(equalise(samples, shared), shared)
    noise = pick(pick(augmenter.noises, shared), shared)
    return mix(samples, crop(noise, len(samples), own), shared.uniform(10, 30))


def _one_device(samples: Floats, augmenter: Augmenter, shared: Rng, own: Rng) -> Floats:
    hiss = crop(pick(augmenter.noises[-1], shared), len(samples), own)
    samples = mix(equalise(samples, shared), hiss, shared.uniform(15, 45))
    return pick((telephone, dictated, lossy, lossy), shared)(samples, shared)


def _whispering(samples: Floats, augmenter: Augmenter, shared: Rng, own: Rng) -> Floats:
    return whisper(samples, shared)


def _raised(samples: Floats, augmenter: Augmenter, shared: Rng, own: Rng) -> Floats:
    """Smaller people, or the same ones at a higher pitch."""
    ratio = shared.uniform(1.15, 1.55)
    if shared.random() < 0.4:
        return shift_pitch(samples, ratio)
    return np.asarray(soxr.resample(samples, SAMPLE_RATE_HZ * ratio, SAMPLE_RATE_HZ))


CIRCUMSTANCES: dict[str, Circumstance] = {
    "as recorded": _as_recorded,
    "scattered": _scattered,
    "calls": _calls,
    "one room": _one_room,
    "one device": _one_device,
    "whispering": _whispering,
    "raised": _raised,
}
_BACKGROUND_SHARES = 0.34, 0.36, 0.08, 0.04, 0.06, 0.06, 0.06


def any_circumstance(rng: Rng) -> str:
    return str(rng.choice(list(CIRCUMSTANCES), p=_BACKGROUND_SHARES))
