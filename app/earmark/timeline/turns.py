"""From windows with a voice each to turns, which bridge pauses and may overlap."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from earmark.timeline.channels import MIXED
from earmark.timeline.windows import Overlap

_TOUCHING_S = 0.05
_NEARBY_TURNS = 10
_PAUSE_TIMES_SHORTEST = 1.5


class Turn(NamedTuple):
    start_s: float
    end_s: float
    voice: int


def turns_of(
    windows: np.ndarray, voices: np.ndarray, overlaps: list[Overlap], shortest_s: float
) -> list[Turn]:
    """Pauses are bridged. A turn under `shortest_s` joins a neighbour, unless it stands alone."""
    pause_s = max(_PAUSE_TIMES_SHORTEST * shortest_s, _TOUCHING_S)
    first: list[Turn] = []
    second: list[Turn] = []
    for channel in np.unique(windows["channel"]):
        rows = windows["channel"] == channel
        starts, ends = windows["start_s"][rows].tolist(), windows["end_s"][rows].tolist()
        turns = _bridged(map(Turn, starts, ends, voices[rows].tolist()), pause_s)
        turns = _bridged(_without_short(turns, shortest_s), pause_s)
        first += turns
        if channel == MIXED:
            second += _second_voices(turns, overlaps)
    by_voice = sorted(first + second, key=lambda turn: (turn.voice, turn.start_s))
    main_starts = {(turn.start_s, turn.voice) for turn in first}
    return sorted(
        turn
        for turn in _bridged(by_voice, _TOUCHING_S)
        if turn.end_s - turn.start_s >= shortest_s or (turn.start_s, turn.voice) in main_starts
    )


def _bridged(turns: Iterable[Turn], pause_s: float) -> list[Turn]:
    found: list[Turn] = []
    for turn in turns:
        if found and found[-1].voice == turn.voice and turn.start_s - found[-1].end_s < pause_s:
            found[-1] = found[-1]._replace(end_s=max(turn.end_s, found[-1].end_s))
        else:
            found.append(turn)
    return found


def _without_short(turns: list[Turn], shortest_s: float) -> list[Turn]:
    """Each takes the voice of the turn before it or, if that is further away, the one after."""
    found: list[Turn] = []
    for turn, after in zip(turns, [*turns[1:], None], strict=False):
        if found and found[-1].voice == turn.voice and turn.start_s - found[-1].end_s < shortest_s:
            turn = turn._replace(start_s=found.pop().start_s)
        if turn.end_s - turn.start_s < shortest_s:
            pauses = [(turn.start_s - found[-1].end_s, found[-1].voice)] if found else []
            pauses += [(after.start_s - turn.end_s, after.voice)] if after else []
            if pauses and min(pauses)[0] < shortest_s:
                turn = turn._replace(voice=min(pauses)[1])
        found.append(turn)
    return found


def _second_voices(turns: list[Turn], overlaps: list[Overlap]) -> Iterator[Turn]:
    """Whoever speaks nearest in time, other than the one who has the turn."""
    starts = [turn.start_s for turn in turns]
    for overlap in overlaps:
        place = bisect(starts, overlap.start_s)
        nearby = turns[max(0, place - _NEARBY_TURNS) : place + _NEARBY_TURNS]
        for held in nearby:
            start_s, end_s = max(held.start_s, overlap.start_s), min(held.end_s, overlap.end_s)
            others = [turn for turn in nearby if turn.voice != held.voice]
            if start_s < end_s and others:
                other = min(others, key=lambda t: max(t.start_s - end_s, start_s - t.end_s))
                yield Turn(start_s, end_s, other.voice)
