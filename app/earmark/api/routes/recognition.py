from fastapi import APIRouter, Request

from earmark.api.compute import compute, compute_and_store
from earmark.api.description import audio_request
from earmark.api.inputs import DirectRoute, read_audio, service
from earmark.errors import InvalidInputError
from earmark.services.schemas.fields import (
    ClassifyFields,
    CompareFields,
    EnrollFields,
    IdentifyFields,
    VerifyFields,
)
from earmark.services.schemas.results import (
    Classification,
    Enrolment,
    Identification,
    Verification,
    VoiceMatch,
)

router = APIRouter(tags=["Recognition"], route_class=DirectRoute)


@router.post("/identify", openapi_extra=audio_request(IdentifyFields))
async def identify(request: Request) -> Identification:
    """Say which enrolled speaker this is. `speaker` is null for a stranger."""
    async with read_audio(request, IdentifyFields) as (files, options):
        return await compute(request, service(request).identify, files[0], **options)


@router.post("/classify-clip", openapi_extra=audio_request(ClassifyFields))
async def classify_clip(request: Request) -> Classification:
    """Say what a clip sounds like. `label` is null when no class fits."""
    async with read_audio(request, ClassifyFields) as (files, options):
        return await compute(request, service(request).classify, files[0], **options)


@router.post("/verify", openapi_extra=audio_request(VerifyFields))
async def verify(request: Request) -> Verification:
    """Say whether this is the named speaker."""
    async with read_audio(request, VerifyFields) as (files, options):
        return await compute(request, service(request).verify, audio=files[0], **options)


@router.post("/compare", openapi_extra=audio_request(CompareFields, several=True))
async def compare(request: Request) -> VoiceMatch:
    """Say whether one person speaks in both of two files. Nothing is stored."""
    async with read_audio(request, CompareFields, several=True) as (files, options):
        if len(files) != 2:
            code = "missing_file" if len(files) < 2 else "too_many_files"
            raise InvalidInputError(code, "Send two recordings, each in a field `file`.")
        return await compute(request, service(request).compare, *files, **options)


@router.post("/enroll", openapi_extra=audio_request(EnrollFields, several=True))
async def enroll(request: Request) -> Enrolment:
    """Add recordings of a speaker, all or none. The audio is kept."""
    async with read_audio(request, EnrollFields, several=True) as (files, options):
        return await compute_and_store(request, service(request).enroll, audio=files, **options)
