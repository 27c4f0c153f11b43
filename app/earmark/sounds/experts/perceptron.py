"""A network with one hidden layer on textures, for corpora too varied for a kernel's landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from scipy.special import log_softmax, softmax

from earmark.audio import Floats
from earmark.bundles.archive import HALF_PRECISION
from earmark.extractors.textures import Description
from earmark.sounds.assessment import Assessment, WeightPrior
from earmark.sounds.recipe import Recipe
from earmark.sounds.training_set import LARGE_CORPUS, TrainingSet

_N_HIDDEN, _BATCH = 384, 256
_N_PASSES, _FEWEST_STEPS, _MOST_STEPS = 26, 600, 3600
_RATE, _WARM_UP_STEPS, _DECAY = 4e-3, 50, 0.1
_INPUT_NOISE, _DROPOUT, _SMOOTHING = 0.4, 0.2, 0.02
_N_DRAWS = 4096  # Noise is drawn once, since that costs more than a step.


@dataclass(frozen=True)
class Perceptron:
    TYPE: ClassVar[str] = "perceptron"
    DISTANCES: ClassVar[dict[str, float]] = {"perceptron": 0.3, "perceptron_others": 0.3}

    origin: Floats
    scale: Floats
    hidden: Floats = field(metadata=HALF_PRECISION)
    """(n_statistics, n_hidden)"""
    hidden_biases: Floats
    output: Floats
    """(n_hidden, n_classes + 1). The last is for sounds of no class."""
    output_biases: Floats

    @staticmethod
    def weight_prior(recipe: Recipe, n_clips: int) -> WeightPrior | None:
        return WeightPrior(0.3, 1) if recipe.method == "fused" and n_clips >= LARGE_CORPUS else None

    @classmethod
    def fit(cls, data: TrainingSet, recipe: Recipe, rng: np.random.Generator) -> Self:
        """Cross-entropy, minimised by AdamW."""
        textures, sizes = np.vstack(data.groups), np.array([len(rows) for rows in data.groups])
        truths = np.repeat(np.arange(len(sizes)), sizes)
        origin, scale = textures.mean(axis=0), textures.std(axis=0) + np.float32(0.02)
        inputs, width = (textures - origin) / scale, len(origin)
        targets = np.eye(len(sizes), dtype="f") * (1 - _SMOOTHING) + _SMOOTHING / len(sizes)
        noises = _INPUT_NOISE * rng.standard_normal((_N_DRAWS, width), dtype=np.float32)
        masks = (rng.random((_N_DRAWS, _N_HIDDEN)) > _DROPOUT) / np.float32(1 - _DROPOUT)
        hidden = rng.standard_normal((width, _N_HIDDEN), dtype=np.float32) / width**0.5
        shapes = (_N_HIDDEN, (_N_HIDDEN, len(sizes)), len(sizes))
        hidden_biases, output, output_biases = (np.zeros(shape, np.float32) for shape in shapes)
        parameters = hidden, hidden_biases, output, output_biases
        moments = [np.zeros((2, *parameter.shape), np.float32) for parameter in parameters]
        chances = data.shares[truths] / sizes[truths]
        n_steps = min(max(_N_PASSES * len(truths) // _BATCH, _FEWEST_STEPS), _MOST_STEPS)
        batches = rng.choice(len(truths), (n_steps, _BATCH), p=chances / chances.sum())
        for step, rows in enumerate(batches):
            first, second = rng.integers(_N_DRAWS - _BATCH, size=2)
            noisy = inputs[rows] + noises[first : first + _BATCH]
            units = np.maximum(noisy @ hidden + hidden_biases, 0) * masks[second : second + _BATCH]
            errors = softmax(units @ output + output_biases, axis=1) - targets[truths[rows]]
            blame = (errors @ output.T) * (units > 0)
            gradients = noisy.T @ blame, blame.sum(axis=0), units.T @ errors, errors.sum(axis=0)
            rate = _RATE * min((step + 1) / _WARM_UP_STEPS, 1 - step / n_steps)
            for values, gradient, (mean, square) in zip(
                parameters, gradients, moments, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                values -= rate * (_DECAY * values + mean / (np.sqrt(square) + 1e-6))
        return cls(origin, scale, *parameters)

    def assess(self, segments: Sequence[Description]) -> Assessment:
        inputs = (np.stack([s.texture for s in segments]) - self.origin) / self.scale
        units = np.maximum(inputs @ self.hidden + self.hidden_biases, 0)
        logs = log_softmax(units @ self.output + self.output_biases, axis=1)
        scores, others = np.broadcast_arrays(logs[:, :-1], logs[:, -1:])
        return Assessment(scores, {"perceptron": -scores, "perceptron_others": others})
