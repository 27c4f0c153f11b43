"""Which groups of windows are one person, by the recogniser's llr and by their cosine.

The llr knows a voice on another day, but models differ in how sure they get. The cosine draws on
all of a group's speech. An enrolment is a third witness, and often the longest.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.audio import Floats
from earmark.errors import UnusableAudioError
from earmark.features.vectors import unit_rows
from earmark.speakers.model import MIN_PROBE_S, SpeakerModel, Utterance
from earmark.speakers.reference import Reference
from earmark.timeline.channels import MIXED
from earmark.timeline.clustering import Groups
from earmark.timeline.space import Space

# Log odds of one person, fitted on simulated conversations. Little speech looks unlike any.
_BIAS, _PER_LLR, _PER_COSINE, _PER_NOISE = -5.3, 0.7, 5, 4.6
_SUREST_LLR, _OTHER_CHANNEL_COST = 5, 6
_MOST_COMPARED = 4
# The longer a recording, the more odd scraps it has, so the more a new voice must say.
_LEAST_WORTH, _LEAST_SHARE = 0.5, 0.15
_SCRAP_SHARE, _SCRAP_COST = 0.05, 1.5
_NO_VOICE_BELOW = 0.25
_LEAST_AGREEMENT = 0.005

Posteriors = dict[int | None, float]
"""Of the likeliest enrolled speakers, and under None of anyone else."""
Recogniser = Callable[[Utterance], Posteriors]


def nobody_enrolled(utterance: Utterance) -> Posteriors:
    return {None: 1}


@dataclass
class _Voice:
    groups: Groups
    first: Reference
    size: float
    channel: int
    posteriors: Posteriors

    def log_odds(self, other: "_Voice", cosine: float) -> float:
        noise = np.sqrt(1 / self.size + 1 / other.size)
        llr = min(self.first.llr(other.first.utterance), _SUREST_LLR)
        odds = _PER_LLR * llr + _PER_COSINE * cosine
        odds += np.log(_agreement(self.posteriors, other.posteriors))
        apart = other.channel != self.channel and MIXED not in (other.channel, self.channel)
        return float(_BIAS + odds + _PER_NOISE * noise - _OTHER_CHANNEL_COST * apart)


def linked(
    groups: Groups,
    windows: np.ndarray,
    space: Space,
    model: SpeakerModel,
    audio_of: Callable[[np.ndarray], Floats],
    recognise: Recogniser,
) -> tuple[Groups, Groups]:
    """Largest first, each joins an earlier voice or founds one. Scraps are left out.

    Returns the voices, and the groups that are other sounds.
    """
    voices: list[_Voice] = []
    refused: Groups = []
    directions = np.empty((0, space.points.shape[1]), np.float32)
    least = _LEAST_WORTH + _LEAST_SHARE * np.sqrt(total := space.worth.sum())
    channels_heard = set[int]()
    for group in groups:
        size, channel = space.worth[group].sum(), _channel_of(windows[group])
        if size < least and channel in channels_heard:
            continue
        try:
            utterance = model.extract(audio_of(group), MIN_PROBE_S)
        except UnusableAudioError:
            refused.append(group)
            continue
        channels_heard.add(channel)
        direction = unit_rows(space.centre(group))
        new = _Voice([group], Reference(utterance), size, channel, recognise(utterance))
        cosines = directions @ direction
        nearest = np.argsort(-cosines)[:_MOST_COMPARED]
        odds = [voices[number].log_odds(new, cosines[number]) for number in nearest]
        if odds and max(odds) > -_SCRAP_COST * max(0, np.log(_SCRAP_SHARE * total / size)):
            voices[nearest[np.argmax(odds)]].groups.append(group)
        else:
            voices.append(new)
            directions = np.vstack([directions, direction])
    others = [
        group
        for group in refused
        if (directions @ unit_rows(space.centre(group))).max(initial=-1) < _NO_VOICE_BELOW
    ]
    return [np.sort(np.concatenate(voice.groups)) for voice in voices], others


def _agreement(first: Posteriors, second: Posteriors) -> float:
    """Their cosine, so that the same doubt on both sides is no disagreement."""
    shared = sum(posterior * second.get(speaker, 0) for speaker, posterior in first.items())
    return max(
        _LEAST_AGREEMENT, shared / math.hypot(*first.values()) / math.hypot(*second.values())
    )


def _channel_of(windows: np.ndarray) -> int:
    """The one that most of them are on, of those that are on any."""
    own = windows["channel"][windows["channel"] != MIXED]
    return int(np.bincount(own).argmax()) if len(own) else MIXED
