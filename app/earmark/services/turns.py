"""Who spoke when, within a few minutes of audio.

Short windows find the changes of speaker. Each turn is then identified whole, as an upload
would be, so that its posterior means the same.
"""

from collections.abc import Iterator

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.audio.decode import Audio
from earmark.calibration import speaker_posteriors
from earmark.errors import UnusableAudioError
from earmark.services.fields import TimelineFields
from earmark.services.recognition import IDENTIFY_RATE, Recognition
from earmark.smoothing import runs, steady_path

_STEP_S, _WINDOW_S = 0.5, 2
_SWITCH_COST = 8
_LLR_LIMIT = 6  # One window must not decide a turn.
_LONGEST_JUDGED_S = 30
_SHORTEST_PAUSE_S = 1

Span = tuple[float, float, int | None, float]
"""(start_s, end_s, speaker_id, posterior)"""


def speaker_spans(samples: Floats, recognition: Recognition, fields: TimelineFields) -> list[Span]:
    duration_s = len(samples) / SAMPLE_RATE_HZ
    steps = list(_window_llrs(samples, recognition, fields))
    spoken = np.array([llrs is not None for llrs in steps])
    if not spoken.any():
        return []
    leaders = {next(iter(llrs)) for llrs in steps if llrs}
    table = np.array([[(llrs or {}).get(key, -_LLR_LIMIT) for key in leaders] for llrs in steps])
    # The last state is an unknown voice, whose llr is 0. A pause favours no state.
    table = np.pad(table.clip(-_LLR_LIMIT, _LLR_LIMIT), ((0, 0), (0, 1))) * spoken[:, None]
    shortest = int(np.ceil(fields.min_segment_seconds / _STEP_S))
    spans = []
    for first, last, _ in runs(steady_path(table, _SWITCH_COST), shortest):
        turn = _cut(
            samples, first * _STEP_S, min(last * _STEP_S, first * _STEP_S + _LONGEST_JUDGED_S)
        )
        verdict = _identify(turn, recognition, fields)
        pauses = max(shortest, round(_SHORTEST_PAUSE_S / _STEP_S))
        spans += [
            ((first + begin) * _STEP_S, min(duration_s, (first + end) * _STEP_S), *verdict)
            for begin, end, speaking in runs(spoken[first:last], pauses)
            if speaking
        ]
    return spans


def _cut(samples: Floats, start_s: float, end_s: float) -> Audio:
    return Audio(samples[round(max(0, start_s) * SAMPLE_RATE_HZ) : round(end_s * SAMPLE_RATE_HZ)])


def _window_llrs(
    samples: Floats, recognition: Recognition, fields: TimelineFields
) -> Iterator[dict[int, float] | None]:
    """For each step, the best speakers' llrs in order, or None if nobody speaks in it."""
    for step in range(max(1, round(len(samples) / SAMPLE_RATE_HZ / _STEP_S))):
        start_s = max(0, (step + 0.5) * _STEP_S - _WINDOW_S / 2)
        window = _cut(samples, start_s, start_s + _WINDOW_S)
        try:
            _, utterance, found = recognition.compare(window, fields.gallery, fields.among)
        except UnusableAudioError:
            yield None
            continue
        if utterance.speaks_during(step * _STEP_S - start_s, (step + 1) * _STEP_S - start_s):
            yield {found.members[row].speaker_id: found.llrs[row] for row in found.ranking}
        else:
            yield None


def _identify(
    turn: Audio, recognition: Recognition, fields: TimelineFields
) -> tuple[int | None, float]:
    try:
        found = recognition.compare(turn, fields.gallery, fields.among)[2]
    except UnusableAudioError:
        return None, 0.5  # Too little speech to move the prior.
    posteriors, unknown = speaker_posteriors(found.llrs)
    for row in found.ranking[:1]:
        if found.llrs[row] >= found.threshold(fields.false_accept_rate, IDENTIFY_RATE):
            return found.members[row].speaker_id, float(posteriors[row])
    return None, unknown
