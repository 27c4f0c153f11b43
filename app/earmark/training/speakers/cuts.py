"""Cuts of the corpus, as they would arrive from other rooms, microphones and telephones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import PurePath

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.audio.sheets import Clip
from earmark.errors import UnusableAudioError
from earmark.extractors.speech import Detector, Speech
from earmark.extractors.speech_activity import LevelDetector
from earmark.features.band import BANDS, Band, band_of
from earmark.features.spectrum import power_spectrogram
from earmark.speakers.extractor import Extract, Extractor
from earmark.speakers.model import MIN_PROBE_S
from earmark.training.augment import Augmenter, Rng, bursts, crop, pick, signal_tones
from earmark.training.corpus import Catalogue, read_clips, shortened
from earmark.training.speakers.circumstances import CIRCUMSTANCES, any_circumstance
from earmark.training.workers import Handle, Workers

Sessions = list[list[Clip]]
Span = tuple[float, float]

_SPEAKERS_IN_A_TASK = 12
_BACKGROUND_S, _BRIEF_S, _CROWD_S, _OTHER_SOUND_S = (2, 11), (0.8, 2), (4, 9), (0.7, 5)
_ENROLMENT_S, _PROBE_S = (3, 32), (1, 11)
_MOST_IN_A_GROUP, _PROBES_EACH = 16, 5
# Real recordings and varied ones are drawn twice, since they are what most users send.
_GROUP_CIRCUMSTANCES = (*CIRCUMSTANCES, "as recorded", "scattered")


@dataclass(frozen=True)
class Cut:
    speaker: str
    session: str
    """Its name, which other speakers may share: an emotion, a device or a meeting."""
    circumstance: str
    extracts: dict[Band, Extract]
    """Telephone audio has no wide band."""


@dataclass(frozen=True)
class Group:
    """Held-out speakers of one domain, in the same circumstances."""

    domain: str
    circumstance: str
    has_sessions: bool
    """Otherwise the two halves of a recording stand in for them."""
    enrolments: list[Cut]
    probes: list[Cut]


def holds_only_calls(clips: Sequence[Clip]) -> bool:
    sample = [shortened(clip, 20) for clip in clips[:: 1 + len(clips) // 20]]
    bands = [band_of(power_spectrogram(samples)) for _, samples in read_clips(sample)]
    return bands.count("wide") < len(bands) / 3


def speech_in(samples: Floats, detector: Detector) -> Speech | None:
    """None if there is too little."""
    try:
        speech = Speech.find(samples, detector)
    except UnusableAudioError:
        return None
    return speech if speech.activity.seconds >= MIN_PROBE_S else None


@dataclass(frozen=True)
class CutSampler:
    """Each task has a generator of its own, wherever it runs."""

    extractor: Extractor
    calls_only: bool = False
    """The corpus has no wide-band speech, so calls must stand in for it."""

    def background(
        self, speakers: Catalogue, each: int, workers: Workers, augmenter: Handle, rng: Rng
    ) -> list[Cut]:
        """So many of each speaker, in order, and one more that is brief."""
        return self._each(speakers, [*[_BACKGROUND_S] * each, _BRIEF_S], workers, augmenter, rng)

    def crowd(
        self, speakers: Catalogue, workers: Workers, augmenter: Handle, rng: Rng
    ) -> list[Cut]:
        """One of each speaker, by the network alone."""
        if not self.extractor.network:
            return []
        sampler = replace(self, extractor=replace(self.extractor, ubms=None))
        return sampler._each(speakers, [_CROWD_S], workers, augmenter, rng)

    def other_sounds(self, count: int, workers: Workers, augmenter: Handle, rng: Rng) -> list[Cut]:
        """Up to `count` of each group of noises, and of synthetic ones."""
        [n_groups] = workers.map(lambda _, found: len(found.noises), [None], augmenter)
        tasks = [(group, rng.integers(2**63)) for group in range(n_groups + 1)]
        # The neural detector would let too few through to learn from.
        by_level = replace(self, extractor=replace(self.extractor, detector=LevelDetector()))
        parts = workers.map(partial(by_level._other_sounds, count), tasks, augmenter)
        return [cut for part in parts for cut in part]

    def groups(
        self, domains: dict[str, Catalogue], workers: Workers, augmenter: Handle, rng: Rng
    ) -> list[Handle]:
        """Each is a `Group`, which stays with the workers."""
        tasks = [
            (domain, speakers, circumstance, rng.integers(2**63))
            for domain, speakers in domains.items()
            for circumstance in _GROUP_CIRCUMSTANCES
        ]
        return workers.keep(self._group, tasks, augmenter)

    def _each(
        self,
        speakers: Catalogue,
        spans_s: list[Span],
        workers: Workers,
        augmenter: Handle,
        rng: Rng,
    ) -> list[Cut]:
        listed = list(speakers.items())
        starts = range(0, len(listed), _SPEAKERS_IN_A_TASK)
        tasks = [(listed[k : k + _SPEAKERS_IN_A_TASK], rng.integers(2**63)) for k in starts]
        parts = workers.map(partial(self._of_speakers, spans_s), tasks, augmenter)
        return [cut for part in parts for cut in part]

    def _of_speakers(
        self,
        spans_s: list[Span],
        task: tuple[list[tuple[str, Sessions]], int],
        augmenter: Augmenter,
    ) -> list[Cut]:
        speakers, rng = task[0], np.random.default_rng(task[1])
        cuts: list[Cut] = []
        for name, sessions in speakers:
            recordings = _read(sessions[: len(spans_s)])
            for span, (session, recording) in zip(spans_s, cycle(recordings)):
                where = name, session, any_circumstance(rng)
                cuts += self._cut(recording, span, where, augmenter, rng, rng)
        return cuts

    def _other_sounds(self, count: int, task: tuple[int, int], augmenter: Augmenter) -> list[Cut]:
        index, rng = task[0], np.random.default_rng(task[1])
        synthetic = (make(rng) for make in (bursts, signal_tones) * 40)
        group = augmenter.noises[index] if index < len(augmenter.noises) else list(synthetic)
        cuts: list[Cut] = []
        for _ in range(min(count, 40 * len(group))):
            where = "", "", "scattered" if rng.random() < 0.3 else "as recorded"
            cuts += self._cut(pick(group, rng), _OTHER_SOUND_S, where, augmenter, rng, rng)
        return cuts

    def _group(self, task: tuple[str, Catalogue, str, int], augmenter: Augmenter) -> Group:
        domain, speakers, circumstance, seed = task
        rng, has_sessions = np.random.default_rng(seed), any(len(s) > 1 for s in speakers.values())
        group = Group(domain, circumstance, has_sessions, [], [])
        for name in rng.permutation(list(speakers))[:_MOST_IN_A_GROUP].tolist():
            recordings = _read([speakers[name][k] for k in rng.permutation(len(speakers[name]))])
            if len(recordings) == 1:
                halves = np.array_split(recordings[0][1], 2)
                recordings = [(f"{name} {number}", half) for number, half in enumerate(halves)]
            plans = [(group.enrolments, _ENROLMENT_S, k) for k in (0, 1)]
            plans += [(group.probes, _PROBE_S, -1 - k) for k in range(_PROBES_EACH)]
            for cuts, span, place in plans if recordings else ():
                session, recording = recordings[place % len(recordings)]
                where, shared = (name, session, circumstance), np.random.default_rng([seed, 0, 1])
                cuts += self._cut(recording, span, where, augmenter, shared, rng)
        return group

    def _cut(
        self,
        recording: Floats,
        span_s: Span,
        where: tuple[str, str, str],
        augmenter: Augmenter,
        shared: Rng,
        own: Rng,
    ) -> Iterator[Cut]:
        """One of log-uniform length, or none if too little speech is left."""
        length = int(np.exp(own.uniform(*np.log(span_s))) * SAMPLE_RATE_HZ)
        samples = crop(recording, min(length, len(recording)), own)
        samples = CIRCUMSTANCES[where[2]](samples, augmenter, shared, own)
        if speech := speech_in(samples, self.extractor.detector):
            bands = BANDS if speech.band == "wide" or self.calls_only else BANDS[1:]
            yield Cut(*where, {band: self.extractor.extract(speech, band) for band in bands})


def _read(sessions: Sequence[Sequence[Clip]]) -> list[tuple[str, Floats]]:
    """Each one's name and audio."""
    parts = (
        (PurePath(clips[0].source).stem, [samples for _, samples in read_clips(clips)])
        for clips in sessions
    )
    return [(name, np.concatenate(each)) for name, each in parts if each]
