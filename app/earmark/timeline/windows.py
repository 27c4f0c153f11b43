"""Talk, cut at its pauses into windows that are short enough to hold one voice each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from earmark.audio import Floats
from earmark.extractors.speech import Speech
from earmark.extractors.speech_activity import Activity, bridged, hysteresis, speech_energy, widened
from earmark.extractors.speech_network import builtin_detector
from earmark.features.cepstra import cepstra
from earmark.features.spectrum import FRAMES_PER_SECOND, HOP_SAMPLES
from earmark.speakers.model import SpeakerModel
from earmark.timeline.channels import MIXED, Strand, strands_of
from earmark.timeline.parts import Part
from earmark.timeline.resegmentation import TIMBRE
from earmark.timeline.space import embed

WINDOW = np.dtype(
    [
        ("start_s", "f8"),
        ("end_s", "f8"),
        ("channel", "i1"),
        ("speech_s", "f4"),
        ("overlap", "f4"),  # The mean chance that several people talk.
        ("level_db", "f4"),
        ("noise_db", "f4"),
    ]
)

_SHORTEST_FRAMES, _LONGEST_FRAMES = 70, 200  # Of the pieces of longer talk.
_FEWEST_FRAMES, _FEWEST_EMBEDDED_FRAMES = 15, 50
_PAUSE_FRAMES, _NOISE_SHARE = 15, 0.05
_FAINT_BY_DB, _CLEAR_BY_DB = 20, 25
_OVERLAP_ONSET, _OVERLAP_OFFSET, _USUAL_OVERLAP_ODDS = 100, 15, (0.02, 0.3)
_OVERLAP_PAUSE_FRAMES = 100


class Overlap(NamedTuple):
    start_s: float
    end_s: float


class Heard(NamedTuple):
    """What one part of a recording holds, a channel at a time."""

    windows: np.ndarray
    """Of the type `WINDOW`."""
    embeddings: list[Floats]
    audio: list[Floats]
    timbres: list[Floats]
    overlaps: list[Overlap]


def hear(part: Part, model: SpeakerModel) -> Heard:
    rows, embeddings, audio, timbres, overlaps = [], [], [], [], []

    def seconds(frame: int) -> float:
        return part.start_s + frame / FRAMES_PER_SECOND

    for strand in strands_of(part):
        # The detector also hears talk far in the background, which the levels leave out.
        activity = builtin_detector().level.detect(strand.power, strand.talking)
        talking = strand.talking & widened(activity.speech, _PAUSE_FRAMES)
        levels = 10 * np.log10(speech_energy(strand.power))
        noise_db, timbre = np.quantile(levels, _NOISE_SHARE), cepstra(strand.power, TIMBRE)
        for first, last in (cut for run in _runs(talking) for cut in _cuts(levels, *run)):
            if (n_spoken := activity.speech[first:last].sum()) < _FEWEST_FRAMES:
                continue
            embeddings.append(embed(_speech(strand, activity, first, last), model))
            audio.append(strand.samples[first * HOP_SAMPLES : last * HOP_SAMPLES])
            timbres.append(timbre[first:last])
            span = seconds(first), seconds(last), strand.channel
            overlap = strand.overlap[first:last].mean()
            level_db = np.sort(levels[first:last])[(last - first) * 4 // 5]
            rows.append((*span, n_spoken / FRAMES_PER_SECOND, overlap, level_db, noise_db))
        if strand.channel == MIXED:  # On someone's own channel, it is the others leaking in.
            overlaps += [Overlap(*map(seconds, run)) for run in _overlaps(strand.overlap, talking)]
    return Heard(np.array(rows, WINDOW), embeddings, audio, timbres, overlaps)


def _overlaps(chances: Floats, talking: np.ndarray) -> list[list[int]]:
    """Against the odds that are usual in this audio, since echo raises them all."""
    if not talking.any():
        return []
    odds = chances / (1.001 - chances)
    odds /= np.clip(np.quantile(odds[talking], 0.3), *_USUAL_OVERLAP_ODDS)
    heard = hysteresis(odds * talking, _OVERLAP_ONSET, _OVERLAP_OFFSET)
    # Two who talk at once are heard so only while neither draws breath.
    return _runs(bridged(heard, _OVERLAP_PAUSE_FRAMES))


def _runs(flags: np.ndarray) -> list[list[int]]:
    """Each one's first index, and that after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _cuts(levels: Floats, first: int, last: int) -> Iterator[tuple[int, int]]:
    """At the quietest moments, where a change of voice is likeliest."""
    waiting = [(first, last)]
    while waiting:
        first, last = waiting.pop()
        if last - first <= _LONGEST_FRAMES:
            yield first, last
        else:
            earliest = first + _SHORTEST_FRAMES
            cut = earliest + int(levels[earliest : last - _SHORTEST_FRAMES].argmin())
            waiting += [(cut, last), (first, cut)]


def _speech(strand: Strand, activity: Activity, first: int, last: int) -> Speech:
    margin = max(0, _FEWEST_EMBEDDED_FRAMES - (last - first) + 1) // 2
    first, last = max(0, first - margin), last + margin
    power, spoken = strand.power[first:last], activity.speech[first:last]
    return Speech(
        strand.samples[first * HOP_SAMPLES : last * HOP_SAMPLES],
        Activity(spoken, np.ones_like(spoken), activity.range_db),
        power,
        "wide",
    )


def faint(windows: np.ndarray) -> np.ndarray:
    """Those that are far below the loudest talk on their channel, and not far above the noise."""
    levels, top_db = windows["level_db"], np.empty(len(windows))
    for channel in np.unique(windows["channel"]):
        rows = windows["channel"] == channel
        top_db[rows] = np.quantile(levels[rows], 0.9)
    return np.asarray(
        (levels < top_db - _FAINT_BY_DB) & (levels < windows["noise_db"] + _CLEAR_BY_DB)
    )
