"""Diarisation error against reference turns, as pyannote.metrics counts it."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from earmark.audio import Floats
from earmark.audio.decode import decode_blocks
from earmark.audio.sheets import read_sheet
from earmark.capacity import usable_cores
from earmark.errors import EarmarkError, InvalidInputError
from earmark.evaluation.report import Report
from earmark.parallel import in_parallel
from earmark.progress import Progress, no_progress
from earmark.speakers.model import SpeakerModel
from earmark.timeline.diarisation import Diarisation
from earmark.timeline.parts import parts_of
from earmark.timeline.windows import hear

Turns = Sequence[tuple[float, float, Hashable]]
"""Each one's start, end and speaker."""

_HEADINGS = {
    "der": "DER %",
    "missed": "missed %",
    "false_alarm": "false alarm %",
    "confusion": "confusion %",
    "jer": "JER %",
    "voices_error": "voices too many or few",
    "voices_right": "number right %",
}


@dataclass(frozen=True)
class Errors:
    """Of one recording, or the sum of several."""

    speech_s: float = 0
    """Overlapped speech counts once for each speaker."""
    missed_s: float = 0
    false_alarm_s: float = 0
    confused_s: float = 0
    jaccard_errors: float = 0
    n_speakers: int = 0
    """Those with speech that is scored."""
    n_miscounted: int = 0
    n_counts_right: int = 0
    n_recordings: int = 0

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> dict[str, float]:
        parts = {
            "missed": self.missed_s,
            "false_alarm": self.false_alarm_s,
            "confusion": self.confused_s,
        }
        parts = {"der": sum(parts.values()), **parts}
        return {
            **{k: 100 * (s / self.speech_s if self.speech_s else s > 0) for k, s in parts.items()},
            "jer": 100 * self.jaccard_errors / max(1, self.n_speakers),
            "voices_error": self.n_miscounted / self.n_recordings,
            "voices_right": 100 * self.n_counts_right / self.n_recordings,
        }


def errors_of(reference: Turns, found: Turns, collar_s: float = 0.25) -> Errors:
    """`collar_s` on each side of every start and end in the reference is not scored."""
    collars = [(t - collar_s, t + collar_s, None) for turn in reference for t in turn[:2]]
    edges = np.unique([t for turn in (*reference, *found, *collars) for t in turn[:2]])
    lengths = np.diff(edges) * (_talking(collars, edges).sum(axis=0) == 0)
    lengths[lengths < 1e-6] = 0
    true, said = _talking(reference, edges), _talking(found, edges)
    rows, columns = linear_sum_assignment(true * lengths @ said.T, maximize=True)
    n_true, n_said = true.sum(axis=0), said.sum(axis=0)
    n_right = np.minimum(true[rows], said[columns]).sum(axis=0)
    both = np.logical_and(true[rows], said[columns]) @ lengths
    either = np.logical_or(true[rows], said[columns]) @ lengths
    n_speakers = int(np.count_nonzero(true @ lengths))
    return Errors(
        float(n_true @ lengths),
        float(np.maximum(0, n_true - n_said) @ lengths),
        float(np.maximum(0, n_said - n_true) @ lengths),
        float((np.minimum(n_true, n_said) - n_right) @ lengths),
        n_speakers - float(np.sum(both[both > 0] / either[both > 0])),
        n_speakers,
        abs(len(true) - len(said)),
        int(len(true) == len(said)),
        1,
    )


def _talking(turns: Turns, edges: Floats) -> np.ndarray:
    """How many turns each speaker has between each two edges."""
    rows = {speaker: row for row, speaker in enumerate(dict.fromkeys(t[2] for t in turns))}
    counts = np.zeros((len(rows), max(0, len(edges) - 1)), np.int16)
    for start_s, end_s, speaker in turns:
        counts[rows[speaker], slice(*np.searchsorted(edges, [start_s, end_s]))] += 1
    return counts


def read_references(paths: Iterable[Path]) -> dict[Path, Turns]:
    """By recording, from RTTM files and folders of them."""
    references: dict[Path, list[tuple[float, float, Hashable]]] = {}
    for path in paths:
        below = (f for f in path.rglob("[!.]*") if f.suffix.lower() == ".rttm")
        for file in sorted(below) if path.is_dir() else [path]:
            for clip in read_sheet(file):
                if clip.end is None:
                    raise InvalidInputError("bad_sheet", f"{file}: A turn has no end.")
                references.setdefault(clip.path, []).append((clip.start, clip.end, clip.label))
    if not references:
        raise InvalidInputError("no_recordings", "Put an .rttm file beside each recording.")
    return dict(references)


def diarise(blocks: Iterable[Floats], model: SpeakerModel) -> Turns:
    """As a timeline does by default."""
    with closing(Diarisation(model)) as diarisation:
        for part in parts_of(blocks):
            diarisation.add(hear(part, model))
        return diarisation.find_voices()


def diarisation_report(
    references: dict[Path, Turns],
    model: SpeakerModel,
    collar_s: float,
    progress: Progress = no_progress,
) -> Report:
    def score(path: Path) -> Errors:
        try:
            return errors_of(references[path], diarise(decode_blocks(path), model), collar_s)
        except EarmarkError as error:
            error.detail = f"{path}: {error.detail.removeprefix(f'{path}: ')}"
            raise

    errors = {}
    for path, each in zip(references, in_parallel(score, references, usable_cores()), strict=True):
        errors[str(path)] = each
        progress("Finding voices", len(errors) / len(references))
    figures = {name: each.figures() for name, each in errors.items()}
    total = sum(errors.values(), Errors()).figures()
    data = {"collar_seconds": collar_s, **total, "recordings": figures}
    report = Report("Diarisation", data)
    report.add_text(f"Overlaps are scored. {collar_s:g} s on each side of a change is not.")
    rows = [
        [name, *(f"{each[key]:.1f}" for key in _HEADINGS)]
        for name, each in [*figures.items(), ("all", total)]
    ]
    report.add_table("Errors", ["recording", *_HEADINGS.values()], rows)
    return report
