"""Training audio in memory, and the speakers that are kept back for calibration."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from earmark.audio import Floats
from earmark.audio.decode import Selection, decode
from earmark.audio.folders import audio_files, labelled_files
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


def read_files(
    paths: Sequence[Path], progress: Progress, stage: str, *, longest_s: float | None = None
) -> dict[Path, Floats]:
    """A bad file is reported and left out."""
    recordings = {}
    for done, path in enumerate(paths, 1):
        try:
            recordings[path] = decode(path, Selection(end=longest_s)).samples
        except EarmarkError as error:
            logger.warning("Skipped %s: %s", path, error)
        progress(stage, done / len(paths))
    return recordings


def read_speakers(roots: Iterable[Path], progress: Progress = no_progress) -> Corpus:
    files = labelled_files(roots)
    audio = read_files([p for paths in files.values() for p in paths], progress, "Reading speech")
    corpus = {name: [audio[p] for p in paths if p in audio] for name, paths in files.items()}
    return {name: sessions for name, sessions in corpus.items() if sessions}


def read_noises(folders: Iterable[Path], progress: Progress = no_progress) -> list[list[Floats]]:
    """One group of recordings for each folder."""
    groups = [
        read_files(audio_files([f]), progress, f"Reading {f.name}", longest_s=_LONGEST_NOISE_S)
        for f in folders
    ]
    return [[samples for samples in group.values() if np.any(samples)] for group in groups]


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
