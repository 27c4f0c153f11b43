"""The voices that a stream has lately held. They have no names, and are never stored.

Within a stream the room and the microphone stay the same, so a short utterance is easier to match
with an earlier one than with an enrolment.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from earmark.audio import Floats
from earmark.features.band import Band
from earmark.features.vectors import unit_rows
from earmark.speakers.model import Utterance
from earmark.speakers.voiceprint import Summaries, UtteranceStats

_MOST_KEPT, _KEPT_S, _MOST_POOLED = 24, 600, 6


@dataclass
class Voice:
    """An utterance that later ones are compared with, by the embedding alone if there is one."""

    utterance: Utterance
    start_s: float
    _enrolled: dict[Band, tuple[Floats, Floats]] = field(default_factory=dict)

    def llr(self, probe: Utterance) -> float:
        band: Band = "wide" if self.utterance.band == probe.band == "wide" else "narrow"
        return float(_llrs([self], probe, band)[0])

    def enrolled(self, band: Band) -> tuple[Floats, Floats]:
        if band not in self._enrolled:
            model = self.utterance.model
            back_end = model.back_ends[band]
            back_end = replace(back_end, gmm=None) if back_end.plda else back_end
            self._enrolled[band] = back_end.enrol([self.utterance.in_band(band)], model.method)
        return self._enrolled[band]


class RecentVoices:
    def __init__(self) -> None:
        self._voices = deque[Voice](maxlen=_MOST_KEPT)

    def add(self, utterance: Utterance, start_s: float) -> None:
        """Its audio is not kept."""
        self._voices.append(Voice(replace(utterance, speech=None), start_s))

    def pooled_with(self, probe: Utterance, now_s: float, least_llr: float) -> Utterance | None:
        """The probe and the latest utterances of its voice, as one. None if there are none."""
        alike = [
            voice
            for voice in self._voices
            if now_s - voice.start_s < _KEPT_S
            and voice.utterance.model is probe.model
            and voice.utterance.stats.keys() >= probe.stats.keys()
        ]
        if not alike:
            return None
        rows = np.flatnonzero(_llrs(alike, probe, probe.band) >= least_llr)[-_MOST_POOLED:]
        if not len(rows):
            return None
        same = [probe, *(alike[row].utterance for row in rows)]
        stats = {band: _pooled([each.stats[band] for each in same]) for band in probe.stats}
        return replace(probe, stats=stats)


def _llrs(voices: Sequence[Voice], probe: Utterance, band: Band) -> Floats:
    back_end, stats = probe.model.back_ends[band], probe.in_band(band)
    summaries, mixtures = zip(*(voice.enrolled(band) for voice in voices), strict=True)
    speakers = Summaries(np.stack(summaries))
    if back_end.plda:
        return back_end.screen(speakers, stats)
    return back_end.score(speakers, np.stack(mixtures, axis=1), stats).llrs


def _pooled(parts: Sequence[UtteranceStats]) -> UtteranceStats:
    """Near enough what their audio would give if it were joined and heard again."""
    seconds = np.array([part.seconds for part in parts], np.float32)
    points = np.stack([part.point for part in parts])
    return UtteranceStats(
        float(seconds.sum()),
        float(np.average([part.range_db for part in parts], weights=seconds)),
        unit_rows(seconds @ points) * np.linalg.norm(points, axis=1).mean(),
        np.sum([part.statistics for part in parts], axis=0),
    )
