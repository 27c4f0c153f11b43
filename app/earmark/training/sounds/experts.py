"""Fit the experts to examples."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from earmark.audio import Floats
from earmark.mixtures.adaptation import Relevance, adapt
from earmark.mixtures.fitting import MixtureConfig, fit_em, fit_vb, to_gaussian
from earmark.mixtures.statistics import accumulate
from earmark.sounds.experts import ClassMixtures, Discriminant, FrameFeatures, KernelRidge
from earmark.sounds.model import Experts
from earmark.sounds.recipe import Recipe
from earmark.training.augment import Rng
from earmark.training.sounds.examples import Example

Classes = Sequence[Sequence[Example]]

# What each guess at the variation within a class is worth, in examples.
_VIEWS_WORTH, _DIAGONAL_WORTH, _OVERALL_SPREAD_WORTH = 100, 20, 5
_LEAST_DEVIATION = 0.02
_KERNEL_WIDTH, _KERNEL_RIDGE, _MOST_LANDMARKS = 6, 0.1, 1000
_MOST_FRAMES, _FRAMES_PER_COMPONENT = 15_000, 25


def fit_experts(classes: Classes, recipe: Recipe, rng: Rng) -> Experts:
    textures = [np.array([s.texture for e in c for s in e.segments], np.float64) for c in classes]
    means = np.array([rows.mean(axis=0) for rows in textures])
    origin = means.mean(axis=0)
    # Classes count equally, and a long clip counts for no more than a short one.
    scatter = np.zeros((len(origin), len(origin)))
    n_examples = sum(map(len, classes))
    for rows, mean in zip(textures, means, strict=True):
        scatter += (rows - mean).T @ (rows - mean) * n_examples / (len(classes) * len(rows))
    overall = means.var(axis=0) + scatter.diagonal() / n_examples
    variances = (scatter.diagonal() + _OVERALL_SPREAD_WORTH * overall) / n_examples
    variances += _LEAST_DEVIATION**2
    changes = np.concatenate([e.view_changes for c in classes for e in c], dtype=np.float64)
    scatter += _VIEWS_WORTH * changes.T @ changes / len(changes)
    scatter += _DIAGONAL_WORTH * np.diag(variances)
    covariance = scatter / (n_examples + _VIEWS_WORTH / 2 + _DIAGONAL_WORTH)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    return Experts(
        Discriminant(*_single(origin, whitening, (means - origin) @ whitening)),
        _fit_kernel(classes, textures, origin, variances + 0.1 * changes.var(axis=0), rng),
        fit_mixtures(classes, recipe, rng),
    )


def class_shares(counts: np.ndarray) -> Floats:
    """A class with many examples is usually a varied one, but must not drown the others."""
    return np.sqrt(counts) / np.sqrt(counts).sum()


def _single(*arrays: Floats) -> list[Floats]:
    return [array.astype(np.float32) for array in arrays]


def _fit_kernel(
    classes: Classes, textures: Sequence[Floats], origin: Floats, variances: Floats, rng: Rng
) -> KernelRidge:
    """Least squares on a subset of landmarks, so that the cost is linear in the examples."""
    groups = [np.vstack([t, *(e.views for e in c)]) for t, c in zip(textures, classes, strict=True)]
    scale = np.sqrt(_KERNEL_WIDTH * len(variances) * variances)
    shares = class_shares(np.array([len(rows) for rows in groups]))
    counts = np.ceil(_MOST_LANDMARKS * shares).astype(int)
    landmarks = np.vstack(
        [rng.permutation(rows)[:n] for rows, n in zip(groups, counts, strict=True)]
    )
    # Rounded now as they will be stored, since the coefficients depend on them.
    rounded = ((landmarks - origin) / scale).astype(np.float16).astype(np.float64)
    basis = KernelRidge(origin, scale, rounded, np.empty(0))
    normal = _KERNEL_RIDGE * basis.kernels(rounded * scale + origin) + 1e-6 * np.eye(len(rounded))
    sums = np.empty((len(rounded), len(groups)))
    n_rows = sum(map(len, groups))
    for index, rows in enumerate(groups):
        kernels, weight = basis.kernels(rows), n_rows * shares[index] / len(rows)
        normal += weight * (kernels.T @ kernels)
        sums[:, index] = weight * kernels.sum(axis=0)
    targets = sums - sums.mean(axis=1, keepdims=True)
    coefficients = linalg.cho_solve(linalg.cho_factor(normal), targets)
    return KernelRidge(*_single(origin, scale, rounded, coefficients))


def fit_mixtures(classes: Classes, recipe: Recipe, rng: Rng) -> ClassMixtures:
    """The paper's four classifiers. The fused recipe uses its GMM-UBM, on other features."""
    fused = recipe.method == "fused"
    features: FrameFeatures = recipe.features or ("timbre" if fused else "contours")
    frames = [
        np.concatenate([getattr(s, features) for e in c for s in e.segments]) for c in classes
    ]
    adapted = recipe.method not in ("gmm", "vb-gmm")
    pool = np.concatenate([rng.permutation(f)[: _MOST_FRAMES // len(frames) + 1] for f in frames])
    # A UBM with a component for every few frames just memorises them, and leaves nothing to adapt.
    n_frames = len(pool) if adapted else len(pool) // len(frames)
    size = recipe.components or min(64 if adapted else 8, 1 + n_frames // _FRAMES_PER_COMPONENT)
    config = MixtureConfig(size, recipe.covariance, max_passes=8 if fused else 60, ridge=0.02)
    if recipe.method == "gmm":
        return ClassMixtures(features, points=[fit_em(f, config, rng).model for f in frames])
    if recipe.method == "vb-gmm":
        return ClassMixtures(features, posteriors=[fit_vb(f, config, rng).model for f in frames])
    if recipe.method == "vb-gmm-ubm":
        ubm = to_gaussian(fit_vb(pool, config, rng).model, pool, config.ridge)
    else:
        ubm = fit_em(pool, config, rng).model
    relevance = Relevance(
        recipe.weight_relevance if "w" in recipe.adapt else None,
        recipe.mean_relevance if "m" in recipe.adapt else None,
        recipe.variance_relevance if "v" in recipe.adapt else None,
    )
    points = [adapt(ubm, accumulate(f, ubm.density), relevance) for f in frames]
    return ClassMixtures(features, points=points, ubm=None if fused else ubm)
