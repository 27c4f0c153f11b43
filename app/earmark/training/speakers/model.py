"""From a corpus of background speakers to a calibrated speaker model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.embedding.network import Embedder
from earmark.errors import InvalidInputError
from earmark.features.band import BANDS
from earmark.metrics import Detection
from earmark.speakers.adaptation import METHODS, Adapter, Prior
from earmark.speakers.model import SpeakerModel
from earmark.speakers.scorer import Scorer
from earmark.training.augment import Rng, Scenery, bursts
from earmark.training.corpus import Corpus, Progress, no_progress, split_held_out
from earmark.training.speakers import background
from earmark.training.speakers.fusion import Trials, run_trials
from earmark.training.speakers.takes import Studio

_MOST_BACKGROUND_SPEAKERS = 900
_MOST_HELD_OUT_SESSIONS = 150
_FEWEST_HELD_OUT = 3
_OTHER_SOUNDS = 700  # For each group of noises, in a corpus of full size.


@dataclass(frozen=True)
class SpeakerConfig:
    n_components: int = 256
    ubm_by_vb: bool = False
    session_rank: int = 12


def train_speaker_model(
    corpus: Corpus,
    noises: Sequence[Sequence[Floats]],
    embedder: Embedder | None,
    config: SpeakerConfig,
    rng: Rng,
    progress: Progress = no_progress,
) -> tuple[SpeakerModel, dict[str, Any]]:
    """Also returns facts for the model's card."""
    known, unheard = _choose_speakers(corpus)
    scenery = Scenery.simulate(noises, rng)
    scorers, trials = {}, {}
    for band in BANDS:
        studio = Studio(band, scenery, rng)
        scorers[band], trials[band] = _train_band(
            studio, known, unheard, embedder, config, progress
        )
    results = {
        method: Detection.of(
            np.concatenate(
                [trials[b][method].features @ scorers[b].calibrations[method] for b in BANDS]
            ),
            np.concatenate([trials[b][method].is_target for b in BANDS]),
        )
        for method in METHODS
    }
    best = min(METHODS, key=lambda method: results[method].cllr)
    facts = {
        "speakers": len(corpus),
        "hours": round(sum(len(s) for c in corpus.values() for s in c) / SAMPLE_RATE_HZ / 3600, 2),
        "components": len(scorers["wide"].mixtures.adapter.ubm.weights),
        "embedding": embedder is not None,
        "calibration_speakers": len(unheard),
        "calibration_trials": {
            m: {"eer": round(r.eer, 4), "cllr": round(r.cllr, 4)} for m, r in results.items()
        },
        "default_method": best,
    }
    margin = max(trials[b][best].margin(scorers[b].calibrations[best]) for b in BANDS)
    return SpeakerModel(embedder, scorers, best, margin), facts


def _choose_speakers(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Those to learn the background from, longest first, and those to calibrate on."""
    held_out = [(name, s[:5]) for name, s in split_held_out(corpus)[1].items() if len(s) > 1]
    if len(held_out) < _FEWEST_HELD_OUT:
        raise InvalidInputError(
            "too_few_sessions",
            "Calibration compares recordings from different days. Give at least 8 speakers two or "
            "more files each, one file for each session.",
        )
    within = np.cumsum([len(sessions) for _, sessions in held_out]) <= _MOST_HELD_OUT_SESSIONS
    unheard = dict(held_out[: within.sum()])
    names = sorted(corpus.keys() - unheard.keys(), key=lambda n: (-sum(map(len, corpus[n])), n))
    return {name: corpus[name][:5] for name in names[:_MOST_BACKGROUND_SPEAKERS]}, unheard


def _train_band(
    studio: Studio,
    known: Corpus,
    unheard: Corpus,
    embedder: Embedder | None,
    config: SpeakerConfig,
    progress: Progress,
) -> tuple[Scorer, dict[str, Trials]]:
    band, rng, prior = studio.band, studio.rng, Prior()
    stage = f"Training the {band} band"
    progress(stage, 0)
    cuts = studio.cuts(known, 1, (8, 12), disturbed=0.25)
    ubm = background.fit_ubm(cuts, band, config.n_components, config.ubm_by_vb, rng)
    adapter = Adapter(background.CEPSTRA[band], ubm, prior, np.empty(0))
    progress(stage, 0.2)
    takes = studio.measure(studio.cuts(known, 4, (2, 10), disturbed=0.45), embedder, adapter)
    progress(stage, 0.55)
    sessions = background.fit_sessions(takes, prior.relevance, config.session_rank, rng)
    adapter = replace(adapter, sessions=sessions)

    voices = studio.measure(studio.cuts(known, 1, (0.7, 3), disturbed=0.6), embedder, adapter)
    others = []
    for group in (*studio.scenery.noises, [bursts(rng) for _ in range(60)]):
        each = max(1, min(_OTHER_SOUNDS, len(known)) // len(group))
        cuts = studio.cuts(
            {"": list(group[:_OTHER_SOUNDS])}, min(each, 40), (0.7, 6), disturbed=0.2
        )
        others += studio.measure(cuts, embedder, adapter)
    scorer = Scorer(
        background.fit_mixture_cohort(takes, adapter),
        background.fit_embedding_cohort(takes) if embedder else None,
        background.fit_voice_weights(takes + voices, others),
        calibrations={},
    )
    progress(stage, 0.7)
    enrolments = studio.measure(studio.cuts(unheard, 3, (2, 35), disturbed=0.2), embedder, adapter)
    probes = studio.measure(studio.cuts(unheard, 12, (0.9, 14), disturbed=0.4), embedder, adapter)
    trials = run_trials(scorer, enrolments, probes)
    progress(stage, 1)
    return replace(scorer, calibrations={name: t.fit() for name, t in trials.items()}), trials
