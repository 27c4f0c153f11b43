"""The experts' weights, and the odds of no class, from their answers on held-out clips."""

import numpy as np
from scipy import optimize
from scipy.special import log_softmax

from earmark.audio import Floats
from earmark.calibration import fit_llr
from earmark.sounds.assessment import WeightPrior
from earmark.sounds.experts.discriminant import Discriminant
from earmark.sounds.novelty import Novelty

# How far evidence may easily move a distance's weight, a class's own bias, and the shared bias.
_WEIGHT_DEVIATION, _CLASS_DEVIATION, _BIAS_DEVIATION = 3, 0.7, 30
_ROWS_PER_TRIAL = 10  # The views of a clip are not independent.


def fit_weights(scores: Floats, truths: np.ndarray, priors: list[WeightPrior]) -> Floats:
    """Multinomial regression with one weight for each expert, drawn towards the usual ones."""
    usual, deviations = np.array(priors, float).T
    if not len(truths):
        return usual
    counts = np.bincount(truths)[truths]
    shares = len(truths) / (counts * len(np.unique(truths)))
    # A few flawless answers do not justify certainty.
    doubt = 0.5 / (len(truths) + 1)
    targets = np.eye(scores.shape[2])[truths] * (1 - doubt) + doubt / scores.shape[2]

    def cost(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(weights @ scores, axis=1)
        pull = (weights - usual) / deviations
        gradient = np.einsum("n,nec,nc->e", shares, scores, np.exp(logs) - targets)
        misfit = -shares @ (targets * logs).sum(axis=1)
        return misfit + pull @ pull / 2, gradient + pull / deviations

    bounds = [(weight / 20, None if weight else 0) for weight in usual]
    return np.asarray(optimize.minimize(cost, usual, jac=True, bounds=bounds).x)


def fit_novelty(
    known: Floats, truths: np.ndarray, unknown: Floats, usual: dict[str, float], priors: Floats
) -> Novelty:
    """A log-likelihood ratio of no class against some class, judged at the nearest one.

    `known` and `unknown` are distances, (n_rows, n_distances, n_classes).
    """
    towards, n_classes = np.array(list(usual.values()), float), len(priors)
    # Each class is repeated or thinned to the share that it is expected to have.
    rows = np.concatenate(
        [
            _evenly(members, 1 + int(2 * len(truths) * prior))
            for k, prior in enumerate(priors)
            if len(members := np.flatnonzero(truths == k))
        ]
    )
    distances = np.concatenate([known[rows], unknown])
    nearest = (towards @ distances).argmin(axis=1)
    features = np.column_stack(
        [
            distances[np.arange(len(distances)), :, nearest],
            np.eye(n_classes)[nearest],
            np.ones(len(distances)),
        ]
    )
    deviations = np.repeat(
        [_WEIGHT_DEVIATION, _CLASS_DEVIATION, _BIAS_DEVIATION], [len(usual), n_classes, 1]
    )
    weights = deviations * fit_llr(
        features * deviations,
        np.arange(len(features)) >= len(rows),
        ridge=_ROWS_PER_TRIAL / (len(known) + len(unknown)),
        towards=np.pad(towards, (0, n_classes + 1)) / deviations,
    )
    return Novelty(list(usual), weights[: len(usual)], weights[len(usual) : -1] + weights[-1])


def _evenly(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]


def guess_novelty(discriminant: Discriminant, priors: Floats) -> Novelty:
    """With nothing held out, unknown is further off than the classes are from each other."""
    reach = 2.5 * np.linalg.norm(discriminant.centres, axis=1).max()
    reach = max(reach, 8 * np.sqrt(len(discriminant.origin)))
    biases = 1.5 * (1 - np.log(reach)) - np.log(len(priors) * priors)
    return Novelty(["log_length"], np.array([1.5]), biases)
