"""MAP adaptation of any subset of a UBM's parameters, and top-C scoring of the results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from earmark.audio import Floats
from earmark.mixtures.gaussian import TINY_COUNT, GaussianMixture
from earmark.mixtures.statistics import Statistics, chunks, expand, outer, per_block


@dataclass(frozen=True)
class Relevance:
    """The frames that a component needs to move halfway from the UBM. None leaves it there."""

    weights: float | None = None
    means: float | None = 16
    variances: float | None = None


def adapt(ubm: GaussianMixture, statistics: Statistics, relevance: Relevance) -> GaussianMixture:
    """Equation numbers are those of the clip classification paper."""
    counts = statistics.counts
    weights, means, covariances = ubm.weights, ubm.means, ubm.covariances
    if relevance.weights is not None:  # 8
        share = counts / (counts + relevance.weights)
        weights = share * counts / (counts.sum() + TINY_COUNT) + (1 - share) * weights
        weights = weights / weights.sum()
    if relevance.means is not None:  # 9
        means = (statistics.first + relevance.means * means) / (counts + relevance.means)[:, None]
    if relevance.variances is not None:  # 10, with both terms about the mean that is used
        shift = ubm.means - means
        prior = relevance.variances * (covariances + outer(shift, shift, ubm.block_size))
        total = per_block(counts + relevance.variances)
        covariances = (statistics.scatter_about(means) + prior) / total
    return GaussianMixture(weights, means, covariances)


def top_components(log_joint: Floats, top_c: int) -> np.ndarray:
    """Each frame's best components, (n_frames, top_c). Overwrites them in `log_joint`."""
    rows = np.arange(len(log_joint))
    best = np.empty((min(top_c, log_joint.shape[1]), len(rows)), np.intp)
    for rank in best:  # For a few, this is several times quicker than argpartition.
        rank[:] = log_joint.argmax(axis=1)
        log_joint[rows, rank] = -np.inf
    return best.T


def top_c_log_likelihoods(
    frames: Floats, ubm: GaussianMixture, adapted: Sequence[GaussianMixture], top_c: int
) -> Floats:
    """(n_frames, n_models), from just the components that the UBM finds best for each frame."""
    coefficients = np.stack([model.density.coefficients.T for model in adapted], axis=1)
    rows = []
    for chunk in chunks(frames, 128):
        best = top_components(ubm.density.log_joint(chunk), top_c)
        log_joint = np.einsum("ncmp,np->ncm", coefficients[best], expand(chunk, ubm.block_size))
        rows.append(logsumexp(log_joint, axis=1))
    return np.concatenate(rows)
