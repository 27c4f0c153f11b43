"""The GMM side of the recogniser: statistics, adaptation of the UBM's means, and scores.

Statistics are (n_components, 1 + n_features): a count, then the frames' summed offsets from the
component's mean, in standard deviations. A speaker's mixture is (n_components, 2 + n_features):
an uncertainty, the squared length of the mean's shift, then that shift.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from earmark.audio import Floats
from earmark.bundles.archive import HALF_PRECISION
from earmark.features.cepstra import CepstraConfig, cepstra
from earmark.mixtures.gaussian import GaussianMixture
from earmark.mixtures.statistics import Density, accumulate

METHODS = ("map", "vb")


@dataclass(frozen=True)
class Prior:
    relevance: float = 8
    """The UBM's means are worth this many frames."""
    frame_worth: float = 0.3
    """Neighbouring frames are alike, so each counts as this much of an independent one."""
    session_variance: float = 0.3
    """How far a mean strays from one recording of a speaker to the next."""


def speech_frames(power: Floats, speech: np.ndarray, config: CepstraConfig) -> Floats:
    """Without their mean, which says as much about the microphone as about the voice."""
    frames = cepstra(power, config)[speech]
    frames -= frames.mean(axis=0)
    return frames


@dataclass(frozen=True)
class Adapter:
    cepstra: CepstraConfig
    ubm: GaussianMixture
    prior: Prior
    sessions: Floats = field(metadata=HALF_PRECISION)
    """How rooms and microphones move all the means together, (rank, n_components, n_features)."""

    @cached_property
    def _density(self) -> Density:
        return self.ubm.density.astype(np.float32)

    @cached_property
    def _inverse_deviations(self) -> Floats:
        return self.ubm.variances**-0.5

    @cached_property
    def _session_products(self) -> Floats:
        by_component = self.sessions.transpose(1, 0, 2)
        return (by_component @ by_component.transpose(0, 2, 1)).reshape(len(by_component), -1)

    def statistics(self, power: Floats, speech: np.ndarray) -> Floats:
        found = accumulate(speech_frames(power, speech, self.cepstra), self._density)
        counts = found.counts[:, None]
        offsets = (found.first - counts * self.ubm.means) * self._inverse_deviations
        return np.concatenate([counts, offsets], axis=1, dtype=np.float32)

    def without_session(self, statistics: Floats) -> Floats:
        """Take out the posterior mean of the session's shift."""
        counts, offsets = statistics[:, :1], statistics[:, 1:]
        rank, loadings = len(self.sessions), self.sessions.reshape(-1, offsets.size)
        precision = (counts.T @ self._session_products).reshape(rank, rank)
        precision += np.eye(rank, dtype=np.float32) / self.prior.frame_worth
        shift = np.linalg.solve(precision, loadings @ offsets.ravel()) @ loadings
        return np.hstack([counts, offsets - counts * shift.reshape(offsets.shape)])

    def adapt(self, recordings: Sequence[Floats], method: str) -> Floats:
        """MAP keeps a point. VB keeps a Gaussian posterior, and allows for session change."""
        prior, parts = self.prior, np.stack(recordings)
        if method == "vb":  # However long a recording is, it shows only one session.
            worth = prior.frame_worth
            parts = parts * (worth / (1 + worth * prior.session_variance * parts[..., :1]))
        totals = parts.sum(axis=0)
        variances = 1 / (prior.relevance + totals[:, :1])
        shifts = totals[:, 1:] * variances
        uncertainty = prior.frame_worth * (variances + prior.session_variance) * (method == "vb")
        return np.hstack([uncertainty, np.square(shifts).sum(axis=1, keepdims=True), shifts])


def mixture_scores(mixtures: Floats, probes: Floats) -> Floats:
    """Every speaker against every probe at once: (n_speakers, n_probes).

    Both inputs are stacked on axis 1. The score is the term of the predictive log-likelihood
    ratio that links speaker and probe, divided by its standard deviation. A component counts for
    less where the speaker's mean is uncertain.
    """
    counts = probes[:, None, :, 0]
    weights = 1 / (1 + mixtures[:, :, :1] * counts)
    agreement = mixtures[:, :, 2:] @ probes[:, :, 1:].transpose(0, 2, 1)
    variance = np.einsum("ksp,ksp->sp", weights, counts * mixtures[:, :, 1:2])
    return np.einsum("ksp,ksp->sp", weights, agreement) / np.sqrt(variance + 1e-9)
