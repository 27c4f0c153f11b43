"""Who spoke when, within a few minutes of audio.

All the turns of one voice are identified together, as one upload would be, since a single turn
is often too short to be sure of. A turn that does not fit the name is judged by itself.
"""

from dataclasses import dataclass, field

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.audio.decode import Audio
from earmark.calibration import speaker_posteriors
from earmark.errors import UnusableAudioError
from earmark.services.fields import TimelineFields
from earmark.services.recognition import Recognition
from earmark.smoothing import runs
from earmark.speakers.diarisation import NO_SPEECH, STEP_S, stretch, voices_by_step

# Laxer than for /identify. A timeline is read by a person, to whom a miss is as wrong as a slip.
_DEFAULT_RATE = 0.1
_MOST_STEPS_JUDGED = 60
_SHORTEST_PAUSE_STEPS = 2
_MISFIT_BELOW_LLR = -1


@dataclass(frozen=True)
class _Verdict:
    speaker_id: int | None = None
    posterior: float = 0.5  # The prior, for too little speech to move it.
    llrs: dict[int, float] = field(default_factory=dict)


def speaker_spans(
    samples: Floats, recognition: Recognition, fields: TimelineFields
) -> list[tuple[float, float, int | None, float]]:
    """(start_s, end_s, speaker_id, posterior)"""
    voices = voices_by_step(samples, recognition.model)
    shortest = int(np.ceil(fields.min_segment_seconds / STEP_S))

    def identify(steps: np.ndarray) -> _Verdict:
        chosen = steps[max(0, len(steps) - _MOST_STEPS_JUDGED) // 2 :][:_MOST_STEPS_JUDGED]
        parts = [stretch(samples, step * STEP_S, (step + 1) * STEP_S) for step in chosen]
        return _identify(Audio(np.concatenate(parts)), recognition, fields)

    verdicts: dict[int, _Verdict] = {}
    spans = []
    for first, last, voice in runs(_without_short_pauses(voices), shortest):
        if voice == NO_SPEECH:
            continue
        if voice not in verdicts:
            verdicts[voice] = identify(np.flatnonzero(voices == voice))
        verdict, own = verdicts[voice], identify(np.arange(first, last))
        misfit = verdict.speaker_id and own.llrs.get(verdict.speaker_id, 0) < _MISFIT_BELOW_LLR
        verdict = own if misfit else verdict
        end_s = min(len(samples) / SAMPLE_RATE_HZ, last * STEP_S)
        spans.append((first * STEP_S, end_s, verdict.speaker_id, verdict.posterior))
    return spans


def _without_short_pauses(voices: np.ndarray) -> np.ndarray:
    voices = voices.copy()
    for first, last, voice in runs(voices)[1:-1]:
        if voice == NO_SPEECH and last - first < _SHORTEST_PAUSE_STEPS:
            voices[first:last] = voices[first - 1]
    return voices


def _identify(audio: Audio, recognition: Recognition, fields: TimelineFields) -> _Verdict:
    try:
        found = recognition.compare(audio, fields.gallery, fields.among)[2]
    except UnusableAudioError:
        return _Verdict()
    posteriors, unknown = speaker_posteriors(found.llrs)
    llrs = {member.speaker_id: llr for member, llr in zip(found.members, found.llrs, strict=True)}
    for row in found.ranking[:1]:
        if found.llrs[row] >= found.threshold(fields.false_accept_rate, _DEFAULT_RATE):
            return _Verdict(found.members[row].speaker_id, float(posteriors[row]), llrs)
    return _Verdict(None, unknown, llrs)
