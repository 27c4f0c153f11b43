"""What sound is on when, within a few minutes of audio."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.features.spectrum import FRAMES_PER_SECOND
from earmark.sounds.model import SoundModel, Verdict
from earmark.timeline.smoothing import runs, viterbi

_STEP_S, _WINDOW_S = 1.5, 3.5
_SWITCH_COST = 5
_LEAST_CHANCE = 1e-3
_STRIDE, _STRIDE_IN_TALK = 2, 16  # In steps. At 2, the windows still cover all of the audio.
_LEAST_TALK_SHARE = 1 / 3
_SEGMENTS_OF_A_SPAN, _SURE_ABOVE = 4, 0.95


def sound_spans(
    samples: Floats, talking: np.ndarray, model: SoundModel, shortest_s: float
) -> list[tuple[float, float, str | None, float]]:
    """(start_s, end_s, label, posterior), covering all of the audio. `talking` is by frame."""
    duration_s = len(samples) / SAMPLE_RATE_HZ
    model = replace(model, segmenter=replace(model.segmenter, most_segments=_SEGMENTS_OF_A_SPAN))
    rows = _step_chances(samples, talking, model)
    path = viterbi(np.log(rows + _LEAST_CHANCE), _SWITCH_COST)
    spans = []
    for first, last, state in runs(path, int(np.ceil(shortest_s / _STEP_S))):
        start_s, end_s = first * _STEP_S, duration_s if last == len(path) else last * _STEP_S
        chances = np.mean(rows[first:last], axis=0)
        is_silence = len(model.sounding_labels) <= state < len(model.labels)
        if not is_silence and chances[:-1].max() < _SURE_ABOVE:
            # Judged whole and without its blurred edges, as a clip of it would be.
            inner_s = max(end_s - start_s - _STEP_S, _STEP_S)
            chances = _chances(model.classify(_around(samples, (start_s + end_s) / 2, inner_s)))
            state = len(model.labels) if chances[-1] >= 0.5 else int(chances[:-1].argmax())
        spans.append((start_s, end_s, [*model.labels, None][state], float(chances[state])))
    return spans


def _step_chances(samples: Floats, talking: np.ndarray, model: SoundModel) -> Floats:
    """Only some steps are judged, and those between two that differ. Talk needs the fewest."""
    steps = np.arange(max(1, round(len(samples) / SAMPLE_RATE_HZ / _STEP_S)))
    middles_s, step_frames = (steps + 0.5) * _STEP_S, round(_STEP_S * FRAMES_PER_SECOND)
    # A window is judged by what sounds in it, which would paint over the edges of a silence.
    silent = np.array([model.segmenter.is_silent(_around(samples, s, _STEP_S)) for s in middles_s])
    talk_frames = np.bincount(np.flatnonzero(talking) // step_frames, minlength=len(steps))[steps]
    talk = talk_frames >= _LEAST_TALK_SHARE * step_frames
    strides = np.where(talk, _STRIDE_IN_TALK, _STRIDE)
    judged = np.flatnonzero(silent | (steps % strides == 0) | (steps == steps[-1])).tolist()
    rows = np.empty((len(steps), len(model.labels) + 1))

    def judge(step: int) -> Floats:
        window = _around(samples, middles_s[step], _WINDOW_S)
        return _chances(model.silence() if silent[step] else model.classify(window))

    def fill(first: int, last: int) -> None:
        if last - first < 2:
            return
        ends = [first, last]
        bridged = (last - first <= _STRIDE or talk[ends].all()) and not silent[ends].any()
        if bridged and rows[first].argmax() == rows[last].argmax():
            rows[first + 1 : last] = rows[ends].mean(axis=0)
            return
        middle = (first + last) // 2
        rows[middle] = judge(middle)
        fill(first, middle)
        fill(middle, last)

    rows[judged] = [judge(step) for step in judged]
    for first, last in pairwise(judged):
        fill(first, last)
    return rows


def _chances(verdict: Verdict) -> Floats:
    """Of each label, and last of none."""
    return np.append(
        verdict.posteriors * (1 - verdict.unknown_posterior), verdict.unknown_posterior
    )


def _around(samples: Floats, middle_s: float, length_s: float) -> Floats:
    first, last = (round((middle_s + side * length_s / 2) * SAMPLE_RATE_HZ) for side in (-1, 1))
    return samples[max(0, first) : last]
