"""Speaker trials across sessions: enrol from one, and probe with cuts of the others."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.capacity import usable_cores
from earmark.errors import InvalidInputError, UnusableAudioError
from earmark.evaluation.trials import Trials
from earmark.parallel import in_parallel
from earmark.progress import Progress, no_progress
from earmark.speakers.gmm import METHODS
from earmark.speakers.model import MIN_ENROLMENT_S, MIN_PROBE_S, SpeakerModel
from earmark.training.corpus import Corpus, read_speakers
from earmark.training.speakers.split import Split

_PROBES_PER_SESSION = 10
_REFUSED_LLR = -10
_MOST_COMPARED = 40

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
    heard = in_parallel(partial(_enrolments, model, enrol_s), corpus.items(), usable_cores())
    enrolled = {name: both for name, both in zip(corpus, heard, strict=True) if both}
    if len(enrolled) < 2 or all(len(corpus[name]) < 2 for name in enrolled):
        raise InvalidInputError(
            "too_few_sessions", "At least two speakers are needed, one of them with two sources."
        )
    galleries = {}
    for turn, method in product((0, 1), METHODS):
        prints = [model.voiceprint([both[turn % len(both)]], method) for both in enrolled.values()]
        galleries[turn, method] = np.stack([s for s, _ in prints], axis=1), [m for _, m in prints]

    def trials_of(numbered: tuple[int, str]) -> list[list[Floats]]:
        """For each of the speaker's probes and turns, the llrs by each method."""
        speaker, name = numbered
        # A refused probe counts as a miss.
        refused = _REFUSED_LLR - 1e-3 * (np.arange(len(enrolled)) == speaker)
        rows = []
        for index, session in enumerate(corpus[name]):
            turns = [turn for turn in (0, 1) if index != turn % len(corpus[name])]
            for cut in cuts_of(session, probe_s, _PROBES_PER_SESSION) if turns else ():
                try:
                    probe = model.extract(cut, MIN_PROBE_S)
                except UnusableAudioError:
                    rows += [[refused] * len(METHODS) for _ in turns]
                else:
                    rows += [
                        [model.score(*galleries[t, m], probe).llrs for m in METHODS] for t in turns
                    ]
        return rows

    llrs, truths = [], []
    for speaker, rows in enumerate(in_parallel(trials_of, enumerate(enrolled), usable_cores())):
        llrs += rows
        truths += [speaker] * len(rows)
        progress("Scoring", (speaker + 1) / len(enrolled))
    speakers, by_method = np.array(truths), np.array(llrs).transpose(1, 0, 2)
    return {
        method: Trials(list(enrolled), scores, speakers, speakers)
        for method, scores in zip(METHODS, by_method, strict=True)
    }


def held_out_errors(
    split: Split, models: Sequence[SpeakerModel], progress: Progress = no_progress
) -> tuple[int, list[float]]:
    """How many speakers were compared, and each model's equal error rate on them."""
    everyone = (s for own in split.held_out.values() for s in own.values() if len(s) > 1)
    chosen = [sessions[:3] for sessions in islice(everyone, _MOST_COMPARED)]
    corpus = read_speakers([c for own in chosen for session in own for c in session], progress)
    trials = [speaker_trials(corpus, model, 20, 4, progress)[model.method] for model in models]
    return len(corpus), [each.detection.eer for each in trials]


def _enrolments(
    model: SpeakerModel, enrol_s: float, speaker: tuple[str, list[Floats]]
) -> list[Floats]:
    """The evidence in the first two sessions, or none if either cannot be enrolled."""
    name, sessions = speaker
    try:
        openings = [next(cuts_of(session, enrol_s, 1)) for session in sessions[:2]]
        return [model.extract(cut, MIN_ENROLMENT_S).stored() for cut in openings]
    except UnusableAudioError as error:
        logger.warning("Skipped speaker %s: %s", name, error)
        return []
