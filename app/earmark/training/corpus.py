"""Training audio in memory, and the speakers that are kept back for calibration."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from earmark.audio import Floats
from earmark.audio.decode import Selection, decode
from earmark.audio.folders import audio_files
from earmark.audio.sheets import Clip
from earmark.errors import EarmarkError

Progress = Callable[[str, float], None]
"""Told the current stage, and the share of it that is done."""

Corpus = dict[str, list[Floats]]
"""Each speaker's sessions."""

_HELD_OUT_SHARE = {"several sessions": 0.4, "one session": 0.06}
_LONGEST_NOISE_S = 120

logger = logging.getLogger(__name__)


def no_progress(stage: str, share: float) -> None:
    pass


def read_clips(
    clips: Sequence[Clip], progress: Progress, stage: str
) -> Iterator[tuple[Clip, Floats]]:
    """A bad file is reported and left out."""
    for done, clip in enumerate(clips, 1):
        try:
            yield clip, decode(clip.path, Selection(start=clip.start, end=clip.end)).samples
        except EarmarkError as error:
            logger.warning("Skipped %s: %s", clip.path, error)
        progress(stage, done / len(clips))


def read_speakers(clips: Sequence[Clip], progress: Progress = no_progress) -> Corpus:
    """Clips of one source are joined into one session."""
    parts: dict[str, dict[str, list[Floats]]] = {}
    for clip, samples in read_clips(clips, progress, "Reading speech"):
        parts.setdefault(clip.label, {}).setdefault(clip.source, []).append(samples)
    return {name: [np.concatenate(s) for s in parts.pop(name).values()] for name in list(parts)}


def read_noises(folders: Iterable[Path], progress: Progress = no_progress) -> list[list[Floats]]:
    """One group of recordings for each folder."""
    groups = []
    for folder in folders:
        clips = [Clip(path, "", "", end=_LONGEST_NOISE_S) for path in audio_files([folder])]
        groups.append(
            [s for _, s in read_clips(clips, progress, f"Reading {folder.name}") if s.any()]
        )
    return groups


def split_held_out(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """(training, held out). Decided by name, so that every training command agrees."""
    held_out: set[str] = set()
    for kind, share in _HELD_OUT_SHARE.items():
        names = [n for n, s in corpus.items() if (len(s) == 1) == (kind == "one session")]
        names.sort(key=lambda name: hashlib.sha256(name.encode()).digest())
        held_out.update(names[: round(share * len(names))])
    return (
        {name: sessions for name, sessions in corpus.items() if name not in held_out},
        {name: sessions for name, sessions in corpus.items() if name in held_out},
    )
