"""Cuts of the corpus, as they would arrive from other rooms, microphones and telephones."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.embedding.network import Embedder
from earmark.errors import UnusableAudioError
from earmark.features.band import Band
from earmark.speakers.adaptation import Adapter
from earmark.speakers.model import MIN_PROBE_S, Speech
from earmark.training.augment import Rng, Scenery, crop, equalise, telephone
from earmark.training.corpus import Corpus


class Cut(NamedTuple):
    speaker: int
    session: int
    speech: Speech


@dataclass(frozen=True)
class Take:
    """A cut, measured."""

    speaker: int
    session: int
    seconds: float
    range_db: float
    embedding: Floats
    statistics: Floats


@dataclass(frozen=True)
class Studio:
    band: Band
    scenery: Scenery
    rng: Rng

    def cuts(
        self, corpus: Corpus, each: int, seconds: tuple[float, float], disturbed: float
    ) -> Iterator[Cut]:
        """So many from each session, of log-uniform length, with that share in a room or noise."""
        for speaker, sessions in enumerate(corpus.values()):
            for session, recording in enumerate(sessions):
                for _ in range(each):
                    length = np.exp(self.rng.uniform(*np.log(seconds))) * SAMPLE_RATE_HZ
                    samples = crop(recording, min(int(length), len(recording)), self.rng)
                    with suppress(UnusableAudioError):
                        speech = Speech.find(self._transmit(samples, disturbed))
                        if speech.activity.seconds >= MIN_PROBE_S:
                            yield Cut(speaker, session, speech)

    def measure(
        self, cuts: Iterable[Cut], embedder: Embedder | None, adapter: Adapter
    ) -> list[Take]:
        return [
            Take(
                speaker,
                session,
                speech.activity.seconds,
                speech.activity.range_db,
                *speech.measure(self.band, embedder, adapter),
            )
            for speaker, session, speech in cuts
        ]

    def _transmit(self, samples: Floats, disturbed: float) -> Floats:
        if self.rng.random() < disturbed:
            samples = self.scenery.disturb(
                equalise(samples, self.rng), self.rng, room=0.65, noise=0.7
            )
        if self.band == "narrow" and self.rng.random() < 0.5:
            samples = telephone(samples, self.rng)
        return samples
