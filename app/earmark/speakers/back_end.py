"""The second stage, within one band: enrol, score, normalise and fuse."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from earmark.audio import Floats
from earmark.features.vectors import unit_rows
from earmark.speakers.extractor import NO_STATISTICS, Extract
from earmark.speakers.fusion import Fusion, Qualities
from earmark.speakers.gmm import METHODS, mixture_scores, supervectors
from earmark.speakers.score_norm import SNormedPlda, ZtNormedGmm, standardised
from earmark.speakers.voiceprint import Summaries, UtteranceStats

SCREEN = "screen"
"""The fusion that does without the GMM."""


class Scores(NamedTuple):
    """Each is (n_speakers,)."""

    llrs: Floats
    screen_llrs: Floats
    """By the embedding alone. The same as `llrs` if the model has none."""
    gmm_scores: Floats
    """Normalised, so near 0 for other people."""
    clarity: Floats
    """Noise and echo draw every llr towards 0."""
    length: Floats
    """So does brief speech, on either side."""

    @classmethod
    def of(
        cls, llrs: Floats, screen_llrs: Floats, gmm: Floats | None, qualities: Floats
    ) -> "Scores":
        _, probe_length, enrolment_length, clarity = qualities
        gmm = 0 * llrs if gmm is None else gmm
        return cls(llrs, screen_llrs, gmm, clarity, probe_length + enrolment_length)

    def at(self, index: Any) -> "Scores":
        return Scores(*(part[index] for part in self))


@dataclass(frozen=True)
class BackEnd:
    gmm: ZtNormedGmm | None
    plda: SNormedPlda | None
    qualities: Qualities = field(default_factory=Qualities)
    fusions: dict[str, Fusion] = field(default_factory=dict)
    """One for each method, and `SCREEN` if there is a PLDA."""

    def stats_of(self, extract: Extract) -> UtteranceStats:
        seconds, range_db, point, statistics = extract
        if self.plda:
            point = self.plda.plda.project(point)
        if self.gmm:
            statistics = self.gmm.adapter.compensate_channel(statistics)
        return UtteranceStats(seconds, range_db, point, statistics)

    def unpack(self, row: Floats) -> UtteranceStats:
        shape = self.gmm.cohort.shape[::2] if self.gmm else NO_STATISTICS.shape
        return UtteranceStats.unpack(row, *shape)

    def direction(self, stats: UtteranceStats) -> Floats:
        """A unit vector for comparing two stretches of one recording by their cosine."""
        return unit_rows(stats.point if self.plda else supervectors(stats.statistics))

    def enrol(self, recordings: Sequence[UtteranceStats], method: str) -> tuple[Floats, Floats]:
        """The speaker's packed summary, and their mixture."""
        seconds = np.array([recording.seconds for recording in recordings])
        range_db = np.average([recording.range_db for recording in recordings], weights=seconds)
        gmm_stats: Floats = np.zeros(2)
        mixture, plda_part = NO_STATISTICS, np.empty(0)
        if self.gmm:
            mixture = self.gmm.enrol([r.statistics for r in recordings], method)
            gmm_stats = self.gmm.speaker_stats(mixture)
        if self.plda:
            coefficients = self.plda.plda.enrol(np.stack([r.point for r in recordings]), seconds)
            plda_part = np.concatenate([self.plda.speaker_stats(coefficients), coefficients])
        summary = Summaries.of_one(seconds.sum(), range_db, method, gmm_stats, plda_part)
        return summary.packed, mixture

    def screen(self, speakers: Summaries, probe: UtteranceStats) -> Floats:
        """Each speaker's llr by the embedding alone."""
        scores = self.scores(speakers, None, probe)
        return self.fusions[SCREEN].llrs(scores, self.qualities.of(speakers, probe))

    def score(self, speakers: Summaries, mixtures: Floats, probe: UtteranceStats) -> Scores:
        """`mixtures` is stacked on axis 1."""
        scores, qualities = (
            self.scores(speakers, mixtures, probe),
            self.qualities.of(speakers, probe),
        )
        llrs = np.empty(len(speakers))
        for method in METHODS:
            if (rows := speakers.enrolled_by(method)).any():
                llrs[rows] = self.fusions[method].llrs(scores, qualities)[rows]
        screen_llrs = self.fusions[SCREEN].llrs(scores, qualities) if self.plda else llrs
        return Scores.of(llrs, screen_llrs, scores.get("gmm"), qualities)

    def scores(
        self, speakers: Summaries, mixtures: Floats | None, probe: UtteranceStats
    ) -> dict[str, Floats]:
        """What a fusion may weigh, by name."""
        scores: dict[str, Floats] = {"constant": np.ones(len(speakers), np.float32)}
        if self.plda:
            scores |= _plda_scores(self.plda, speakers, probe)
        if self.gmm and mixtures is not None:
            scores |= _gmm_scores(self.gmm, speakers, mixtures, probe)
        return scores


def _plda_scores(
    normed: SNormedPlda, speakers: Summaries, probe: UtteranceStats
) -> dict[str, Floats]:
    if "plda" not in probe.cohort_stats:
        probe.cohort_stats["plda"] = normed.probe_stats(probe.point)
    raw = speakers.coefficients @ normed.plda.terms(probe.point)
    sides = speakers.plda_stats, probe.cohort_stats["plda"]
    scores = (standardised(raw, sides[0]) + standardised(raw, sides[1])) / 2
    mean, deviation = (sides[0] + sides[1]).T
    return {
        "plda": scores,
        "high plda": np.logaddexp(0, scores),  # A low score may be the speaker in another mood.
        "raw plda": raw / 10,
        "cohort mean": mean / 20 + 1,
        "cohort deviation": deviation / 10 - 1,
    }


def _gmm_scores(
    normed: ZtNormedGmm, speakers: Summaries, mixtures: Floats, probe: UtteranceStats
) -> dict[str, Floats]:
    raw = mixture_scores(mixtures, probe.statistics[:, None])[:, 0]
    scores = standardised(raw, speakers.gmm_stats)
    for method in METHODS:
        if (rows := speakers.enrolled_by(method)).any():
            if method not in probe.cohort_stats:
                probe.cohort_stats[method] = normed.probe_stats(probe.statistics, method)
            scores[rows] = standardised(scores[rows], probe.cohort_stats[method])
    if not normed.weighs_overlap:
        return {"gmm": scores}
    # The same words raise every score, whoever says them.
    overlap = 3 * normed.occupancy(probe.statistics[:, 0]) @ mixtures[..., -1]
    return {
        "gmm": scores,
        "low gmm": -np.logaddexp(-scores, -3),  # Soft minima.
        "middling gmm": -np.logaddexp(-scores, -6),
        "raw gmm": raw / 4,
        "gmm overlap": overlap,
        # Bounded, or it would outweigh the scores of a very good match.
        "gmm by overlap": np.minimum(scores * overlap / 2, 6),
    }
