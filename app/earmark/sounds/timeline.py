"""What sound is on when, within a few minutes of audio."""

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.smoothing import runs, steady_path
from earmark.sounds.model import SoundModel
from earmark.sounds.segments import sounding_segments

_STEP_S, _WINDOW_S = 1.5, 3.5
_SWITCH_COST = 5
_LEAST_CHANCE = 1e-3


def sound_spans(
    samples: Floats, model: SoundModel, shortest_s: float
) -> list[tuple[float, float, str | None, float]]:
    """(start_s, end_s, label, posterior), covering all of the audio."""
    duration_s = len(samples) / SAMPLE_RATE_HZ
    rows = []
    for step in range(max(1, round(duration_s / _STEP_S))):
        middle_s = (step + 0.5) * _STEP_S
        # A window is judged by what sounds in it, which would paint over the edges of a silence.
        silent = not sounding_segments(_around(samples, middle_s, _STEP_S))
        verdict = (
            model.judge([]) if silent else model.classify(_around(samples, middle_s, _WINDOW_S))
        )
        unknown = verdict.unknown_posterior
        rows.append([*(verdict.posteriors * (1 - unknown)), unknown])
    chances, labels = np.array(rows), [*model.labels, None]
    path = steady_path(np.log(chances + _LEAST_CHANCE), _SWITCH_COST)
    return [
        (
            first * _STEP_S,
            duration_s if last == len(path) else last * _STEP_S,
            labels[state],
            float(chances[first:last, state].mean()),
        )
        for first, last, state in runs(path, int(np.ceil(shortest_s / _STEP_S)))
    ]


def _around(samples: Floats, middle_s: float, length_s: float) -> Floats:
    first, last = (round((middle_s + side * length_s / 2) * SAMPLE_RATE_HZ) for side in (-1, 1))
    return samples[max(0, first) : last]
