"""One system's answers, and the figures that summarise them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.audio import Floats
from earmark.metrics import Detection, confusion_matrix

_RESAMPLINGS = 200


@dataclass(frozen=True)
class Trials:
    """Every probe against every speaker or class."""

    labels: list[str]
    llrs: Floats
    """(n_probes, n_labels)"""
    truths: np.ndarray
    """Each probe's column."""
    groups: np.ndarray
    """Each probe's speaker or source, numbered from 0. Probes of one are not independent."""

    @property
    def is_target(self) -> np.ndarray:
        return np.asarray(self.truths[:, None] == np.arange(len(self.labels)))

    @property
    def detection(self) -> Detection:
        return Detection.of(self.llrs.ravel(), self.is_target.ravel())

    @property
    def confusion(self) -> np.ndarray:
        return confusion_matrix(self.truths, self.llrs.argmax(axis=1), len(self.labels))

    def summary(self, rng: np.random.Generator, *, labels_are_groups: bool) -> dict[str, Any]:
        """Each figure with its 95% interval, from resampling whole speakers or sources."""
        order = np.argsort(self.llrs, axis=None)  # Sorted once, for every resampling.
        scores, is_target = self.llrs.ravel()[order], self.is_target.ravel()[order]
        wrong = self.llrs.argmax(axis=1) != self.truths
        n_groups = len(self.labels) if labels_are_groups else self.groups.max() + 1

        def figures(counts: np.ndarray) -> dict[str, float]:
            columns = counts if labels_are_groups else 1
            weights = counts[self.groups][:, None] * np.where(self.is_target, 1, columns)
            detection = Detection.of(scores, is_target, weights.ravel()[order])
            return {
                "eer": detection.eer,
                "min_dcf": detection.min_dcf(),
                "cllr": detection.cllr,
                "top1_error": float(np.average(wrong, weights=counts[self.groups])),
            }

        draws = rng.multinomial(n_groups, np.full(n_groups, 1 / n_groups), _RESAMPLINGS)
        usable = [d for d in draws if np.count_nonzero(d) > 1 and d[self.groups].any()]
        resampled = [figures(counts) for counts in usable]
        return {
            name: {
                "value": value,
                "interval": np.quantile([r[name] for r in resampled], [0.025, 0.975]).tolist(),
            }
            for name, value in figures(np.ones(n_groups)).items()
        }
