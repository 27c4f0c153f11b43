"""What the services return. HTTP sends these as JSON."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from earmark.bundles.archive import Kind
from earmark.services.schemas.fields import JobStatus

Item = TypeVar("Item")


class Result(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        defer_build=True,
        json_schema_serialization_defaults_required=True,
    )


class Notice(Result):
    code: str = Field(examples=["noisy"])
    detail: str = Field(examples=["The recording is noisy or echoing."])


class Page(Result, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None


class Recording(Result):
    id: int
    filename: str | None = Field(examples=["monday.wav"])
    created_at: datetime
    duration_seconds: float = Field(examples=[9.6])
    speech_seconds: float = Field(examples=[8.1])


class Speaker(Result):
    speaker: str = Field(examples=["speaker-1"])
    gallery: str = Field(examples=["default"])
    display_name: str | None
    metadata: dict[str, Any]
    method: str = Field(examples=["vb"])
    created_at: datetime
    recordings: list[Recording]
    speech_seconds: float = Field(description="In all recordings.", examples=[8.1])
    remaining_speech_seconds: float = Field(description="Advised, never required.", examples=[11.9])


class Enrolment(Speaker):
    warnings: list[Notice]


class Appearance(Result):
    recording: str = Field(description="Its name.", examples=["meeting"])
    recording_id: int = Field(description="In the archive.")
    start: float
    end: float
    posterior: float


class ArchivedRecording(Result):
    id: int
    name: str = Field(examples=["meeting"])
    created_at: datetime
    duration_seconds: float


class SpeakerExport(Speaker):
    appearances: list[Appearance]
    audio: dict[int, str] = Field(description="Each recording by id: FLAC, in Base64.")
    derived: dict[str, str] = Field(description="Each model's statistics: NumPy, in Base64.")


class GalleryCalibration(Result):
    scale: float
    shift: float
    margin: float


class Gallery(Result):
    name: str = Field(examples=["default"])
    created_at: datetime
    speakers: int
    false_accept_rate: float | None
    calibration: GalleryCalibration | None = Field(description="Set by calibrating it.")
    warnings: list[Notice] = []


class Candidate(Result):
    speaker: str = Field(examples=["speaker-1"])
    display_name: str | None
    posterior: float = Field(examples=[0.997])
    llr: float = Field(description="Natural-log likelihood ratio.", examples=[7.2])


class VoiceAnswer(Result):
    speech_seconds: float = Field(examples=[3.4])
    warnings: list[Notice]
    model: str


class Identification(VoiceAnswer):
    speaker: str | None = Field(description="Null for a stranger.", examples=["speaker-1"])
    display_name: str | None
    candidates: list[Candidate]
    unknown_posterior: float = Field(examples=[0.003])
    unlisted_posterior: float = Field(examples=[0.0])
    threshold: float | None = Field(description="The llr needed to be named.", examples=[2.7])


class Verification(VoiceAnswer):
    speaker: str = Field(examples=["speaker-1"])
    display_name: str | None
    accepted: bool
    posterior: float = Field(examples=[0.999])
    llr: float = Field(examples=[7.2])
    threshold: float = Field(description="The llr needed to be accepted.", examples=[2.7])


class VoiceMatch(Result):
    same: bool
    posterior: float = Field(examples=[0.999])
    llr: float = Field(examples=[7.2])
    threshold: float = Field(description="The llr needed to count as the same.", examples=[3.4])
    speech_seconds: list[float] = Field(description="In each file.", examples=[[12.1, 3.4]])
    warnings: list[Notice]
    model: str


class ClassPosterior(Result):
    label: str = Field(examples=["rain"])
    posterior: float = Field(examples=[0.96])


class Classification(Result):
    label: str | None = Field(description="Null when nothing fits.", examples=["rain"])
    classes: list[ClassPosterior]
    unknown_posterior: float = Field(examples=[0.02])
    warnings: list[Notice]
    model: str


class LiveAnswer(Result):
    type: Literal["partial", "final"]
    seconds: float = Field(description="Audio received since the start, or the last `end`.")
    identify: Identification | None = None
    classify: Classification | None = None
    reason: Notice | None = Field(default=None, description="Why `identify` is null.")


class LiveEvent(Result):
    type: Literal["event"] = "event"
    kind: Literal["speaker", "sound"]
    state: Literal["start", "end"]
    seconds: float = Field(description="When it happened, since the start or the last `end`.")
    label: str | None = Field(description="Null for a guest, or a sound of no known class.")
    display_name: str | None = Field(default=None, description="The speaker's.")
    posterior: float
    revised: bool = Field(default=False, description="A start that renames the sound just ended.")


class Example(Result):
    id: int
    label: str
    source: str | None
    filename: str | None
    duration_seconds: float
    created_at: datetime


class Suspect(Result):
    example: int
    label: str
    sounds_like: str | None = Field(description="Null for a silent example.")
    posterior: float = Field(description="Of its own label.")


class Classifier(Result):
    name: str = Field(examples=["home"])
    counts: dict[str, int] = Field(description="Examples held now, by label.")
    model: str | None = Field(None, description="Null until trained.")
    settings: dict[str, Any] = Field({}, description="Those chosen, which the next training keeps.")
    labels: list[str] = Field([], description="The trained model's, in the matrix's order.")
    accuracy: float | None = Field(None, description="Cross-validated by source, 0 to 1.")
    confusion_matrix: list[list[int]] = Field([], description="Rows are the true labels.")
    suspects: list[Suspect] = Field([], description="Examples that look mislabelled.")
    warnings: list[Notice] = []


class AddedExamples(Result):
    name: str = Field(examples=["home"])
    counts: dict[str, int] = Field(examples=[{"doorbell": 3, "background": 5}])
    examples: list[Example]
    warnings: list[Notice]


class Segment(Result):
    start: float
    end: float
    posterior: float


class SpeakerSegment(Segment):
    voice: str = Field(description="One person, in this recording.", examples=["voice-1"])
    speaker: str | None = Field(description="Null for an unknown voice.")
    display_name: str | None = None


class Voice(Result):
    voice: str = Field(examples=["voice-1"])
    speaker: str | None = Field(description="Null for an unknown voice.")
    display_name: str | None = None
    provisional: bool = Field(default=False, description="The speaker's name is a generated one.")
    posterior: float = Field(description="Of the speaker, or of its being none of them.")
    speech_seconds: float = Field(description="In all its turns.")


class SoundSegment(Segment):
    label: str | None = Field(description="Null when nothing fits.")


class Timeline(Result):
    name: str | None = Field(default=None, examples=["meeting"])
    recording_id: int | None = Field(default=None, description="In the archive, if remembered.")
    duration_seconds: float
    speakers: list[SpeakerSegment]
    voices: list[Voice]
    sounds: list[SoundSegment]
    events: list[SoundSegment] = Field(
        default=[], description="Sounds that rise from the background."
    )
    warnings: list[Notice] = []


class Model(Result):
    id: str
    kind: Kind
    name: str
    builtin: bool
    active: bool = Field(description="Whether requests are answered with it.")
    created_at: datetime
    command: str
    credits: str
    training: dict[str, Any]
    warnings: list[Notice] = Field([], description="After a switch: recordings too damaged to use.")


class Key(Result):
    name: str
    scope: str
    created_at: datetime


class Permissions(Result):
    scope: Literal["admin", "recognition"]
    galleries: list[str] = Field(examples=[["default"]])
    classifiers: list[str] = Field(examples=[["builtin"]])


class Job(Result):
    id: int
    kind: str = Field(examples=["train"])
    name: str | None = Field(description="Of its recording, classifier or model.")
    gallery: str | None = Field(description="Of a timeline or a calibration.")
    status: JobStatus
    progress: float = Field(description="0 to 1.")
    created_at: datetime
    result: Timeline | Classifier | Model | GalleryCalibration | None = Field(
        description="Lists leave it out."
    )
    error: Notice | None
