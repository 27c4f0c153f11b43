"""Every cut of a group against its enrolments, and against some from other groups.

Enrolments serve as probes too, since a timeline's voices are as long.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.audio import Floats
from earmark.features.band import Band
from earmark.speakers.back_end import BackEnd
from earmark.speakers.gmm import METHODS
from earmark.speakers.voiceprint import Summaries
from earmark.training.speakers.cuts import Cut, Group

_FEWEST_SPEAKERS = 2


@dataclass(frozen=True)
class ScoredGroup:
    """In one band. Matrices are (n_probes, n_enrolments)."""

    domain: str
    circumstance: str
    band: Band
    importance: float
    speakers: list[str]
    """Of the enrolments."""
    n_own: int
    """The enrolments after so many are from other groups."""
    is_target: np.ndarray
    is_fair: np.ndarray
    """Not within one session, which would make the model overconfident. That goes for strangers
    too, or it would learn that the same mood or device speaks against the speaker."""
    scores: dict[str, dict[str, Floats]]
    """By method, and then by name."""
    qualities: Floats
    """(n_qualities, n_probes, n_enrolments)"""


def score_group(
    back_ends: dict[Band, BackEnd], outsiders: Sequence[Cut], group: Group
) -> list[ScoredGroup]:
    names = {cut.speaker for cut in (*group.enrolments, *group.probes)}
    enrolments = [*group.enrolments, *(cut for cut in outsiders if cut.speaker not in names)]
    found = []
    for band, back_end in back_ends.items():
        enrolled, own, probes = (
            [cut for cut in cuts if band in cut.extracts]
            for cuts in (enrolments, group.enrolments, [*group.probes, *group.enrolments])
        )
        if not probes or len({cut.speaker for cut in own}) < _FEWEST_SPEAKERS:
            continue
        stats, scores = [back_end.stats_of(probe.extracts[band]) for probe in probes], {}
        for method in METHODS:
            summaries, mixtures = _enrol(back_end, enrolled, band, method)
            rows = [back_end.scores(summaries, mixtures, probe) for probe in stats]
            scores[method] = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
        speakers = [cut.speaker for cut in enrolled]
        is_target = np.equal.outer([p.speaker for p in probes], speakers)
        same_session = np.equal.outer([p.session for p in probes], [e.session for e in enrolled])
        found.append(
            ScoredGroup(
                group.domain,
                group.circumstance,
                band,
                1 if group.has_sessions else 0.5,
                speakers,
                len(own),
                is_target,
                ~same_session,
                scores,
                np.stack([back_end.qualities.of(summaries, probe) for probe in stats], axis=1),
            )
        )
    return found


def _enrol(
    back_end: BackEnd, cuts: Sequence[Cut], band: Band, method: str
) -> tuple[Summaries, Floats]:
    prints = [back_end.enrol([back_end.stats_of(cut.extracts[band])], method) for cut in cuts]
    summaries, mixtures = zip(*prints, strict=True)
    return Summaries(np.stack(summaries)), np.stack(mixtures, axis=1)
