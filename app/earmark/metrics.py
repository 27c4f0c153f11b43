"""Error rates of a detector. Rates are shares, not percentages."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.audio import Floats


@dataclass(frozen=True)
class Detection:
    """Trials in rising order of score. Weights let a resampling count a trial many times."""

    scores: Floats
    target_weights: Floats
    impostor_weights: Floats

    @classmethod
    def of(cls, scores: Floats, is_target: np.ndarray, weights: Floats | float = 1) -> "Detection":
        order = np.argsort(scores, kind="stable")
        targets, impostors = (is_target * weights)[order], (~is_target * weights)[order]
        return cls(scores[order], targets / targets.sum(), impostors / impostors.sum())

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Miss and false-accept rates at every threshold between two scores."""
        last_of_tie = np.append(np.diff(self.scores) > 0, True)
        misses = np.cumsum(self.target_weights)[last_of_tie]
        false_accepts = 1 - np.cumsum(self.impostor_weights)[last_of_tie]
        return np.append(0, misses), np.append(1, false_accepts).clip(0)

    @property
    def eer(self) -> float:
        misses, false_accepts = self.curve
        return float(np.interp(0, misses - false_accepts, misses))

    def min_dcf(self, target_prior: float = 0.01) -> float:
        """The least cost at any threshold, relative to that of never accepting."""
        misses, false_accepts = self.curve
        return float((misses + false_accepts * (1 - target_prior) / target_prior).min())

    @property
    def cllr(self) -> float:
        """In bits: 0 is perfect, and 1 is no better than the prior."""
        nats = self.target_weights @ np.logaddexp(0, -self.scores)
        nats += self.impostor_weights @ np.logaddexp(0, self.scores)
        return float(nats / (2 * np.log(2)))


def confusion_matrix(truths: np.ndarray, answers: np.ndarray, n_classes: int) -> np.ndarray:
    """Rows are true classes."""
    cells = np.bincount(truths * n_classes + answers, minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes)


def reliability(
    chances: Floats, came_true: np.ndarray, weights: Floats, n_bins: int = 10
) -> tuple[Floats, Floats]:
    """For each occupied bin: the mean chance that was claimed, and the share that came true."""
    bins = np.minimum(chances * n_bins, n_bins - 1).astype(int)
    total, claimed, observed = (
        np.bincount(bins, weights * values, n_bins) for values in (1, chances, came_true)
    )
    occupied = total > 0
    return claimed[occupied] / total[occupied], observed[occupied] / total[occupied]
