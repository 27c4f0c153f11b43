"""Fuse and calibrate the scores, on speakers that nothing else was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.audio import Floats
from earmark.calibration import fit_llr, fit_margin
from earmark.speakers.adaptation import METHODS
from earmark.speakers.scorer import Scorer
from earmark.training.speakers.takes import Take

_RIDGE = 3e-4


@dataclass(frozen=True)
class Trials:
    features: Floats
    is_target: np.ndarray
    briefly_enrolled: np.ndarray

    def fit(self) -> Floats:
        return fit_llr(self.features, self.is_target, ridge=_RIDGE).astype(np.float32)

    def margin(self, weights: Floats) -> float:
        """Impostors reach further after a brief enrolment, and the rate must hold there too."""
        llrs, brief = self.features @ weights, self.briefly_enrolled
        return max(fit_margin(llrs[~self.is_target & group]) for group in (brief, ~brief))


def run_trials(
    scorer: Scorer, enrolments: Sequence[Take], probes: Sequence[Take]
) -> dict[str, Trials]:
    """Every pair, but for those within one session, which would make the model overconfident."""
    enrolled, heard = (
        [scorer.evidence(t.seconds, t.range_db, t.embedding, t.statistics) for t in takes]
        for takes in (enrolments, probes)
    )
    same_speaker = np.equal.outer([p.speaker for p in probes], [e.speaker for e in enrolments])
    same_session = np.equal.outer([p.session for p in probes], [e.session for e in enrolments])
    fair = ~(same_speaker & same_session)
    seconds = np.array([enrolment.seconds for enrolment in enrolments])
    brief = np.broadcast_to(seconds < np.median(seconds), fair.shape)
    trials = {}
    for method in METHODS:
        prints = [scorer.enrol([evidence], method) for evidence in enrolled]
        summaries = np.stack([summary for summary, _ in prints])
        mixtures = np.stack([mixture for _, mixture in prints], axis=1)
        features = np.stack([scorer.trial_features(summaries, mixtures, probe) for probe in heard])
        trials[method] = Trials(features[fair], same_speaker[fair], brief[fair])
    if scorer.embeddings:
        features = np.stack([scorer.trial_features(summaries, None, probe) for probe in heard])
        trials["screen"] = Trials(features[fair], same_speaker[fair], brief[fair])
    return trials
