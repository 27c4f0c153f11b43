"""Speaker trials across sessions: enrol from one, and probe with cuts of the others."""

import logging
from collections.abc import Iterator

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.errors import InvalidInputError, UnusableAudioError
from earmark.evaluation.trials import Trials
from earmark.speakers.adaptation import METHODS
from earmark.speakers.model import MIN_ENROLMENT_S, MIN_PROBE_S, SpeakerModel
from earmark.training.corpus import Corpus, Progress, no_progress

_PROBES_PER_SESSION = 10
_REFUSED_LLR = -10  # A refused probe counts as a miss.

logger = logging.getLogger(__name__)


def cuts_of(samples: Floats, seconds: float, most: int) -> Iterator[Floats]:
    """Consecutive cuts, or the whole recording if it is shorter than one."""
    size = round(seconds * SAMPLE_RATE_HZ)
    return (
        samples[k * size : (k + 1) * size] for k in range(min(most, max(1, len(samples) // size)))
    )


def speaker_trials(
    corpus: Corpus,
    model: SpeakerModel,
    enrol_s: float,
    probe_s: float,
    progress: Progress = no_progress,
) -> dict[str, Trials]:
    """For each method. Everyone enrols from their first session, and then from their second."""
    corpus = {
        name: sessions
        for name, sessions in corpus.items()
        if _can_enrol(name, sessions, model, enrol_s)
    }
    if len(corpus) < 2 or all(len(sessions) < 2 for sessions in corpus.values()):
        raise InvalidInputError(
            "too_few_sessions", "At least two speakers are needed, one of them with two sources."
        )
    llrs: dict[str, list[Floats]] = {method: [] for method in METHODS}
    truths = []
    for turn in (0, 1):
        evidence = [
            model.rehear(next(cuts_of(sessions[turn % len(sessions)], enrol_s, 1)))
            for sessions in corpus.values()
        ]
        prints = {method: [model.voiceprint([e], method) for e in evidence] for method in METHODS}
        summaries = {method: np.stack([s for s, _ in prints[method]], axis=1) for method in METHODS}
        mixtures = {method: [m for _, m in prints[method]] for method in METHODS}
        for speaker, sessions in enumerate(corpus.values()):
            others = [s for index, s in enumerate(sessions) if index != turn % len(sessions)]
            for cut in (c for s in others for c in cuts_of(s, probe_s, _PROBES_PER_SESSION)):
                truths.append(speaker)
                try:
                    probe = model.listen(cut, MIN_PROBE_S)
                except UnusableAudioError:
                    probe = None
                for method, rows in llrs.items():
                    refused = np.full(len(corpus), _REFUSED_LLR) - 1e-3 * (
                        np.arange(len(corpus)) == speaker
                    )
                    rows.append(
                        model.score(summaries[method], mixtures[method], probe).llrs
                        if probe
                        else refused
                    )
            progress("Scoring", (turn + (speaker + 1) / len(corpus)) / 2)
    speakers = np.array(truths)
    return {
        method: Trials(list(corpus), np.array(rows), speakers, speakers)
        for method, rows in llrs.items()
    }


def _can_enrol(name: str, sessions: list[Floats], model: SpeakerModel, enrol_s: float) -> bool:
    try:
        for session in sessions[:2]:
            model.listen(next(cuts_of(session, enrol_s, 1)), MIN_ENROLMENT_S)
    except UnusableAudioError as error:
        logger.warning("Skipped speaker %s: %s", name, error)
        return False
    return True
