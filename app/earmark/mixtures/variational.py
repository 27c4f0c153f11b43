"""A distribution over a mixture's parameters: Dirichlet weights, Gauss-Wishart components.

Equation numbers are those of Bishop, Pattern Recognition and Machine Learning (2006).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import digamma, gammaln, logsumexp

from earmark.audio import Floats
from earmark.mixtures.gaussian import LOG_2PI, GaussianMixture, invert
from earmark.mixtures.statistics import Density, Statistics, chunks, outer, per_block


@dataclass(frozen=True)
class BayesianMixture:
    """A prior or a posterior; an update turns one into the other."""

    concentrations: Floats
    """α, (n_components,)"""
    mean_counts: Floats
    """β, (n_components,)"""
    means: Floats
    """m, (n_components, n_features)"""
    degrees: Floats
    """ν, (n_components,)"""
    scatters: Floats
    """W⁻¹, (n_components, n_blocks, size, size)"""

    @classmethod
    def around(
        cls, ubm: GaussianMixture, *, weights: Floats, means: Floats, covariances: Floats
    ) -> "BayesianMixture":
        """A prior whose expectations are the UBM, worth so many frames for each component."""
        degrees = covariances + ubm.block_size
        return cls(weights, means, ubm.means, degrees, per_block(degrees) * ubm.covariances)

    @property
    def block_size(self) -> int:
        return int(self.scatters.shape[-1])

    def updated(self, statistics: Statistics) -> "BayesianMixture":
        counts = statistics.counts
        mean_counts = self.mean_counts + counts  # 10.60
        means = (self.mean_counts[:, None] * self.means + statistics.first) / mean_counts[:, None]
        shift = means - self.means
        pull = per_block(self.mean_counts) * outer(shift, shift, self.block_size)
        scatters = self.scatters + statistics.scatter_about(means) + pull  # 10.62
        return BayesianMixture(
            self.concentrations + counts, mean_counts, means, self.degrees + counts, scatters
        )

    def select(self, kept: np.ndarray) -> "BayesianMixture":
        parts = (self.concentrations, self.mean_counts, self.means, self.degrees, self.scatters)
        return BayesianMixture(*(part[kept] for part in parts))

    @cached_property
    def density(self) -> Density:
        """E[log π N(x | μ, Λ)], 10.46. Its likelihood is the bound on the predictive."""
        n_features = self.means.shape[1]
        scales, log_scatters = invert(self.scatters)
        log_precisions = self._digamma_sum() + n_features * np.log(2) - log_scatters  # 10.65
        log_peaks = self._log_weights() + 0.5 * (
            log_precisions - n_features * (LOG_2PI + 1 / self.mean_counts)
        )
        return Density.quadratic(log_peaks, self.means, per_block(self.degrees) * scales)

    def divergence_from(self, prior: "BayesianMixture") -> float:
        """KL(self ‖ prior): what the lower bound charges for the parameters."""
        n_features = self.means.shape[1]
        scales, log_scatters = invert(self.scatters)
        alpha, alpha_0 = self.concentrations, prior.concentrations
        dirichlet = (
            gammaln(alpha.sum())
            - gammaln(alpha_0.sum())
            + (gammaln(alpha_0) - gammaln(alpha) + (alpha - alpha_0) * self._log_weights()).sum()
        )
        ratio, shift = prior.mean_counts / self.mean_counts, self.means - prior.means
        distance = (scales * outer(shift, shift, self.block_size)).sum(axis=(1, 2, 3))
        gauss = (
            n_features * (ratio - 1 - np.log(ratio)) + prior.mean_counts * self.degrees * distance
        )
        wishart = (
            prior.degrees * (log_scatters - invert(prior.scatters)[1])
            + self.degrees * ((scales * prior.scatters).sum(axis=(1, 2, 3)) - n_features)
            + (self.degrees - prior.degrees) * self._digamma_sum()
            + 2 * (prior._log_gamma_sum() - self._log_gamma_sum())
        )
        return float(dirichlet + 0.5 * (gauss + wishart).sum())

    def predictive_log_joint(self, frames: Floats) -> Floats:
        """Weighted Student-t log densities, 10.81, (n_frames, n_components)."""
        n_components, n_blocks, size, _ = self.scatters.shape
        degrees = self.degrees + 1 - size
        shrink = self.mean_counts / (1 + self.mean_counts)
        scales, log_determinants = invert(self.scatters / per_block(shrink))
        log_peaks = (
            np.log(self.concentrations / self.concentrations.sum())
            + n_blocks * (gammaln((degrees + size) / 2) - gammaln(degrees / 2))
            - 0.5 * (log_determinants + n_blocks * size * np.log(np.pi))
        )
        roots = np.linalg.cholesky(scales)
        rows = []
        for chunk in chunks(frames, 128):
            offsets = (chunk[:, None] - self.means).reshape(-1, n_components, n_blocks, size)
            distances = np.square(np.einsum("nkbi,kbij->nkbj", offsets, roots)).sum(axis=3)
            rows.append(log_peaks - (degrees + size) / 2 * np.log1p(distances).sum(axis=2))
        return np.concatenate(rows)

    def predictive_log_likelihoods(self, frames: Floats) -> Floats:
        return np.asarray(logsumexp(self.predictive_log_joint(frames), axis=1))

    def point_estimate(self) -> GaussianMixture:
        """MAP. Weights take the Dirichlet's mean, since it has no mode for counts below 1."""
        weights = self.concentrations / self.concentrations.sum()
        return GaussianMixture(weights, self.means, self.scatters / per_block(self.degrees))

    def _log_weights(self) -> Floats:
        return np.asarray(digamma(self.concentrations) - digamma(self.concentrations.sum()))

    def _half_degrees(self) -> Floats:
        return (self.degrees[:, None] - np.arange(self.block_size)) / 2

    def _digamma_sum(self) -> Floats:
        return np.asarray(self.scatters.shape[1] * digamma(self._half_degrees()).sum(axis=1))

    def _log_gamma_sum(self) -> Floats:
        return np.asarray(self.scatters.shape[1] * gammaln(self._half_degrees()).sum(axis=1))
