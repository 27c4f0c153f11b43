"""Two-covariance PLDA: a Gaussian background is the prior, and recordings update it."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from earmark.audio import Floats
from earmark.embedding.vectors import unit_rows

_HALF_SESSION_S = 3  # So short a recording says half as much as a long one.


@dataclass(frozen=True)
class Plda:
    """In its space, sessions vary by 1 in every direction and speakers by `between`."""

    mean: Floats
    """(n_inputs,)"""
    projection: Floats
    """(n_inputs, n_dimensions)"""
    between: Floats
    """(n_dimensions,)"""

    @classmethod
    def fit(cls, speakers: list[Floats], *, shrinkage: float) -> "Plda":
        """`speakers` holds each one's embeddings.

        Both covariances are drawn towards a sphere, which alone would give cosine scoring.
        """
        mean = np.mean([rows.mean(axis=0) for rows in speakers], axis=0)
        units = [unit_rows(rows - mean) for rows in speakers]
        centres = np.array([rows.mean(axis=0) for rows in units])
        residuals = np.concatenate([rows - c for rows, c in zip(units, centres, strict=True)])
        within = residuals.T @ residuals / (len(residuals) - len(centres))
        between = centres.T @ centres / len(centres)
        sphere = np.eye(len(mean)) / len(mean)
        within, between = (
            (1 - shrinkage) * c + shrinkage * c.trace() * sphere for c in (within, between)
        )
        ratios, directions = linalg.eigh(between, within)
        parts = (mean, directions, ratios)
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def project(self, embeddings: Floats) -> Floats:
        points = unit_rows(embeddings - self.mean) @ self.projection
        lengths = np.sqrt(np.mean(points * points / (1 + self.between), axis=-1, keepdims=True))
        return np.asarray(points / lengths)

    def enrol(self, points: Floats, seconds: Floats) -> Floats:
        """The speaker's predictive against the prior's, as coefficients of `terms`."""
        worth = seconds / (seconds + _HALF_SESSION_S)
        uncertainty = 1 / (1 / self.between + worth.sum())
        mean = uncertainty * (worth @ points)
        own, prior = 1 / (1 + uncertainty), 1 / (1 + self.between)
        constant = 0.5 * (np.log(own / prior) - own * mean * mean).sum()
        return np.concatenate([[constant], own * mean, 0.5 * (prior - own)], dtype=np.float32)


def terms(points: Floats) -> Floats:
    """(1, x, x²), so that a whole gallery is scored by one product."""
    return np.concatenate([np.ones_like(points[..., :1]), points, points * points], axis=-1)
