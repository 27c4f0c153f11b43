"""A mixture with point estimates for its parameters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.audio import Floats
from earmark.mixtures.statistics import Density, Statistics, per_block

LOG_2PI = float(np.log(2 * np.pi))
TINY_COUNT = 1e-10


def invert(blocks: Floats) -> tuple[Floats, Floats]:
    """The inverse of block-diagonal matrices, and each one's log determinant."""
    if blocks.shape[-1] == 1:  # LAPACK takes a hundred times longer over 1 × 1 matrices.
        return 1 / blocks, np.log(blocks).sum(axis=(1, 2, 3))
    return np.linalg.inv(blocks), np.linalg.slogdet(blocks).logabsdet.sum(axis=1)


def diagonal_blocks(variances: Floats, size: int) -> Floats:
    """(..., n_features) variances as (..., n_blocks, size, size) covariances."""
    return variances.reshape(*variances.shape[:-1], -1, size, 1) * np.eye(size)


@dataclass(frozen=True)
class GaussianMixture:
    weights: Floats
    """(n_components,)"""
    means: Floats
    """(n_components, n_features)"""
    covariances: Floats
    """(n_components, n_blocks, size, size)"""

    @property
    def block_size(self) -> int:
        return int(self.covariances.shape[-1])

    @property
    def variances(self) -> Floats:
        """(n_components, n_features)"""
        return self.covariances.diagonal(axis1=2, axis2=3).reshape(self.means.shape)

    @cached_property
    def density(self) -> Density:
        precisions, log_determinants = invert(self.covariances.astype(np.float64))
        log_peaks = np.log(self.weights) - 0.5 * (self.means.shape[1] * LOG_2PI + log_determinants)
        return Density.quadratic(log_peaks, self.means, precisions)

    @classmethod
    def most_likely(cls, statistics: Statistics, added_variances: Floats) -> "GaussianMixture":
        """The M step. `added_variances`, (n_features,), keeps components from collapsing."""
        counts = statistics.counts + TINY_COUNT
        means = statistics.first / counts[:, None]
        covariances = statistics.scatter_about(means) / per_block(counts)
        ridge = diagonal_blocks(added_variances, covariances.shape[-1])
        return cls(counts / counts.sum(), means, covariances + ridge)
