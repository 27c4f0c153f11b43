"""One pass over a recording, for its voices, sounds and events. Nobody is named yet."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from earmark.audio.decode import decode_blocks, no_audio
from earmark.audio.losses import Losses
from earmark.errors import TooLargeError
from earmark.features.spectrum import FRAMES_PER_SECOND, HOP_SAMPLES
from earmark.parallel import in_parallel
from earmark.progress import Progress
from earmark.services.jobs.queue import Json
from earmark.services.schemas.fields import TimelineFields
from earmark.services.schemas.notices import loss_notices
from earmark.services.store import Store, os_errors_as_ours
from earmark.sounds.model import SoundModel
from earmark.speakers.model import SpeakerModel
from earmark.timeline.diarisation import Diarisation
from earmark.timeline.events import EventDetector, SoundEvent
from earmark.timeline.interludes import find_interludes, with_interludes
from earmark.timeline.linking import Recogniser
from earmark.timeline.parts import Part, parts_of
from earmark.timeline.sounds import sound_spans
from earmark.timeline.windows import Heard, hear

STAGE = "Building the timeline"

_Span = tuple[float, float, str | None, float]
_LISTENING_SHARE = 0.9


@dataclass(frozen=True)
class Analysis:
    result: Json
    """A stored timeline, but for its `voices`."""
    diarisation: Diarisation
    """To be closed once the voices are named."""

    @property
    def voices(self) -> list[str]:
        return list(dict.fromkeys(turn["voice"] for turn in self.result["speakers"]))


def analyse(
    file: BinaryIO,
    fields: TimelineFields,
    models: tuple[SpeakerModel, SoundModel],
    recognise: Recogniser,
    store: Store,
    progress: Progress,
    n_threads: int,
) -> Analysis:
    size = max(1, file.seek(0, os.SEEK_END))
    file.seek(0)
    speaker_model, sound_model = models
    losses, detector = Losses(), EventDetector(sound_model)
    events: list[SoundEvent] = []
    interludes: list[SoundEvent] = []
    sounds: list[Json] = []

    def parts() -> Iterator[Part]:
        for part in parts_of(decode_blocks(file, fields.selection, losses)):
            if part.start_s > 3600 * (hours := store.settings.max_timeline_hours):
                detail = f"The audio is longer than {hours:g} hours. Split it."
                raise TooLargeError("too_long", detail)
            yield part
            events.extend(detector.feed(part.mixed))  # In order, since it follows the background.
        events.extend(detector.finish())

    def work(part: Part) -> tuple[float, Heard, Sequence[_Span], list[SoundEvent]]:
        heard = hear(part, speaker_model)
        talking = _talking(part, heard)
        spans = sound_spans(part.mixed, talking, sound_model, fields.min_segment_seconds)
        return part.start_s, heard, spans, find_interludes(part, talking, sound_model)

    diarisation = Diarisation(speaker_model, store.spool)
    try:
        found = in_parallel(work, parts(), n_threads) if n_threads > 1 else map(work, parts())
        for start_s, heard, spans, in_pauses in found:
            with os_errors_as_ours():
                diarisation.add(heard)
            _extend(sounds, spans, fields.start + start_s)
            interludes += in_pauses
            progress(STAGE, _LISTENING_SHARE * min(1, file.tell() / size))
        if not sounds:
            raise no_audio(fields.selection)
        with os_errors_as_ours():
            turns = diarisation.find_voices(
                fields.min_segment_seconds,
                fields.num_speakers or fields.min_speakers,
                fields.num_speakers or fields.max_speakers,
                lambda: progress(STAGE, _LISTENING_SHARE),
                recognise,
            )
    except BaseException:
        diarisation.close()
        raise

    def span(start_s: float, end_s: float) -> Json:
        return {"start": round(fields.start + start_s, 3), "end": round(fields.start + end_s, 3)}

    result = {
        "duration_seconds": round(sounds[-1]["end"] - fields.start, 3),
        "speakers": [{**span(t.start_s, t.end_s), "voice": f"voice-{t.voice + 1}"} for t in turns],
        "sounds": sounds,
        "events": [
            {**span(e.start_s, e.end_s or 0), "label": e.label, "posterior": e.posterior}
            for e in with_interludes(events, interludes, sound_model)
        ],
        "warnings": [notice.model_dump() for notice in loss_notices(losses.warnings)],
    }
    return Analysis(result, diarisation)


def _talking(part: Part, heard: Heard) -> np.ndarray:
    """For each frame of the part, whether anyone talks."""
    talking = np.zeros(len(part.mixed) // HOP_SAMPLES, bool)
    for times_s in heard.windows[["start_s", "end_s"]].tolist():
        first, last = (round((at_s - part.start_s) * FRAMES_PER_SECOND) for at_s in times_s)
        talking[first:last] = True
    return talking


def _extend(segments: list[Json], spans: Iterable[_Span], offset_s: float) -> None:
    for start_s, end_s, label, posterior in spans:
        start, end = round(offset_s + start_s, 3), round(offset_s + end_s, 3)
        if segments and (last := segments[-1])["label"] == label and last["end"] == start:
            last["posterior"] += (
                (posterior - last["posterior"]) * (end - start) / (end - last["start"])
            )
            last["end"] = end
        else:
            segments.append({"start": start, "end": end, "label": label, "posterior": posterior})
