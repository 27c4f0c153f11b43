"""Sounds in the pauses of talk.

Talk becomes the running background, from which a beep that is no louder than it does not rise.
So these are measured against the other pauses.
"""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from earmark.extractors.speech_activity import widened
from earmark.features.spectrum import HOP_SAMPLES
from earmark.sounds.model import SoundModel
from earmark.timeline.background import STEP_SAMPLES, STEPS_PER_S
from earmark.timeline.events import SoundEvent, ended_events, judge_event
from earmark.timeline.parts import Part

# These are in steps.
_NEARBY, _PAUSE, _FEWEST_LOUD, _FEWEST_CALM, _LONGEST_JUDGED = 600, 20, 4, 20, 200
_ECHO = 2

_RISE = 16  # Times the energy of the pauses.
_LEAST_SHARE_OF_TALK = 0.05  # Breaths and echoes are fainter.
_NOISE_SHARE, _QUIETEST = 0.05, 1e-8


def find_interludes(part: Part, talking: np.ndarray, model: SoundModel) -> list[SoundEvent]:
    """`talking` has a flag for each frame."""
    n_steps, step_frames = len(part.mixed) // STEP_SAMPLES, STEP_SAMPLES // HOP_SAMPLES
    talk = np.asarray(talking[: n_steps * step_frames].reshape(n_steps, step_frames).any(axis=1))
    if not talk.any():
        return []
    steps = part.mixed[: n_steps * STEP_SAMPLES].reshape(n_steps, STEP_SAMPLES)
    energy, paused = steps.var(axis=1) + _QUIETEST, ~widened(talk, _ECHO)
    least = max(
        _LEAST_SHARE_OF_TALK * energy[talk].mean(), _RISE * np.quantile(energy, _NOISE_SHARE)
    )
    loud = np.flatnonzero(paused & (energy > least))
    breaks = (np.diff(loud) > _PAUSE) | (np.diff(np.cumsum(talk)[loud]) > 0)
    found = []
    for run in np.split(loud, np.flatnonzero(breaks) + 1):
        if len(run) < _FEWEST_LOUD or not talk[max(0, run[0] - _NEARBY) : run[0]].any():
            continue
        first, last = int(run[0]), int(run[-1]) + 1
        around = np.r_[max(0, first - _NEARBY) : first, last : min(n_steps, last + _NEARBY)]
        calm = energy[around[paused[around]]]
        usual = np.median(calm) if len(calm) >= _FEWEST_CALM else least / _RISE
        if last - first <= _NEARBY and energy[run].mean() > _RISE * usual:
            judged = slice(first, min(last, first + _LONGEST_JUDGED))
            exposure_s = float(energy[judged].sum() / usual / STEPS_PER_S)
            times_s = (part.start_s + first / STEPS_PER_S, part.start_s + last / STEPS_PER_S)
            answer = judge_event(steps[judged].ravel(), exposure_s, model)
            found.append(SoundEvent(*times_s, *answer))
    return found


def with_interludes(
    events: Iterable[SoundEvent], interludes: Iterable[SoundEvent], model: SoundModel
) -> list[SoundEvent]:
    """The ended events, and the interludes that overlap none of them."""
    ended = ended_events(events, model)
    starts_s = [event.start_s for event in ended]
    reached_s = list(accumulate((event.end_s or 0 for event in ended), max, initial=0.0))
    missed = [i for i in interludes if reached_s[bisect_left(starts_s, i.end_s or 0)] <= i.start_s]
    return ended_events([*ended, *missed], model)
