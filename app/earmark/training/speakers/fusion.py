"""Fuse and calibrate the scores, against strangers who share the speaker's circumstances."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from earmark.audio import Floats
from earmark.calibration import fit_llr
from earmark.metrics import Detection
from earmark.speakers.back_end import SCREEN
from earmark.speakers.fusion import Fusion, trial_features
from earmark.speakers.gmm import METHODS
from earmark.training.speakers.trials import ScoredGroup

_RIDGE = 3e-4
_OFFSET_FREEDOM = 1.5
# Beside an embedding, their high end adds nothing, and its weight could come out negative.
_ONLY_WITHOUT_EMBEDDING = {"gmm", "raw gmm", "gmm by overlap"}


def fit_fusions(groups: Sequence[ScoredGroup]) -> dict[str, Fusion]:
    """For the groups of one band."""
    names = list(groups[0].scores[METHODS[0]])
    if "plda" in names:
        names = [name for name in names if name not in _ONLY_WITHOUT_EMBEDDING]
    fusions = {method: _fit(groups, method, names) for method in METHODS}
    if "plda" in names:
        fusions[SCREEN] = _fit(groups, METHODS[0], [name for name in names if "gmm" not in name])
    return fusions


def llrs_of(group: ScoredGroup, fusion: Fusion, method: str) -> Floats:
    scores = {name: matrix.ravel() for name, matrix in group.scores[method].items()}
    qualities = group.qualities.reshape(len(group.qualities), -1)
    return fusion.llrs(scores, qualities).reshape(group.is_target.shape)


def detection(groups: Sequence[ScoredGroup], llrs: Sequence[Floats]) -> Detection:
    chosen = [_own_trials(group) for group in groups]
    return Detection.of(
        np.concatenate([matrix[own] for matrix, own in zip(llrs, chosen, strict=True)]),
        np.concatenate([group.is_target[own] for group, own in zip(groups, chosen, strict=True)]),
    )


def _own_trials(group: ScoredGroup) -> np.ndarray:
    return np.asarray(group.is_fair & (np.arange(len(group.speakers)) < group.n_own))


def _fit(groups: Sequence[ScoredGroup], method: str, names: list[str]) -> Fusion:
    """First for telling voices apart within a group, and then for calibration over all of them.

    In one step, a score would lose weight for being high throughout some groups.
    """
    parts, labels, shares = [], [], []
    for group in groups:
        own = _own_trials(group)
        scores = {name: matrix[own] for name, matrix in group.scores[method].items()}
        parts.append(trial_features(names, scores, group.qualities[:, own]))
        labels.append(is_target := group.is_target[own])
        # A group has as much say over its impostors as over its targets.
        ratio = is_target.sum() / max(1, (~is_target).sum())
        shares.append(group.importance * np.where(is_target, 1, ratio))
    features = np.concatenate(parts)
    fit = partial(
        fit_llr, is_target=np.concatenate(labels), ridge=_RIDGE, importance=np.concatenate(shares)
    )
    freedom = (
        _OFFSET_FREEDOM if "plda" in names else 0
    )  # A GMM alone would only grow more doubtful.
    offsets = freedom * np.eye(len(groups)).repeat([len(part) for part in parts], axis=0)
    weights = fit(np.hstack([features, offsets]))[: features.shape[1]]
    qualities = features[:, : len(groups[0].qualities)]  # The first score is the constant.
    scale, *shifts = fit(np.column_stack([features @ weights, qualities]))
    weights *= scale
    weights[: len(shifts)] += shifts
    return Fusion(names, weights.astype(np.float32))
