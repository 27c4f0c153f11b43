"""Who talks on which channel, where people have their own, as in a call or a podcast."""

from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so that other commands do not wait for them.

from earmark.audio import Floats
from earmark.extractors.speech_activity import moving_average, widened
from earmark.extractors.speech_network import builtin_detector
from earmark.features.spectrum import TINY_POWER, frames_of, power_spectrogram
from earmark.timeline.parts import Part

MIXED = -1
"""In place of a channel's number."""

_LEAD_DB, _ABOVE_LEAK_DB, _LOUD_WITHIN_DB, _RANGE_DB = 10, 8, 25, 70
_FEWEST_LEADING_FRAMES, _LEAST_LEADING_SHARE = 30, 0.4
_SMOOTHING_FRAMES, _ECHO_FRAMES, _PAUSE_FRAMES, _LIKENESS_FRAMES = 11, 25, 15, 151
_SAME_WORDS_ABOVE = 0.85


class Strand(NamedTuple):
    """One channel, or the mix of all. Flags and chances are for each frame."""

    channel: int
    samples: Floats
    power: Floats
    talking: np.ndarray
    overlap: Floats


def strands_of(part: Part) -> list[Strand]:
    if part.channels.shape[1] > 1 and (own := _own_channels(part.channels)):
        return own
    return [_strand(MIXED, part.mixed)]


def _strand(channel: int, samples: Floats) -> Strand:
    power, detector = power_spectrogram(samples), builtin_detector()
    chances = detector.chances(power)
    return Strand(channel, samples, power, detector.talking(chances.speech), chances.overlap)


def _own_channels(channels: Floats) -> list[Strand]:
    """Nothing unless two have talk that the other hardly hears. Copies are left out."""
    levels = np.stack([_levels_db(channel) for channel in channels.T])
    levels = np.maximum(levels, levels.max() - _RANGE_DB)
    tops = np.quantile(levels, 0.99, axis=1)
    loud = levels > tops[:, None] - _LOUD_WITHIN_DB
    found: dict[int, Strand] = {}

    def leading(one: int, other: int) -> np.ndarray:
        return np.asarray(loud[one] & (levels[one] > levels[other] + _LEAD_DB))

    def talks_over(one: int, other: int) -> bool:
        if one not in found:
            found[one] = _strand(one, np.ascontiguousarray(channels[:, one]))
        return bool((leading(one, other) & found[one].talking).sum() >= _FEWEST_LEADING_FRAMES)

    def are_apart(one: int, other: int) -> bool:
        counts = leading(one, other).sum(), leading(other, one).sum()
        return (
            min(counts) >= _FEWEST_LEADING_FRAMES
            and sum(counts) >= _LEAST_LEADING_SHARE * (loud[one] | loud[other]).sum()
            and talks_over(one, other)
            and talks_over(other, one)
        )

    # The loudest channel may hold music alone, so any pair may begin it.
    order = np.argsort(-tops).tolist()
    pairs = ((a, b) for place, a in enumerate(order) for b in order[place + 1 :])
    kept = list(next((pair for pair in pairs if are_apart(*pair)), ()))
    for channel in order if kept else []:
        if all(are_apart(channel, other) for other in kept):
            kept.append(channel)
    strands = []
    for channel in sorted(kept):
        own = loud[channel].copy()
        for other in set(kept) - {channel}:
            own &= ~_leaks(levels[other], levels[channel], leading(other, channel))
        talking = found[channel].talking & widened(own, _PAUSE_FRAMES)
        strands.append(found[channel]._replace(talking=talking))
    return strands


def _levels_db(samples: Floats) -> Floats:
    frames = frames_of(np.diff(samples, prepend=samples[:1]))  # Without hum or an offset.
    energy = np.einsum("ij,ij->i", frames, frames)
    return 10 * np.log10(moving_average(energy, _SMOOTHING_FRAMES) + TINY_POWER)


def _leaks(source_db: Floats, heard_db: Floats, source_leads: np.ndarray) -> np.ndarray:
    """The frames in which all that a channel hears may come from another."""
    leak_db = np.median((heard_db - source_db)[source_leads])
    faint = (
        heard_db
        < scipy.ndimage.maximum_filter1d(source_db, _ECHO_FRAMES) + leak_db + _ABOVE_LEAK_DB
    )
    # Someone between two microphones is loud in both, and rises and falls alike in them.
    means = [moving_average(levels, _LIKENESS_FRAMES) for levels in (source_db, heard_db)]
    a, b = source_db - means[0], heard_db - means[1]
    ab, aa, bb = (moving_average(x, _LIKENESS_FRAMES) for x in (a * b, a * a, b * b))
    return np.asarray(faint | ((ab > _SAME_WORDS_ABOVE * np.sqrt(aa * bb)) & (means[1] < means[0])))
