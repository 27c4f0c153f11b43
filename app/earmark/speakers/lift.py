"""How much of an llr may be owed to something other than the voice.

The GMM also likes the same words and the same microphone, whoever is speaking, as when a household
says one wake word to one device. Thresholds rise by this lift. The llr itself stays, since it must
not depend on who else is enrolled.
"""

import numpy as np

from earmark.speakers.scorer import Scores

N_REFERENCES = 25
"""A gallery's first so many speakers show the lift. They must not be chosen by score."""

_USUAL_SCORE = 0.3
_CAUTION = 2  # Lifted scores also spread more.
_TRUST_PER_REFERENCE = 0.4


def lifts(scores: Scores, n_references: int, mixture_weight: float) -> np.ndarray:
    """For each speaker. The first `n_references` of them are the references."""
    # A few references cannot show a lift, so the GMM may then add only a little to the embedding.
    unsupported = scores.llrs - scores.screen_llrs - _TRUST_PER_REFERENCE * n_references
    references = scores.mixture_scores[:n_references]
    others = np.sort(references[np.arange(n_references) != scores.llrs.argmax()])
    shared = 0.0
    if len(others):
        excess = others[(len(others) - 1) // 2] - _USUAL_SCORE - len(others) ** -0.5
        shared = max(0, excess) * _CAUTION * mixture_weight
    return np.maximum(unsupported, shared)
