"""The clip paper's four classifiers. The fused recipe uses its GMM-UBM, on other features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from earmark.audio import Floats
from earmark.extractors.textures import Description
from earmark.mixtures.adaptation import Relevance, adapt, top_c_log_likelihoods
from earmark.mixtures.fitting import MixtureConfig, fit_em, fit_vb, to_gaussian
from earmark.mixtures.gaussian import GaussianMixture
from earmark.mixtures.statistics import Density, accumulate, exponentiate
from earmark.mixtures.variational import BayesianMixture
from earmark.sounds.assessment import Assessment, WeightPrior
from earmark.sounds.recipe import Recipe
from earmark.sounds.training_set import LARGE_CORPUS, TrainingSet

FrameFeatures = Literal["timbre", "contours"]

_MOST_FRAMES, _FRAMES_PER_COMPONENT = 15_000, 25


@dataclass(frozen=True)
class ClassMixtures:
    """A mixture for each class: point estimates, or posteriors that score by their predictive."""

    TYPE: ClassVar[str] = "mixtures"
    DISTANCES: ClassVar[dict[str, float]] = {}

    features: FrameFeatures
    points: list[GaussianMixture] | None = None
    posteriors: list[BayesianMixture] | None = None
    ubm: GaussianMixture | None = None
    """Given for top-C scoring, which pays only with many components."""
    top_c: int = 5
    worst_frame_nats: float = 10
    """One odd frame must not outvote the rest."""

    @staticmethod
    def weight_prior(recipe: Recipe, n_clips: int) -> WeightPrior | None:
        if recipe.method != "fused":
            return WeightPrior(1, 0.5)
        return WeightPrior(0.1, 0.5) if n_clips < LARGE_CORPUS else None

    @classmethod
    def fit(cls, data: TrainingSet, recipe: Recipe, rng: np.random.Generator) -> Self:
        fused = recipe.method == "fused"
        features: FrameFeatures = recipe.features or ("timbre" if fused else "contours")
        frames = [
            np.concatenate([getattr(s, features) for clip in clips for s in clip.segments])
            for clips in data.classes
        ]
        adapted = recipe.method not in ("gmm", "vb-gmm")
        each = _MOST_FRAMES // len(frames) + 1
        pool = np.concatenate([rng.permutation(rows)[:each] for rows in frames])
        # A UBM with a component for every few frames memorises them, and leaves nothing to adapt.
        n_frames = len(pool) if adapted else len(pool) // len(frames)
        size = recipe.components or min(64 if adapted else 8, 1 + n_frames // _FRAMES_PER_COMPONENT)
        config = MixtureConfig(size, recipe.covariance, max_passes=8 if fused else 60, ridge=0.02)
        if recipe.method == "gmm":
            return cls(features, points=[fit_em(rows, config, rng).model for rows in frames])
        if recipe.method == "vb-gmm":
            return cls(features, posteriors=[fit_vb(rows, config, rng).model for rows in frames])
        if recipe.method == "vb-gmm-ubm":
            ubm = to_gaussian(fit_vb(pool, config, rng).model, pool, config.ridge)
        else:
            ubm = fit_em(pool, config, rng).model
        relevance = Relevance(
            recipe.weight_relevance if "w" in recipe.adapt else None,
            recipe.mean_relevance if "m" in recipe.adapt else None,
            recipe.variance_relevance if "v" in recipe.adapt else None,
        )
        points = [adapt(ubm, accumulate(rows, ubm.density), relevance) for rows in frames]
        return cls(features, points=points, ubm=None if fused else ubm)

    def assess(self, segments: Sequence[Description]) -> Assessment:
        """The mean log likelihood of a frame, against its best class."""
        rows = []
        for segment in segments:
            frames = self._log_likelihoods(getattr(segment, self.features))
            gaps = frames - frames.max(axis=1, keepdims=True)
            rows.append(np.maximum(gaps, -self.worst_frame_nats).mean(axis=0))
        return Assessment(np.array(rows))

    @cached_property
    def _stacked(self) -> tuple[Density, int]:
        """All classes as one matrix, padded to an equal number of components."""
        assert self.points
        columns = [model.density.coefficients for model in self.points]
        width = max(part.shape[1] for part in columns)
        stacked = np.zeros((len(columns[0]), len(columns), width), np.float32)
        stacked[0] = -1e30
        for index, part in enumerate(columns):
            stacked[:, index, : part.shape[1]] = part
        return Density(stacked.reshape(len(stacked), -1), self.points[0].block_size), width

    def _log_likelihoods(self, frames: Floats) -> Floats:
        if self.posteriors:
            return np.column_stack([p.predictive_log_likelihoods(frames) for p in self.posteriors])
        if self.ubm and self.points:
            return top_c_log_likelihoods(frames, self.ubm, self.points, self.top_c)
        density, width = self._stacked
        _, log_likelihoods = exponentiate(density.log_joint(frames).reshape(-1, width))
        return log_likelihoods.reshape(len(frames), -1)
