"""Whether two recordings are of one person. Nothing is stored."""

from typing import Any

from scipy.special import expit

from earmark.audio.decode import Audio, Source
from earmark.services.schemas.fields import CompareFields, check
from earmark.services.schemas.notices import loss_notices
from earmark.services.schemas.results import Notice, VoiceMatch
from earmark.services.settings import Settings
from earmark.services.speakers.feedback import quality_notices, require_one_speaker
from earmark.services.speakers.recognition import VERIFY_RATE
from earmark.services.speakers.rosters import Rosters
from earmark.services.uploads import decode_each
from earmark.speakers.model import MIN_PROBE_S, SpeakerModel, Utterance


class Matching:
    def __init__(self, settings: Settings, rosters: Rosters) -> None:
        self._settings, self._registry = settings, rosters.registry

    def compare(self, first: Source, second: Source, **options: Any) -> VoiceMatch:
        """Whether one person speaks in both.

        Options: `false_accept_rate`, and those that select audio, which apply to both.
        """
        fields, registry = check(CompareFields, options), self._registry
        model_id, model = registry.load_current(
            lambda: registry.active_id("speakers"), SpeakerModel
        )

        def extract(_: Source, audio: Audio) -> tuple[Utterance, list[Notice]]:
            utterance = model.extract(audio.samples, MIN_PROBE_S)
            require_one_speaker(audio, model)
            notices = loss_notices(audio.warnings) + quality_notices(audio.samples, utterance)
            return utterance, notices

        heard = decode_each([first, second], fields.selection, self._settings, extract)
        # The longer one stands as the enrolment, whichever came first.
        probe, enrolled = sorted((u for u, _ in heard), key=lambda u: (u.seconds, u.range_db))
        llr, correction = model.against_one([enrolled.stored()], probe)
        threshold = correction.threshold(fields.false_accept_rate or VERIFY_RATE, 1)
        return VoiceMatch(
            same=llr >= threshold,
            posterior=expit(correction.corrected(llr)),
            llr=llr,
            threshold=threshold,
            speech_seconds=[utterance.seconds for utterance, _ in heard],
            warnings=[
                Notice(code=notice.code, detail=f"File {number}: {notice.detail}")
                for number, (_, notices) in enumerate(heard, 1)
                for notice in notices
            ],
            model=model_id,
        )
