"""Changes of voice, to a tenth of a second. Without a pause, one may fall within a window.

An embedding needs a second of speech. Once the voices are known, a Gaussian on each one's cepstra
tells them apart frame by frame.
"""

from collections.abc import Callable, Iterator

import numpy as np

from earmark.audio import Floats
from earmark.features.cepstra import CepstraConfig
from earmark.features.spectrum import FRAMES_PER_SECOND
from earmark.timeline.clustering import blocks_of
from earmark.timeline.smoothing import viterbi

TIMBRE = CepstraConfig(n_cepstra=20, n_bands=40, delta_order=0)

_STEP_FRAMES = 10
_SHRINKAGE_FRAMES, _LEAST_VARIANCE = 1000, 1e-3
# These are in nats.
_MOST_AGAINST_A_FRAME, _PER_FRAME, _FOR_A_WINDOW, _SWITCH_COST = 10, 0.15, 1, 6


def resegmented(
    windows: np.ndarray, voices: np.ndarray, timbre_of: Callable[[int], Floats]
) -> tuple[np.ndarray, np.ndarray]:
    """The windows that have a voice, cut wherever it changes, and the voice of each piece."""
    rows = np.flatnonzero(voices >= 0)
    parts = [
        _pieces(windows[block], voices[block], [timbre_of(row) for row in block])
        for block in (rows[places] for places in blocks_of(windows[rows]))
    ]
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _pieces(
    windows: np.ndarray, voices: np.ndarray, timbres: list[Floats]
) -> tuple[np.ndarray, np.ndarray]:
    present, places = np.unique(voices, return_inverse=True)
    if len(present) == 1:
        return windows, voices
    lengths = np.array([len(timbre) for timbre in timbres])
    fits = np.column_stack([*_log_likelihoods(np.concatenate(timbres), places.repeat(lengths))])
    fits = _PER_FRAME * np.maximum(fits - fits.max(axis=1, keepdims=True), -_MOST_AGAINST_A_FRAME)
    fits[np.arange(len(fits)), places.repeat(lengths)] += _FOR_A_WINDOW / lengths.repeat(lengths)
    counts = np.maximum(1, lengths // _STEP_FRAMES)
    owners = np.arange(len(windows)).repeat(counts)
    offsets = _STEP_FRAMES * (np.arange(len(owners)) - (counts.cumsum() - counts)[owners])
    path = viterbi(
        np.add.reduceat(fits, (lengths.cumsum() - lengths)[owners] + offsets), _SWITCH_COST
    )
    firsts = np.flatnonzero((offsets == 0) | (np.diff(path, prepend=-1) != 0))
    pieces = windows[owners[firsts]]
    pieces["start_s"] += offsets[firsts] / FRAMES_PER_SECOND
    cut = np.flatnonzero(offsets[firsts])
    pieces["end_s"][cut - 1] = pieces["start_s"][cut]
    return pieces, present[path[firsts]]


def _log_likelihoods(frames: Floats, voices: np.ndarray) -> Iterator[Floats]:
    """Of every frame, under each voice in turn. Few frames borrow the others' covariance."""
    means = np.stack([frames[voices == voice].mean(axis=0) for voice in range(voices.max() + 1)])
    residuals = frames - means[voices]
    pooled = residuals.T @ residuals / len(frames) + _LEAST_VARIANCE * np.eye(frames.shape[1])
    for voice, mean in enumerate(means):
        own = residuals[voices == voice]
        covariance = (own.T @ own + _SHRINKAGE_FRAMES * pooled) / (len(own) + _SHRINKAGE_FRAMES)
        root = np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
        whitened = (frames - mean) @ root
        yield np.log(root.diagonal()).sum() - np.einsum("ij,ij->i", whitened, whitened) / 2
