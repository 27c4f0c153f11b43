"""What is wrong with a recording of speech, in plain words."""

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.audio.decode import Audio
from earmark.errors import UnusableAudioError
from earmark.features.excerpt import excerpt
from earmark.services.schemas.results import Notice
from earmark.services.speakers.comparison import Comparison
from earmark.speakers.homogeneity import least_llr_within
from earmark.speakers.model import MIN_PROBE_S, SpeakerModel, Utterance

_CLIPPED_SHARE = 0.005
_NOISY_BELOW_DB = 17
_SAME_SIGNAL_ABOVE = 0.9
_SAME_VOICE_LLR = 3
_TIED_ABOVE = 0.3
_TWO_VOICES_BELOW_LLR = -1.5

SEVERAL_SPEAKERS = Notice(
    code="several_speakers",
    detail="The channels or tracks hold different people, as in a call recording. "
    "Choose one with `channel` or `track`, counted from 0.",
)


def quality_notices(samples: Floats, utterance: Utterance) -> list[Notice]:
    magnitudes = np.abs(excerpt(samples))
    clipped = np.count_nonzero(magnitudes > 0.93 * magnitudes.max())
    faults = {
        "clipped": (
            clipped > _CLIPPED_SHARE * utterance.seconds * SAMPLE_RATE_HZ,
            "The recording is clipped. Turn the input level down.",
        ),
        "noisy": (
            utterance.range_db < _NOISY_BELOW_DB,
            "The recording is noisy or echoing. Move closer to the microphone.",
        ),
        "narrow_band": (
            utterance.band == "narrow",
            "This is telephone-quality audio, which tells voices apart less well.",
        ),
    }
    return [Notice(code=code, detail=detail) for code, (found, detail) in faults.items() if found]


def tie_notices(comparison: Comparison, posteriors: Floats) -> list[Notice]:
    rows = comparison.ranking[:2]
    if len(rows) < 2 or posteriors[rows[1]] < _TIED_ABOVE:
        return []
    first, second = (comparison.members[row].name for row in rows)
    detail = (
        f"It sounds about as much like {first!r} as like {second!r}. If both speak in it, ask for "
        "a timeline. If they are one person, use `earmark speakers rename --if-exists merge`."
    )
    return [Notice(code="similar_speaker", detail=detail)]


def channels_hold_different_people(audio: Audio, model: SpeakerModel) -> bool:
    if audio.channels is None:
        return False
    centred = audio.channels - audio.channels.mean(axis=0)
    products = centred.T @ centred
    levels = np.sqrt(products.diagonal())
    loudest, *others = np.argsort(-levels)
    distinct = [
        index
        for index in others
        if abs(products[loudest, index]) < _SAME_SIGNAL_ABOVE * levels[loudest] * levels[index]
    ]
    voices = []
    for index in [loudest, *distinct] if distinct else []:
        try:
            voices.append(model.extract(np.ascontiguousarray(centred[:, index]), MIN_PROBE_S))
        except UnusableAudioError:
            continue
    # Two microphones on one talker hear the same words, and so score far above the threshold.
    return any(model.llr([voices[0].stored()], voice) < _SAME_VOICE_LLR for voice in voices[1:])


def require_one_speaker(audio: Audio, model: SpeakerModel) -> None:
    if channels_hold_different_people(audio, model):
        raise UnusableAudioError(SEVERAL_SPEAKERS.code, SEVERAL_SPEAKERS.detail)


def require_one_voice(utterance: Utterance) -> None:
    """Within a channel. An enrolment of two people would give each the other's name."""
    if least_llr_within(utterance) < _TWO_VOICES_BELOW_LLR:
        raise UnusableAudioError(
            SEVERAL_SPEAKERS.code,
            "More than one person speaks. Choose one person's turn with `start` and `end`.",
        )
