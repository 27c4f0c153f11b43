"""The first stage: from a waveform to an embedding, UBM statistics, or both."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from earmark.audio import Floats
from earmark.extractors.network import OnnxEmbedder
from earmark.extractors.speech import Detector, Speech
from earmark.extractors.ubm import Ubm
from earmark.features.band import NARROW_BELOW_DB, Band, in_band
from earmark.features.excerpt import excerpt
from earmark.features.vectors import unit_rows

Embedder = OnnxEmbedder
"""For another kind, make this a union."""

VOICE_LENIENCE = 3
"""In nats. Turning a speaker away is worse than scoring a noise, which names nobody. But in a
stream or a timeline, that noise would be told as a guest."""

NO_EMBEDDING, NO_STATISTICS = np.empty(0, np.float32), np.empty((0, 1), np.float32)


class Extract(NamedTuple):
    """What the extractor finds in one band. A part that the model lacks is empty."""

    seconds: float
    range_db: float
    embedding: Floats
    statistics: Floats

    @property
    def voice_features(self) -> Floats:
        """Other sounds fall into a few of the UBM's components, and a corner of the embedding."""
        roots = np.sqrt(self.statistics[:, 0] / self.statistics[:, 0].sum())
        evenness = roots.sum() / np.sqrt(max(1, len(roots)))
        return np.concatenate([[1, evenness], roots, unit_rows(self.embedding)])


@dataclass(frozen=True)
class Extractor:
    detector: Detector
    network: Embedder | None
    ubms: dict[Band, Ubm] | None
    narrow_below_db: float = NARROW_BELOW_DB
    voice_gates: dict[Band, Floats] = field(default_factory=dict)
    """Weights of `voice_features`: the log odds that what was sent as a voice is one."""

    def find_speech(self, samples: Floats, or_all_under_s: float = 0) -> Speech:
        return Speech.find(excerpt(samples), self.detector, self.narrow_below_db, or_all_under_s)

    def extract(self, speech: Speech, band: Band) -> Extract:
        embedding, statistics = NO_EMBEDDING, NO_STATISTICS
        if self.network:
            embedding = self.network.embed(speech, band)
        if self.ubms:
            statistics = self.ubms[band].statistics(in_band(speech.power, band), speech.spoken)
        return Extract(speech.activity.seconds, speech.activity.range_db, embedding, statistics)

    def voice_odds(self, extract: Extract, band: Band) -> float:
        return float(extract.voice_features @ self.voice_gates[band])
