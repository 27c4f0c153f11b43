"""The third stage: from llrs to posteriors and a threshold.

An llr does not depend on who else is enrolled, so it cannot tell that everyone in a gallery scores
high, as they do when they share a room, a language or a wake word. A decision also scores the
gallery's first few speakers, its references, and corrects for what they show.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from earmark.audio import Floats
from earmark.calibration import gaussian_threshold
from earmark.features.band import Band
from earmark.speakers.back_end import Scores
from earmark.speakers.fusion import within


@dataclass(frozen=True)
class Correction:
    lift: float = 0
    """How much of an llr is owed to something other than the voice. It may be negative."""
    margin: float = 0
    """Raises the threshold, and leaves the posteriors."""

    def corrected(self, llrs: Floats | float) -> Floats:
        return np.asarray(llrs) - self.lift

    def threshold(self, false_accept_rate: float, n_speakers: int) -> float:
        """On the llr."""
        return gaussian_threshold(false_accept_rate, n_speakers) + self.lift + self.margin


@dataclass(frozen=True)
class FittedPolicy:
    """Predicts how high a stranger would score, from how the probe scores against the others."""

    TYPE: ClassVar[str] = "fitted"

    weights: Floats
    """Of `features`."""
    sizes: list[int]
    cautions: list[float]
    """In galleries of those sizes, how much further strangers reach in the hardest domains."""
    n_references: int = 25
    n_highest: int = 3
    half_trust: float = 2
    """So many references show half of what many would."""
    llr_spans: list[list[float]] = field(default_factory=lambda: [[-12, 3], [-2, 3]])
    gmm_span: list[float] = field(default_factory=lambda: [-3, 5])
    """A reference beyond these says no more. A high one is likely the same person again."""

    def features(self, candidate: Scores, references: Scores) -> Floats:
        """Along the last axis: the qualities, and means of all references and of the highest."""
        count = references.llrs.shape[-1]
        scores = [within(references.llrs, span) for span in self.llr_spans]
        scores.append(within(references.gmm_scores, self.gmm_span))
        ranked = np.sort(np.stack(scores, axis=-2))
        parts = ranked, ranked[..., max(count // 2, count - self.n_highest) :]
        means = [part.sum(axis=-1) / max(1, part.shape[-1]) for part in parts]
        own = np.stack([np.ones_like(candidate.llrs), candidate.clarity, candidate.length], axis=-1)
        trust = count / (count + self.half_trust)
        return np.concatenate([own, *(trust * part for part in (own, *means))], axis=-1)

    def correct(self, candidate: Scores, references: Scores | None, band: Band) -> Correction:
        """`references` leaves out the candidate. With None, the llr is taken as it is."""
        if references is None:
            return Correction()
        caution = np.interp(1 + len(references.llrs), self.sizes, self.cautions)
        return Correction(float(self.features(candidate, references) @ self.weights + caution))
