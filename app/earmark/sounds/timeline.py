"""What sound is on when, within a few minutes of audio."""

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.smoothing import runs, steady_path
from earmark.sounds.model import SoundModel

_STEP_S, _WINDOW_S = 1.5, 3.5
_SWITCH_COST = 7
_LEAST_CHANCE = 1e-3


def sound_spans(
    samples: Floats, model: SoundModel, shortest_s: float
) -> list[tuple[float, float, str | None, float]]:
    """(start_s, end_s, label, posterior), covering all of the audio."""
    duration_s = len(samples) / SAMPLE_RATE_HZ
    rows = []
    for step in range(max(1, round(duration_s / _STEP_S))):
        start_s = (step + 0.5) * _STEP_S - _WINDOW_S / 2
        first, last = (round(max(0, s) * SAMPLE_RATE_HZ) for s in (start_s, start_s + _WINDOW_S))
        verdict = model.classify(samples[first:last])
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
