"""The speaker model: an extractor, a back end for each band, and a decision.

What is stored for a recording or a speaker has one row for each band. A row of zero seconds
means that there is nothing in that band.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from earmark.audio import Floats
from earmark.errors import UnusableAudioError
from earmark.extractors.speech import Speech, no_speech
from earmark.features.band import BANDS, Band
from earmark.mixtures.statistics import chunks
from earmark.speakers.back_end import BackEnd, Scores
from earmark.speakers.decision import Correction, FittedPolicy
from earmark.speakers.extractor import VOICE_LENIENCE, Extractor
from earmark.speakers.lift import LiftRule
from earmark.speakers.voiceprint import Summaries, UtteranceStats, from_bfloat16, to_bfloat16

MIN_PROBE_S, MIN_ENROLMENT_S = 0.5, 1

Decision = FittedPolicy | LiftRule

_SCORED_AT_ONCE = 128


@dataclass
class Utterance:
    """Speech as one model hears it. The other band is analysed only if it is asked for."""

    model: "SpeakerModel"
    band: Band
    speech: Speech | None = None
    stats: dict[Band, UtteranceStats] = field(default_factory=dict)

    def in_band(self, band: Band) -> UtteranceStats:
        if band not in self.stats:
            assert self.speech is not None
            extract = self.model.extractor.extract(self.speech, band)
            self.stats[band] = self.model.back_ends[band].stats_of(extract)
        return self.stats[band]

    @property
    def seconds(self) -> float:
        return self.in_band(self.band).seconds

    @property
    def range_db(self) -> float:
        return self.in_band(self.band).range_db

    def stored(self) -> Floats:
        """All that enrolment needs of it."""
        narrow = self.in_band("narrow").packed()
        wide = self.in_band("wide").packed() if self.band == "wide" else 0 * narrow
        return np.stack([wide, narrow])


@dataclass(frozen=True)
class SpeakerModel:
    extractor: Extractor
    back_ends: dict[Band, BackEnd]
    decision: Decision
    method: str
    """The default: VB, unless MAP measured clearly better on held-out speakers."""
    enough_wide_s: float = 10
    """Less wide-band speech than this is worth less than three times as much by telephone."""

    def extract(self, samples: Floats, least_s: float, *, overheard: bool = False) -> Utterance:
        """Refuses anything but enough of a voice. What is `overheard` was not sent as one."""
        speech = self.extractor.find_speech(samples)
        if (seconds := speech.activity.seconds) < least_s:
            raise UnusableAudioError(
                "too_short", f"There is {seconds:.2f} s of speech. Send at least {least_s:g} s."
            )
        band, extract = speech.band, self.extractor.extract(speech, speech.band)
        if self.extractor.voice_odds(extract, band) < VOICE_LENIENCE * overheard:
            raise no_speech("It sounds like music or noise")
        return Utterance(self, band, speech, {band: self.back_ends[band].stats_of(extract)})

    def reextract(self, samples: Floats) -> Floats:
        """What to store of a kept recording. Another model took it, so this one cannot refuse."""
        speech = self.extractor.find_speech(samples, or_all_under_s=MIN_PROBE_S)
        return Utterance(self, speech.band, speech).stored()

    def from_stored(self, stored: Floats) -> Utterance:
        both = {b: self.back_ends[b].unpack(row) for b, row in zip(BANDS, stored, strict=True)}
        stats = {band: each for band, each in both.items() if each.seconds}
        return Utterance(self, "wide" if "wide" in stats else "narrow", stats=stats)

    def prepare(self) -> None:
        """Do now what the first probe would wait for."""
        for back_end in self.back_ends.values():
            if back_end.gmm:
                back_end.gmm.prepare(self.method)

    def voiceprint(self, recordings: Sequence[Floats], method: str) -> tuple[Floats, Floats]:
        """A speaker's summaries and mixtures, from what is stored of their recordings."""
        stats = [self.from_stored(stored).stats for stored in recordings]
        narrow = self.back_ends["narrow"].enrol([each["narrow"] for each in stats], method)
        wide_stats = [each["wide"] for each in stats if "wide" in each]
        least_s = min(self.enough_wide_s, float(Summaries(narrow[0]).seconds) / 3)
        if sum(each.seconds for each in wide_stats) < least_s:
            wide = narrow[0].copy(), 0 * narrow[1]
            Summaries(wide[0]).seconds[...] = 0
        else:
            wide = self.back_ends["wide"].enrol(wide_stats, method)
        return np.stack([wide[0], narrow[0]]), to_bfloat16(np.stack([wide[1], narrow[1]]))

    def is_voiceprint_of(
        self, stored: tuple[Floats, Floats], recordings: Sequence[Floats], method: str
    ) -> bool:
        """Whether a stored voiceprint follows from these recordings, but for rounding."""
        summary, mixtures = self.voiceprint(recordings, method)
        pairs = (stored[0], summary), (from_bfloat16([stored[1]]), from_bfloat16([mixtures]))
        return all(a.shape == b.shape and np.allclose(a, b, 0.02, 0.02) for a, b in pairs)

    def screen(self, summaries: Floats, slots: np.ndarray, probe: Utterance) -> Floats:
        """The llrs of `summaries[:, slots]` by the embedding alone."""
        llrs = np.empty(len(slots), np.float32)
        for index, band, rows in _shared_bands(Summaries(summaries[0]).seconds[slots], probe):
            screen, table, stats = (
                self.back_ends[band].screen,
                summaries[index],
                probe.in_band(band),
            )
            if len(rows) < len(table) / 4:  # Picking rows copies them, which pays for few.
                llrs[rows] = screen(Summaries(table[slots[rows]]), stats)
            else:
                llrs[rows] = screen(Summaries(table), stats)[slots[rows]]
        return llrs

    def score(self, summaries: Floats, mixtures: Sequence[np.ndarray], probe: Utterance) -> Scores:
        """`summaries` is (n_bands, n_speakers, n_values)."""
        scores = np.empty((len(Scores._fields), len(mixtures)))
        for index, band, all_rows in _shared_bands(Summaries(summaries[0]).seconds, probe):
            back_end, stats = self.back_ends[band], probe.in_band(band)
            for rows in chunks(all_rows, _SCORED_AT_ONCE):
                stacked = from_bfloat16([mixtures[row][index] for row in rows]).transpose(1, 0, 2)
                scores[:, rows] = back_end.score(Summaries(summaries[index, rows]), stacked, stats)
        return Scores(*scores)

    def against_one(
        self, recordings: Sequence[Floats], probe: Utterance
    ) -> tuple[float, Correction]:
        """As in a gallery whose one speaker is made of just these recordings."""
        summary, mixtures = self.voiceprint(recordings, self.method)
        scores = self.score(summary[:, None], [mixtures], probe)
        correction = self.decision.correct(scores.at(0), scores.at(slice(0)), probe.band)
        return float(scores.llrs[0]), correction

    def llr(self, recordings: Sequence[Floats], probe: Utterance) -> float:
        return self.against_one(recordings, probe)[0]


def _shared_bands(wide_seconds: Floats, probe: Utterance) -> Iterator[tuple[int, Band, np.ndarray]]:
    """The speakers for whom each band is the widest that they and the probe both have."""
    wide = (wide_seconds > 0) & (probe.band == "wide")
    for index, (band, chosen) in enumerate(zip(BANDS, (wide, ~wide), strict=True)):
        if len(rows := np.flatnonzero(chosen)):
            yield index, band, rows
