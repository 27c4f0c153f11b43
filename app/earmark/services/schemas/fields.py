"""What callers may pass, checked the same way for HTTP, the command line and Python."""

import json
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from earmark.audio.decode import ENCODINGS, Selection
from earmark.errors import InvalidInputError

DEFAULT_GALLERY = "default"
BUILTIN_CLASSIFIER = "builtin"
MAX_ID = 2**31 - 1

_MAX_NAME_LENGTH = 200
_MAX_METADATA_BYTES = 16_384
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF"}


def _printable(text: str) -> str:
    text = unicodedata.normalize("NFC", text).strip()
    if len(text) > _MAX_NAME_LENGTH:
        raise ValueError(f"must have at most {_MAX_NAME_LENGTH} characters")
    if any(map(_is_control, text)):
        raise ValueError("must not hold control characters")
    return text


def _is_control(character: str) -> bool:
    control = unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
    return control or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES


def _addressable(text: str) -> str:
    if text in ("", ".", ".."):  # Clients rewrite the last two in a URL.
        raise ValueError("must not be empty, '.' or '..'")
    return text


def _small(metadata: dict[str, Any]) -> dict[str, Any]:
    content = json.dumps(metadata, ensure_ascii=False, allow_nan=False).encode()
    if len(content) > _MAX_METADATA_BYTES:
        raise ValueError(f"must be at most {_MAX_METADATA_BYTES} bytes of JSON")
    return metadata


_ANY_CASE = BeforeValidator(
    lambda value: value.strip().lower() if isinstance(value, str) else value
)

Text = Annotated[str, AfterValidator(_printable)]
Name = Annotated[Text, AfterValidator(_addressable)]
Rate = Annotated[float, Field(ge=1e-9, le=0.5)]
Method = Annotated[Literal["vb", "map"], _ANY_CASE]
Scope = Literal["admin", "recognition"]
Count = Annotated[int, Field(ge=1, le=100)]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class AudioFields(Fields):
    track: int | None = Field(
        None, ge=0, description="Use one sound track, counted from 0. Default: all."
    )
    channel: int | None = Field(None, ge=0, description="Use one channel, counted from 0.")
    start: float = Field(0, ge=0, description="Seconds from the start of the media.")
    end: float | None = Field(None, gt=0, description="Seconds from the start of the media.")
    sample_rate: int | None = Field(None, description="Of headerless PCM, in Hz.")
    encoding: str | None = Field(None, description=f"Of headerless audio: {', '.join(ENCODINGS)}.")
    channels: int = Field(1, description="Of headerless PCM, interleaved.")

    @property
    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in AudioFields.model_fields})


class GalleryFields(Fields):
    gallery: Name = DEFAULT_GALLERY


class EnrollFields(AudioFields, GalleryFields):
    speaker: Name = Field(description="An id that you choose.", examples=["speaker-1"])
    method: Method | None = Field(None, description="Default: the speaker's own, or the model's.")
    if_exists: Annotated[Literal["add", "replace", "fail"], _ANY_CASE] = "add"


class CandidateFields(AudioFields, GalleryFields):
    among: list[Name] = Field([], description="Consider only these speakers.")
    false_accept_rate: Rate | None = Field(
        None, description="The chance that a stranger gets a name. Default: the gallery's, or 0.03."
    )


class IdentifyFields(CandidateFields):
    top_k: int = Field(5, ge=1, le=1000, description="How many candidates to list.")
    closed_set: bool = Field(False, description="Assume that the voice is an enrolled one.")


class VerifyFields(AudioFields, GalleryFields):
    speaker: Name = Field(examples=["speaker-1"])
    false_accept_rate: Rate | None = Field(
        None, description="The chance that a stranger passes. Default: the gallery's, or 0.01."
    )


class CompareFields(AudioFields):
    false_accept_rate: Rate | None = Field(
        None, description="The chance that two people pass as one. Default: 0.01."
    )


class CalibrationFields(AudioFields):
    speaker: list[Name] = Field(
        description="One for each file, in order. A name that is not enrolled is a stranger."
    )


class ClassifyFields(AudioFields):
    classifier: Name = BUILTIN_CLASSIFIER


class ExampleFields(AudioFields):
    label: Name = Field(examples=["doorbell"])
    source: Name | None = Field(None, description="Cuts of one recording should share it.")


class TimelineFields(CandidateFields, ClassifyFields):
    name: Text | None = Field(None, description="Of the recording. Default: the file's stem.")
    false_accept_rate: Rate | None = Field(
        None,
        description="The chance that an unknown voice is named. Default: the gallery's, or 0.03.",
    )
    min_segment_seconds: float = Field(1, ge=0, le=600, description="Shorter ones are merged.")
    num_speakers: Count | None = Field(None, description="How many people speak, if known.")
    min_speakers: Count | None = None
    max_speakers: Count | None = None
    remember: bool = Field(False, description="Enrol unknown voices, and keep appearances.")

    @field_validator("min_speakers", "max_speakers")
    @classmethod
    def _in_order(cls, value: int | None, info: ValidationInfo) -> int | None:
        for name in ("num_speakers", "min_speakers"):
            other = info.data.get(name)
            is_least = info.field_name == "min_speakers"
            if value and other and (value > other if is_least else value < other):
                raise ValueError(f"must not be {'over' if is_least else 'under'} `{name}`")
        return value


class StreamFields(IdentifyFields, ClassifyFields):
    sample_rate: int = 16_000
    encoding: str = "s16le"
    events: bool = False


class SpeakerChanges(Fields):
    display_name: Text | None = None
    metadata: Annotated[dict[str, Any], AfterValidator(_small)] = {}


class RenameFields(GalleryFields):
    to: Name = Field(description="The new id.", examples=["speaker-2"])
    to_gallery: Name | None = Field(None, description="Default: the same.")
    if_exists: Annotated[Literal["fail", "merge"], _ANY_CASE] = "fail"


class GalleryChanges(Fields):
    false_accept_rate: Rate | None = Field(None, description="Null restores the defaults.")


class PageFields(Fields):
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,9}$", description="A `next_cursor`.")
    limit: int = Field(100, ge=1, le=1000)


class JobFilter(PageFields):
    status: JobStatus | None = None
    kind: Name | None = Field(None, examples=["timeline"])


class _Named(Fields):
    name: Name


F = TypeVar("F", bound=BaseModel)


def check(kind: type[F], values: Mapping[str, Any]) -> F:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise invalid_fields(error.errors(), kind.model_fields) from None


def check_name(name: str) -> str:
    return check(_Named, {"name": name}).name


def as_name(path: str | None) -> str | None:
    """A file's name is never a reason to refuse it."""
    text = unicodedata.normalize("NFC", "".join(c for c in path or "" if not _is_control(c)))
    return text[-_MAX_NAME_LENGTH:].strip() or None


def invalid_fields(
    errors: Iterable[Mapping[str, Any]], known: Iterable[str] = ()
) -> InvalidInputError:
    faults = []
    for error in errors:
        name = ascii(str(error["loc"][-1]))[1:-1][:80] if error["loc"] else "request"
        if error["type"] == "extra_forbidden":
            choices = f" (use {', '.join(sorted(known))})" if known else ""
            faults.append(f"`{name}` is not a known field{choices}")
        else:
            faults.append(f"`{name}`: {error['msg'].removeprefix('Value error, ')}")
    return InvalidInputError("invalid_field", "; ".join(faults[:5]) + ".")
