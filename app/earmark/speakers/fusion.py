"""From scores to a calibrated llr. How much a score is worth depends on how good the audio is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from earmark.audio import Floats
from earmark.speakers.voiceprint import Summaries, UtteranceStats


def within(values: Floats, span: Sequence[float]) -> Floats:
    return np.minimum(np.maximum(values, span[0]), span[1])


@dataclass(frozen=True)
class Qualities:
    """The spans that calibration saw. Longer or cleaner audio earns no more confidence."""

    probe_s: list[float] = field(default_factory=lambda: [0.5, 30])
    enrolment_s: list[float] = field(default_factory=lambda: [1, 30])
    range_db: list[float] = field(default_factory=lambda: [10, 35])

    def of(self, speakers: Summaries, probe: UtteranceStats) -> Floats:
        """(4, n_speakers): a constant, the two durations, and the poorer side's range."""
        rows = np.ones((4, len(speakers)), np.float32)
        probe_s = within(np.asarray(probe.seconds), self.probe_s)
        rows[1], rows[2] = (
            np.log(probe_s / 3),
            np.log(within(speakers.seconds, self.enrolment_s) / 10),
        )
        rows[3] = (within(np.minimum(speakers.range_db, probe.range_db), self.range_db) - 25) / 10
        return rows


@dataclass(frozen=True)
class Fusion:
    scores: list[str]
    """Names from `BackEnd.scores`."""
    weights: Floats
    """For each of those in turn, one for each quality."""

    def llrs(self, scores: Mapping[str, Floats], qualities: Floats) -> Floats:
        worth = self.weights.reshape(len(self.scores), -1) @ qualities
        return np.einsum("sn,sn->n", worth, np.array([scores[name] for name in self.scores]))


def trial_features(names: Sequence[str], scores: Mapping[str, Floats], qualities: Floats) -> Floats:
    """(n_trials, n_weights), so that the llrs are these times a fusion's weights."""
    products = np.array([scores[name] for name in names])[:, None] * qualities
    return products.reshape(-1, qualities.shape[1]).T
