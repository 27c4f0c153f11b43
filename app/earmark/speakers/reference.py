"""An utterance that others are compared with, as if it were enrolled. Nothing is stored."""

from dataclasses import dataclass, field

from earmark.audio import Floats
from earmark.features.band import Band
from earmark.speakers.back_end import BackEnd
from earmark.speakers.model import Utterance
from earmark.speakers.voiceprint import Summaries


@dataclass
class Reference:
    utterance: Utterance
    _enrolled: dict[Band, tuple[Summaries, Floats]] = field(default_factory=dict)

    def llr(self, probe: Utterance) -> float:
        back_end, band = self._back_end(probe)
        return float(back_end.score(*self._enrolled[band], probe.in_band(band)).llrs[0])

    def quick_llr(self, probe: Utterance) -> float:
        """By the embedding alone, if there is one."""
        back_end, band = self._back_end(probe)
        if not back_end.plda:
            return self.llr(probe)
        return float(back_end.screen(self._enrolled[band][0], probe.in_band(band))[0])

    def _back_end(self, probe: Utterance) -> tuple[BackEnd, Band]:
        """Of the widest band that both have, in which this is now enrolled."""
        band: Band = "wide" if self.utterance.band == probe.band == "wide" else "narrow"
        back_end = probe.model.back_ends[band]
        if band not in self._enrolled:
            summary, mixture = back_end.enrol([self.utterance.in_band(band)], probe.model.method)
            self._enrolled[band] = Summaries(summary[None]), mixture[:, None]
        return back_end, band
