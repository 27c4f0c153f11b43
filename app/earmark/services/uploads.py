"""Several files in one request, within one budget of audio."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import TypeVar

from earmark.audio.decode import Audio, Selection, Source, decode
from earmark.errors import EarmarkError, InvalidInputError, TooLargeError
from earmark.services.settings import Settings

T = TypeVar("T")


def file_name(source: Source) -> str | None:
    """For messages and lists only."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(name, str | os.PathLike):
        return None
    characters = PurePath(name).name[:200]
    return "".join(c for c in characters if unicodedata.category(c)[0] != "C") or None


def decode_each(
    audio: Source | Sequence[Source],
    selection: Selection,
    settings: Settings,
    prepare: Callable[[Source, Audio], T],
) -> list[T]:
    """One file is in memory at a time. An error says which of several was at fault."""
    single = isinstance(audio, bytes | bytearray | memoryview | str) or not isinstance(
        audio, Sequence
    )
    sources: Sequence[Source] = [audio] if single else audio  # type: ignore[assignment,list-item]
    if not sources:
        raise InvalidInputError("missing_file", "Send at least one recording.")
    prepared, total_s = [], 0.0
    for number, source in enumerate(sources, 1):
        try:
            clip = decode(source, selection, max_duration_s=settings.max_duration_s)
            if (total_s := total_s + clip.duration_s) > settings.max_duration_s:
                limit = f"{settings.max_duration_s:g} s"
                raise TooLargeError("too_long", f"Together the files pass {limit}. Send fewer.")
            prepared.append(prepare(source, clip))
        except EarmarkError as error:
            if len(sources) > 1:
                error.detail = f"File {number} ({file_name(source) or 'unnamed'}): {error.detail}"
            raise
    return prepared
