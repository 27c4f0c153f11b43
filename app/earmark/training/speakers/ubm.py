"""UBMs from a corpus of any size: a map to frames, which stay with the workers, and then sums."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import count
from typing import Any

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.audio.sheets import Clip
from earmark.errors import InvalidInputError
from earmark.extractors.speech import Detector
from earmark.extractors.ubm import speech_frames
from earmark.features.band import BANDS, Band, in_band
from earmark.features.cepstra import CepstraConfig
from earmark.mixtures.fitting import (
    SEEDING_FRAMES,
    MixtureConfig,
    accumulate_predictive,
    fit_em,
    fit_vb,
    spread,
)
from earmark.mixtures.gaussian import GaussianMixture
from earmark.mixtures.statistics import Density, Statistics
from earmark.progress import Progress, no_progress
from earmark.training.augment import Augmenter, Rng
from earmark.training.corpus import read_clips
from earmark.training.e_steps import quickest_e_step
from earmark.training.speakers.circumstances import CIRCUMSTANCES, any_circumstance
from earmark.training.speakers.cuts import speech_in
from earmark.training.workers import Handle, Workers

# Higher cepstra follow the pitch, and cost accuracy. Both bands need the same number.
CEPSTRA: dict[Band, CepstraConfig] = {
    "wide": CepstraConfig(16, 28, 100, 7600),
    "narrow": CepstraConfig(16, 22, 250, 3550),
}
_CLIPS_IN_A_SHARD = 32
_PIECE_S = 10  # Each is mean-normalised by itself, as an upload would be.
_DISTURBED_SHARE = 0.4
_FRAME_STRIDE = 4  # Neighbours add little but time.
_MOST_PASSES = 25


@dataclass(frozen=True)
class _Shard:
    frames: dict[Band, Floats]
    seconds: float


@dataclass(frozen=True)
class Frames:
    """A corpus's frames in both bands."""

    workers: Workers
    shards: list[Handle]
    n_frames: int
    seconds: float

    @classmethod
    def extract(
        cls,
        clips: Sequence[Clip],
        detector: Detector,
        workers: Workers,
        augmenter: Handle,
        rng: Rng,
        progress: Progress = no_progress,
    ) -> "Frames":
        starts = range(0, len(clips), _CLIPS_IN_A_SHARD)
        tasks = [(clips[k : k + _CLIPS_IN_A_SHARD], rng.integers(2**63)) for k in starts]
        shards = workers.keep(partial(_read_shard, detector), tasks, augmenter)
        seconds, sizes = 0.0, []
        for found, size in workers.map(lambda s: (s.seconds, len(s.frames["wide"])), shards):
            seconds += found
            sizes.append(size)
            progress("Reading speech", len(sizes) / len(shards))
        if not any(sizes):
            raise InvalidInputError(
                "too_little_speech",
                "No speech could be read. A cluster's workers need the files at the same paths.",
            )
        return cls(workers, shards, sum(sizes), seconds)

    def fit_ubm(
        self, band: Band, n_components: int, by_vb: bool, rng: Rng, progress: Progress = no_progress
    ) -> GaussianMixture:
        stride, stage = 1 + self.n_frames // SEEDING_FRAMES, f"Training the {band} UBM"
        parts = self.workers.map(lambda shard: shard.frames[band][::stride].copy(), self.shards)
        sample, passes = np.concatenate(list(parts)), count(1)
        config = MixtureConfig(n_components, max_passes=_MOST_PASSES)

        def e_step(density: Density) -> Statistics:
            statistics = self._sum(band, quickest_e_step(n_components), density)
            progress(stage, next(passes) / (_MOST_PASSES + 1))
            return statistics

        if by_vb:
            posterior = fit_vb(sample, config, rng, e_step).model
            statistics = self._sum(band, accumulate_predictive, posterior)
            ubm = GaussianMixture.most_likely(statistics, config.ridge * spread(sample))
        else:
            ubm = fit_em(sample, config, rng, e_step).model
        progress(stage, 1)
        return ubm

    def _sum(
        self, band: Band, e_step: Callable[[Floats, Any], Statistics], model: object
    ) -> Statistics:
        def of_shard(shard: _Shard) -> Statistics | None:
            return e_step(frames, model) if len(frames := shard.frames[band]) else None

        return reduce(operator.add, filter(None, self.workers.map(of_shard, self.shards)))


def _read_shard(
    detector: Detector, task: tuple[Sequence[Clip], int], augmenter: Augmenter
) -> _Shard:
    clips, rng = task[0], np.random.default_rng(task[1])
    frames: dict[Band, list[Floats]] = {
        band: [np.empty((0, CEPSTRA[band].n_features), "f")] for band in BANDS
    }
    seconds = 0.0
    for _, samples in read_clips(clips):
        seconds += len(samples) / SAMPLE_RATE_HZ
        for piece in np.array_split(
            samples, max(1, round(len(samples) / SAMPLE_RATE_HZ / _PIECE_S))
        ):
            if rng.random() < _DISTURBED_SHARE:
                piece = CIRCUMSTANCES[any_circumstance(rng)](piece, augmenter, rng, rng)
            if speech := speech_in(piece, detector):
                for band in BANDS:
                    found = speech_frames(in_band(speech.power, band), speech.spoken, CEPSTRA[band])
                    frames[band].append(found[::_FRAME_STRIDE].copy())
    return _Shard({band: np.concatenate(parts) for band, parts in frames.items()}, seconds)
