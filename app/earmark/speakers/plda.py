"""Two-covariance PLDA: a Gaussian background is the prior, and recordings update it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.audio import Floats
from earmark.features.vectors import unit_rows

_N_CURVES = 8
_DOMAIN_WEIGHT = 3


@dataclass(frozen=True)
class Plda:
    """In its space, sessions vary by 1 in every direction and speakers by `between`."""

    mean: Floats
    """(n_inputs,)"""
    projection: Floats
    """(n_inputs, n_dimensions)"""
    between: Floats
    """(n_dimensions,)"""
    half_session_s: float = 3
    """So short a recording says half as much as a long one."""

    @classmethod
    def fit(cls, speakers: Sequence[Floats], domains: Sequence[str], *, shrinkage: float) -> "Plda":
        """`speakers` holds each one's embeddings, and `domains` the corpus of each.

        What sets corpora apart is shared by strangers, so it counts as variation within a speaker.
        Both covariances are drawn towards a sphere, which alone would give cosine scoring.
        """
        mean = np.mean([rows.mean(axis=0) for rows in speakers], axis=0)
        units = [unit_rows(rows - mean) for rows in speakers]
        centres = np.array([rows.mean(axis=0) for rows in units])
        residuals = np.concatenate([rows - c for rows, c in zip(units, centres, strict=True)])
        names, places = np.unique(domains, return_inverse=True)
        offsets = np.array([centres[places == k].mean(axis=0) for k in range(len(names))])
        centres -= offsets[places]
        within = residuals.T @ residuals / (len(residuals) - len(centres))
        within += _DOMAIN_WEIGHT * offsets.T @ offsets / len(offsets)
        between = centres.T @ centres / len(centres)
        sphere = np.eye(len(mean)) / len(mean)
        within, between = (
            (1 - shrinkage) * c + shrinkage * c.trace() * sphere for c in (within, between)
        )
        from scipy import linalg  # Only training needs it.

        ratios, directions = linalg.eigh(between, within)
        mean, directions, ratios = (np.array(p, "f", order="C") for p in (mean, directions, ratios))
        return cls(mean, directions, ratios)

    def project(self, embeddings: Floats) -> Floats:
        points = unit_rows(embeddings - self.mean) @ self.projection
        lengths = np.sqrt(np.mean(points * points / (1 + self.between), axis=-1, keepdims=True))
        return np.asarray(points / lengths)

    def enrol(self, points: Floats, seconds: Floats) -> Floats:
        """The speaker's predictive against the prior's, as coefficients of `terms`.

        `points` is (n_recordings, n_dimensions), or a stack of those for as many speakers.
        """
        worth = seconds / (seconds + self.half_session_s)
        uncertainty = 1 / (1 / self.between + worth.sum())
        mean = uncertainty * (worth @ points)
        own, prior = 1 / (1 + uncertainty), 1 / (1 + self.between)
        constant = 0.5 * (np.log(own / prior) - own * mean * mean).sum(axis=-1, keepdims=True)
        squares = np.ones_like(constant) * (0.5 * (prior - own) @ self._curves)
        return np.concatenate([constant, own * mean, squares], axis=-1, dtype=np.float32)

    def terms(self, points: Floats) -> Floats:
        """(1, x, and a few sums of x²), so that a whole gallery is scored by one product."""
        squares = (points * points) @ self._curves
        return np.concatenate([np.ones_like(points[..., :1]), points, squares], axis=-1)

    @cached_property
    def _curves(self) -> Floats:
        """The weights of x² depend on the amount of speech alone, so a few vectors span them."""
        uncertainty = 1 / (1 / self.between + np.geomspace(0.1, 1000, 50)[:, None])
        weights = 1 / (1 + self.between) - 1 / (1 + uncertainty)
        basis = np.linalg.svd(weights, full_matrices=False).Vh[:_N_CURVES].T
        return (basis * np.sign(basis[0])).astype(np.float32)
