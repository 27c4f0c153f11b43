"""Which groups of windows are one person, by the recogniser's llr and by their cosine.

The llr knows a voice on another day, but models differ in how sure they get. The cosine draws on
all of a group's speech. An enrolment is a third witness, and often the longest. Windows with no
pause between them are a fourth.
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

# Log odds of one person, fitted on simulated conversations. The bias leans towards two, since a
# stranger who is linked to a member gets their name.
_BIAS, _PER_LLR, _PER_COSINE, _PER_TOUCH = -5.3, 1, 4.8, 3.3
_PER_NOISE = 5.8  # Little speech looks unlike any.
_PER_RANGE_DB, _MOST_RANGE_DB = -0.04, 40  # So does noisy speech.
_PER_SHARE_IN_COMMON = -4.6  # What all of a recording's windows share says nothing of the voice.
_TOUCHING_S = 0.4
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

    def log_odds(self, other: "_Voice") -> float:
        """The part that needs nothing but the two."""
        utterances = self.first.utterance, other.first.utterance
        apart = other.channel != self.channel and MIXED not in (other.channel, self.channel)
        return float(
            _PER_LLR * min(self.first.llr(other.first.utterance), _SUREST_LLR)
            + _PER_NOISE * np.sqrt(1 / self.size + 1 / other.size)
            + _PER_RANGE_DB * min(_MOST_RANGE_DB, *(each.range_db for each in utterances))
            + np.log(_agreement(self.posteriors, other.posteriors))
            - _OTHER_CHANNEL_COST * apart
        )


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
    channels_heard, owners = set[int](), np.full(len(windows), -1)
    in_common = np.square(space.centre(np.arange(len(windows)))).mean()
    bias = _BIAS + _PER_SHARE_IN_COMMON * in_common / np.square(space.points).mean()
    for group in groups:
        size, channel = space.worth[group].sum(), _channel_of(windows[group])
        if size < least and channel in channels_heard:
            continue
        try:
            utterance = model.extract(audio_of(group), MIN_PROBE_S, overheard=True)
        except UnusableAudioError:
            refused.append(group)
            continue
        channels_heard.add(channel)
        direction = unit_rows(space.centre(group))
        new = _Voice([group], Reference(utterance), size, channel, recognise(utterance))
        cosines = directions @ direction
        nearest = np.argsort(-cosines)[:_MOST_COMPARED]
        odds = bias + _PER_COSINE * cosines + _PER_TOUCH * _touches(group, owners, windows)
        odds = odds[nearest] + [voices[number].log_odds(new) for number in nearest]
        if odds.max(initial=-np.inf) > -_SCRAP_COST * max(0, np.log(_SCRAP_SHARE * total / size)):
            owners[group] = number = nearest[odds.argmax()]
            voices[number].groups.append(group)
        else:
            owners[group] = len(voices)
            voices.append(new)
            directions = np.vstack([directions, direction])
    others = [
        group
        for group in refused
        if (directions @ unit_rows(space.centre(group))).max(initial=-1) < _NO_VOICE_BELOW
    ]
    return [np.sort(np.concatenate(voice.groups)) for voice in voices], others


def _touches(group: np.ndarray, owners: np.ndarray, windows: np.ndarray) -> Floats:
    """For each voice, how many of its windows follow or precede the group's without a pause."""
    inside = np.isin(np.arange(len(windows)), group)
    touching = np.abs(windows["start_s"][1:] - windows["end_s"][:-1]) < _TOUCHING_S
    beside = np.append(owners[1:][touching & inside[:-1]], owners[:-1][touching & inside[1:]])
    return np.bincount(beside[beside >= 0], minlength=owners.max() + 1) / (len(group) + 1)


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
