"""Names for a recording's voices. Each is identified as one upload would be, and none share one."""

from contextlib import suppress

from earmark.audio.decode import Audio
from earmark.errors import NotFoundError, UnusableAudioError
from earmark.services.jobs.queue import Json
from earmark.services.schemas.fields import TimelineFields
from earmark.services.speakers.comparison import Comparison
from earmark.services.speakers.recognition import IDENTIFY_RATE, Recognition
from earmark.services.timelines.analysis import Analysis
from earmark.speakers.model import Utterance
from earmark.timeline.linking import Posteriors, nobody_enrolled

_JUDGED_BY_S = 60


def posteriors_of(
    recognition: Recognition, fields: TimelineFields, utterance: Utterance
) -> Posteriors:
    """As the gallery now stands. It only helps to tell voices apart, so it may be missing."""
    found = None
    with suppress(NotFoundError):
        found = recognition.compare(utterance, fields.gallery, fields.among)
    if not found:
        return nobody_enrolled(utterance)
    posteriors = found.posteriors()[0]
    listed: Posteriors = {found.members[r].speaker_id: float(posteriors[r]) for r in found.ranking}
    return listed | {None: 1 - sum(listed.values())}


def name_voices(
    analysis: Analysis, recognition: Recognition | None, fields: TimelineFields
) -> list[Json]:
    """Each `voice`, with its `speaker` as an id, and `posterior`. No `recognition`: no gallery."""
    voices = [
        # Too little speech to judge leaves the prior as it is.
        {"voice": voice, "speaker": None, "posterior": 0.5 if recognition else 1}
        for voice in analysis.voices
    ]
    waiting: dict[int, Comparison] = {}
    for number in range(len(voices)):
        if recognition:
            with suppress(UnusableAudioError):
                audio = Audio(analysis.diarisation.speech_of(number, _JUDGED_BY_S))
                waiting[number] = recognition.score_audio(audio, fields.gallery, fields.among)[2]

    def margin(number: int) -> float:
        found = waiting[number]
        if not found.ranking:
            return -1
        threshold = found.threshold(fields.false_accept_rate, IDENTIFY_RATE)
        return float(found.llrs[found.ranking[0]] - threshold)

    # The surest goes first, and leaves the others one person fewer that they could be.
    while waiting and margin(number := max(waiting, key=margin)) >= 0:
        found = waiting.pop(number)
        speaker_id = found.members[found.ranking[0]].speaker_id
        posterior = float(found.posteriors()[0][found.ranking[0]])
        voices[number] |= {"speaker": speaker_id, "posterior": posterior}
        waiting = {other: each.without({speaker_id}) for other, each in waiting.items()}
    for number, found in waiting.items():
        voices[number]["posterior"] = found.posteriors()[1]
    return voices
