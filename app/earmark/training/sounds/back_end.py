"""Fit one band's experts, and set their fusion and their doubt by cross-validation."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from scipy.special import softmax

from earmark.audio import Floats
from earmark.extractors.textures import Description
from earmark.features.band import Band
from earmark.sounds.assessment import pooled
from earmark.sounds.back_end import BackEnd
from earmark.sounds.experts import Expert
from earmark.sounds.experts.discriminant import Discriminant
from earmark.sounds.recipe import Recipe
from earmark.sounds.training_set import TrainingSet
from earmark.training.augment import Rng
from earmark.training.sounds.background import N_FOLDS, Background
from earmark.training.sounds.calibration import fit_novelty, fit_weights, guess_novelty
from earmark.training.sounds.examples import EXTRACTORS, TrainingClip, given_folds, source_folds

_FEWEST_HELD_OUT = 4
_NO_FRAMES = np.zeros((0, 0), np.float32)


@dataclass(frozen=True)
class HeldOut:
    """A clip, as judged by experts that had not heard its source."""

    clip: TrainingClip
    posteriors: dict[str, float]


@dataclass(frozen=True)
class Fitted:
    back_end: BackEnd
    held_out: list[HeldOut]
    by_fold: list[BackEnd]
    """With experts that had not heard one fold, but the weights and novelty of the whole."""


def fit_back_end(
    clips: Sequence[TrainingClip],
    band: Band,
    background: Background,
    recipe: Recipe,
    rng: Rng,
    fitted: Callable[[int], None],
) -> Fitted:
    """`fitted` is told how many of the N_FOLDS + 1 fits are done."""
    clips = [clip for clip in clips if band in clip.features]
    labels = sorted({clip.label for clip in clips})
    truths = np.array([labels.index(clip.label) for clip in clips])
    features, others = [clip.features[band] for clip in clips], background.textures[band]
    folds = _folds(clips)
    kinds = {
        kind: prior for kind in get_args(Expert) if (prior := kind.weight_prior(recipe, len(clips)))
    }
    usual = {name: weight for kind in kinds for name, weight in kind.DISTANCES.items()}

    def fit(left_out: int) -> list[Expert]:
        members = [np.flatnonzero((truths == k) & (folds != left_out)) for k in range(len(labels))]
        classes = [[features[index] for index in rows] for rows in members]
        data = TrainingSet(classes, others[background.folds != left_out])
        experts = [kind.fit(data, recipe, rng) for kind in kinds]
        fitted(left_out + 1)
        return experts

    scores, tested = np.zeros((len(clips), len(kinds), len(labels))), folds >= 0
    known, known_truths, unknown, by_fold = [], [], [], []
    for fold in np.unique(folds[tested]):
        experts, rows = fit(fold), np.flatnonzero(folds == fold)
        by_fold.append(experts)
        for row in rows:
            scores[row] = pooled([e.assess(features[row].segments) for e in experts])[0]
        textures = [features[row].textures for row in rows]
        known.append(_distances(experts, np.vstack(textures), list(usual)))
        known_truths.append(np.repeat(truths[rows], [len(part) for part in textures]))
        if (strangers := others[background.folds == fold]).size:
            unknown.append(_distances(experts, strangers, list(usual)))
    experts = fit(N_FOLDS)
    weights = fit_weights(scores[tested], truths[tested], list(kinds.values()))
    counts = np.bincount(truths) if recipe.priors == "examples" else np.ones(len(labels))
    priors = counts / counts.sum()
    if tested.sum() >= _FEWEST_HELD_OUT and unknown:
        novelty = fit_novelty(
            np.concatenate(known),
            np.concatenate(known_truths),
            np.concatenate(unknown),
            usual,
            priors,
        )
    else:
        novelty = guess_novelty(next(e for e in experts if isinstance(e, Discriminant)), priors)
    novelty = novelty.given(recipe.unknown_prior)
    posteriors = softmax(weights @ scores + np.log(priors), axis=1)
    held_out = [
        HeldOut(clips[row], dict(zip(labels, posteriors[row], strict=True)))
        for row in np.flatnonzero(tested)
    ]
    back_end = BackEnd(labels, EXTRACTORS[band], experts, weights, np.log(priors), novelty)
    return Fitted(back_end, held_out, [replace(back_end, experts=own) for own in by_fold])


def _folds(clips: Sequence[TrainingClip]) -> np.ndarray:
    """The corpus's own, if no class lies in just one of them, and no source in several."""
    given = given_folds(clips, N_FOLDS)
    if given is not None:
        placed = list(zip(clips, given, strict=True))
        by_class = Counter(label for label, _ in {(clip.label, fold) for clip, fold in placed})
        by_source = Counter(source for source, _ in {(clip.source, fold) for clip, fold in placed})
        if min(by_class.values()) > 1 and max(by_source.values()) == 1:
            return given
    return source_folds(clips, N_FOLDS)


def _distances(experts: Sequence[Expert], textures: Floats, names: Sequence[str]) -> Floats:
    """(n_textures, n_distances, n_classes)"""
    segments = [Description(texture, _NO_FRAMES, _NO_FRAMES) for texture in textures]
    found: dict[str, Floats] = {}
    for expert in experts:
        if expert.DISTANCES:
            found |= expert.assess(segments).distances
    return np.stack([found[name] for name in names], axis=1)
