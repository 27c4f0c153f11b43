"""Who starts and stops speaking in a stream. Each utterance gets one answer.

The answer is given at the first pause at which it is clear, and otherwise once there is enough
speech or the utterance is over. After that, the voice is only checked for being the same.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.calibration import gaussian_threshold
from earmark.errors import UnusableAudioError
from earmark.services.schemas.fields import StreamFields
from earmark.services.schemas.results import LiveEvent
from earmark.services.speakers.comparison import Comparison
from earmark.services.speakers.recognition import IDENTIFY_RATE, Recognition
from earmark.speakers.model import MIN_PROBE_S, Utterance
from earmark.speakers.reference import Reference
from earmark.speakers.roster import Member
from earmark.timeline.phrases import Lull, Phrase, PhraseDetector

_ENOUGH_S, _MORE_S, _LEAST_CHECKED_S, _LEAST_AFTER_GAP_S = 1.5, 0.4, 1, 0.7  # Of speech.
_GAP_S = 0.3
_MOST_CHECKED = 2 * SAMPLE_RATE_HZ
# Shares of `false_accept_rate`. Early looks hear mostly the same audio, so they err together.
_EARLY_SHARE, _LAST_SHARE = 0.1, 0.9
# The rest are llrs.
_MOST_GAINED = 6  # More speech will not make up a greater shortfall.
_SAME_ROOM_MARGIN = 1  # Any two voices in one stream are somewhat alike.
_SAME_ABOVE, _OTHER_BELOW = 1.5, -1.5


@dataclass(frozen=True)
class _Talker:
    member: Member | None
    posterior: float
    opening: Reference
    rate: float

    def event(self, state: Literal["start", "end"], seconds: float) -> LiveEvent:
        return LiveEvent(
            kind="speaker",
            state=state,
            seconds=seconds,
            label=self.member.name if self.member else None,
            display_name=self.member.display_name if self.member else None,
            posterior=self.posterior,
        )


class SpeakerEvents:
    def __init__(self, recognition: Recognition, fields: StreamFields) -> None:
        self._recognition, self._fields = recognition, fields
        self._detector = PhraseDetector()
        self._talker: _Talker | None = None
        self._end_s, self._doubted = 0.0, False  # Of the talker's speech, and of what came after.
        self._phrases: list[Phrase] = []  # Those that are nobody's yet.
        self._tried: Utterance | None = None  # Those, when they came to `_tried_s`.
        self._tried_s = 0.0

    def add(self, samples: Floats) -> None:
        self._detector.add(samples)

    @property
    def due(self) -> bool:
        return self._detector.due

    def events(self) -> list[LiveEvent]:
        return self._told(self._detector.found())

    def finish(self) -> list[LiveEvent]:
        return self._told(self._detector.finish())

    def _told(self, found: Iterable[Phrase | Lull]) -> list[LiveEvent]:
        events = []
        for each in found:
            events += self._take(each)
            self._detector.patient = self._talker is not None
        return events

    def _take(self, found: Phrase | Lull) -> list[LiveEvent]:
        if isinstance(found, Lull):
            judge = self._check if self._talker else self._open
            return (judge(over=True) if self._phrases else []) + self._close()
        self._phrases.append(found)
        if self._talker:
            return self._check(over=False) if _seconds(self._phrases) >= _ENOUGH_S else []
        due_s = min(max(self._tried_s + _MORE_S, MIN_PROBE_S), _ENOUGH_S)
        return self._open(over=False) if _seconds(self._phrases) >= due_s else []

    def _open(self, *, over: bool) -> list[LiveEvent]:
        """Start an utterance, if it is clear whose it is or there is no more time."""
        phrases, seconds = self._phrases, _seconds(self._phrases)
        if seconds > self._tried_s:
            self._tried_s, self._tried = seconds, self._hear(_joined(phrases))
        last = over or seconds >= _ENOUGH_S
        events = self._start(phrases, self._tried, last=last) if self._tried else []
        if events or last:
            self._phrases, self._tried_s, self._tried = [], 0, None
        return events

    def _check(self, *, over: bool) -> list[LiveEvent]:
        """Only the latest speech is heard, so that a reply is not mixed with what it answers."""
        assert self._talker
        phrases, self._phrases = _latest(self._phrases), []
        if not (heard := self._hear(_joined(phrases)[-_MOST_CHECKED:])):
            if over and not self._doubted:  # A last word, which is too short to judge.
                self._end_s = phrases[-1].end_s
            return [] if over else self._close()
        support = self._support(self._talker, heard)
        if support < _OTHER_BELOW:
            return self._close() + self._start(phrases, heard, last=True)
        self._doubted = support < _SAME_ABOVE and self._talker.member is not None
        if not self._doubted:
            self._end_s = phrases[-1].end_s
        return []

    def _support(self, talker: _Talker, heard: Utterance) -> float:
        """For its being the talker still: by their opening and, short of that, their enrolment."""
        if heard.model is not talker.opening.utterance.model:
            return -np.inf
        llr = talker.opening.quick_llr(heard)
        if not talker.member or llr >= max(_SAME_ABOVE, _same_voice_llr(talker.rate)):
            return llr
        if found := self._compare(heard):
            for row in found.ranking:
                if found.members[row].speaker_id == talker.member.speaker_id:
                    return llr + float(found.llrs[row]) - found.correction.threshold(talker.rate, 1)
        return -np.inf

    def _start(self, phrases: list[Phrase], heard: Utterance, *, last: bool) -> list[LiveEvent]:
        if not (found := self._compare(heard)):
            again = self._hear(_joined(phrases))  # By the model that has just taken over.
            return self._start(phrases, again, last=last) if again else []
        self._talker = self._decide(Reference(heard), found, last=last)
        if not self._talker:
            return []
        self._end_s, self._doubted = phrases[-1].end_s, False
        return [self._talker.event("start", phrases[0].start_s)]

    def _decide(self, voice: Reference, found: Comparison, *, last: bool) -> _Talker | None:
        rate = self._fields.false_accept_rate or found.gallery_rate or IDENTIFY_RATE
        share, closed_set = rate * (_LAST_SHARE if last else _EARLY_SHARE), self._fields.closed_set
        if found.ranking:
            shortfall, row = _shortfall(found, share), found.ranking[0]
            if shortfall <= 0 or (last and closed_set):
                posterior = float(found.posteriors(closed_set=closed_set)[0][row])
                return _Talker(found.members[row], posterior, voice, rate)
            if not last and (shortfall < _MOST_GAINED or closed_set):
                return None
        return _Talker(None, found.posteriors(closed_set=closed_set)[1], voice, rate)

    def _hear(self, samples: Floats) -> Utterance | None:
        try:
            return self._recognition.model.extract(samples, MIN_PROBE_S, overheard=True)
        except UnusableAudioError:
            return None

    def _compare(self, heard: Utterance) -> Comparison | None:
        return self._recognition.compare(heard, self._fields.gallery, self._fields.among)

    def _close(self) -> list[LiveEvent]:
        talker, self._talker = self._talker, None
        return [talker.event("end", self._end_s)] if talker else []


def _seconds(phrases: Sequence[Phrase]) -> float:
    return sum(phrase.end_s - phrase.start_s for phrase in phrases)


def _joined(phrases: Sequence[Phrase]) -> Floats:
    return np.concatenate([phrase.samples for phrase in phrases])


def _latest(phrases: list[Phrase]) -> list[Phrase]:
    """The fewest that are enough to judge. Less will do after a gap in which a reply may begin."""
    for first in range(len(phrases) - 1, 0, -1):
        after_gap = phrases[first].start_s - phrases[first - 1].end_s >= _GAP_S
        if _seconds(phrases[first:]) >= (_LEAST_AFTER_GAP_S if after_gap else _LEAST_CHECKED_S):
            return phrases[first:]
    return phrases


def _shortfall(found: Comparison, rate: float) -> float:
    return found.threshold(rate, rate) - float(found.llrs[found.ranking[0]])


def _same_voice_llr(rate: float) -> float:
    return gaussian_threshold(rate) + _SAME_ROOM_MARGIN
