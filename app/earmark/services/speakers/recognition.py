"""Who is speaking: identification and verification."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from earmark.audio.decode import Audio, Source, decode
from earmark.services.schemas.fields import AudioFields, IdentifyFields, VerifyFields, check
from earmark.services.schemas.notices import loss_notices
from earmark.services.schemas.results import Candidate, Identification, Notice, Verification
from earmark.services.settings import Settings
from earmark.services.speakers.comparison import Comparison, score_gallery
from earmark.services.speakers.feedback import (
    SEVERAL_SPEAKERS,
    channels_hold_different_people,
    quality_notices,
    require_one_speaker,
    tie_notices,
)
from earmark.services.speakers.rosters import ModelChangedError, Rosters
from earmark.speakers.model import MIN_PROBE_S, SpeakerModel, Utterance

IDENTIFY_RATE, VERIFY_RATE = 0.03, 0.01
_CLOSED_SET_BEST = 100


class Recognition:
    def __init__(self, settings: Settings, rosters: Rosters) -> None:
        self._settings, self._rosters = settings, rosters

    @property
    def model(self) -> SpeakerModel:
        return self._rosters.model()[1]

    def identify(self, audio: Source, **options: Any) -> Identification:
        """Which enrolled speaker this is, if any.

        Options: `gallery`, `top_k`, `among`, `closed_set`, `false_accept_rate`, and those that
        select audio.
        """
        fields = check(IdentifyFields, options)
        return self.identify_decoded(self._decode(audio, fields), fields)

    def identify_decoded(self, audio: Audio, fields: IdentifyFields) -> Identification:
        # A closed set names even a poor match, which the embedding may rank much lower.
        n_best = max(fields.top_k, _CLOSED_SET_BEST) if fields.closed_set else fields.top_k
        model_id, utterance, comparison = self.score_audio(
            audio, fields.gallery, fields.among, n_best
        )
        posteriors, unknown = comparison.posteriors(closed_set=fields.closed_set)
        listed = comparison.ranking[: fields.top_k]
        candidates = [
            Candidate(
                speaker=comparison.members[row].name,
                display_name=comparison.members[row].display_name,
                posterior=posteriors[row],
                llr=comparison.llrs[row],
            )
            for row in listed
        ]
        threshold = None
        if candidates and not fields.closed_set:
            threshold = comparison.threshold(fields.false_accept_rate, IDENTIFY_RATE)
        named = candidates and (threshold is None or candidates[0].llr >= threshold)
        warnings = loss_notices(audio.warnings) + quality_notices(audio.samples, utterance)
        if channels_hold_different_people(audio, utterance.model):
            warnings.append(SEVERAL_SPEAKERS)
        warnings += tie_notices(comparison, posteriors)
        if not candidates:
            warnings.append(
                Notice(code="empty_gallery", detail="Nobody is enrolled in this gallery.")
            )
        return Identification(
            speaker=candidates[0].speaker if named else None,
            display_name=candidates[0].display_name if named else None,
            candidates=candidates,
            unknown_posterior=unknown,
            unlisted_posterior=np.delete(posteriors, listed).sum(),
            threshold=threshold,
            speech_seconds=utterance.seconds,
            warnings=warnings + comparison.warnings,
            model=model_id,
        )

    def verify(self, speaker: str, audio: Source, **options: Any) -> Verification:
        """Whether this is that speaker.

        Options: `gallery`, `false_accept_rate`, and those that select audio.
        """
        fields = check(VerifyFields, {"speaker": speaker, **options})
        clip = self._decode(audio, fields)
        model_id, utterance, comparison = self.score_audio(clip, fields.gallery, [fields.speaker])
        require_one_speaker(clip, utterance.model)
        llr, threshold = (
            comparison.llrs[0],
            comparison.threshold(fields.false_accept_rate, VERIFY_RATE),
        )
        return Verification(
            speaker=fields.speaker,
            display_name=comparison.members[0].display_name,
            accepted=bool(llr >= threshold),
            posterior=comparison.posteriors()[0][0],
            llr=llr,
            threshold=threshold,
            speech_seconds=utterance.seconds,
            warnings=loss_notices(clip.warnings)
            + quality_notices(clip.samples, utterance)
            + comparison.warnings,
            model=model_id,
        )

    def speaker_ids(self, gallery: str, names: Sequence[str]) -> list[int]:
        return [member.speaker_id for member in self._rosters.members(gallery, names)]

    def score_audio(
        self, audio: Audio, gallery: str, among: Sequence[str], n_best: int = 1
    ) -> tuple[str, Utterance, Comparison]:
        while True:
            model_id, model = self._rosters.model()
            utterance = model.extract(audio.samples, MIN_PROBE_S)
            try:
                found = score_gallery(
                    self._rosters, utterance, model_id, gallery, among=among, n_best=n_best
                )
            except ModelChangedError:
                continue
            return model_id, utterance, found

    def compare(
        self, utterance: Utterance, gallery: str, among: Sequence[str]
    ) -> Comparison | None:
        """None if the store has switched models since the utterance was heard."""
        model_id, model = self._rosters.model()
        if model is utterance.model:
            with suppress(ModelChangedError):
                return score_gallery(self._rosters, utterance, model_id, gallery, among=among)
        return None

    def _decode(self, audio: Source, fields: AudioFields) -> Audio:
        return decode(audio, fields.selection, max_duration_s=self._settings.max_duration_s)
