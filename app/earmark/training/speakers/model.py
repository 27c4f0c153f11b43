"""From a corpus of background speakers to a calibrated speaker model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earmark.errors import InvalidInputError
from earmark.extractors.speech import Detector
from earmark.extractors.ubm import Ubm
from earmark.features.band import BANDS
from earmark.progress import Progress, no_progress
from earmark.speakers.back_end import Scores
from earmark.speakers.extractor import Embedder, Extractor
from earmark.speakers.gmm import METHODS
from earmark.speakers.model import SpeakerModel
from earmark.training.augment import Augmenter, Rng
from earmark.training.corpus import read_noises
from earmark.training.speakers.background import fit_back_end, fit_voice_gate
from earmark.training.speakers.cuts import Cut, CutSampler, holds_only_calls
from earmark.training.speakers.fusion import detection, fit_fusions, llrs_of
from earmark.training.speakers.policy import fit_policy
from earmark.training.speakers.split import Split
from earmark.training.speakers.trials import ScoredGroup, score_group
from earmark.training.speakers.ubm import CEPSTRA, Frames
from earmark.training.workers import Handle, Workers

_BACKGROUND_CUTS, _CUTS_EACH = 5400, (6, 24)
_OTHER_SOUNDS = 400  # For each group of noises, in a corpus of full size.
_OUTSIDERS = 24
_CLEARLY_BETTER = 0.97

Facts = dict[str, Any]


class Background(NamedTuple):
    voices: Sequence[Cut]
    crowd: Sequence[Cut]
    other_sounds: Sequence[Cut]


@dataclass(frozen=True)
class SpeakerConfig:
    detector: Detector
    network: Embedder | None = None
    n_components: int | None = 256
    """None leaves out the GMM."""
    ubm_by_vb: bool = False


def train_speaker_model(
    split: Split,
    noise_folders: Sequence[Path],
    config: SpeakerConfig,
    workers: Workers,
    rng: Rng,
    progress: Progress = no_progress,
) -> tuple[SpeakerModel, Facts]:
    """Also returns facts for the model's card. The result does not depend on the workers."""
    folders = [folder.absolute() for folder in noise_folders]
    augmenter = workers.share(partial(_simulate, folders, int(rng.integers(2**63))))
    ubms, facts = None, dict[str, Any]()
    if size := config.n_components:
        frames = Frames.extract(
            split.training_clips, config.detector, workers, augmenter, rng, progress
        )
        ubms = {
            band: Ubm(CEPSTRA[band], frames.fit_ubm(band, size, config.ubm_by_vb, rng, progress))
            for band in BANDS
        }
        facts["hours"] = round(frames.seconds / 3600, 2)
    sampler = CutSampler(
        Extractor(config.detector, config.network, ubms), holds_only_calls(split.training_clips)
    )
    progress("Fitting the back end", 0)
    each = int(np.clip(_BACKGROUND_CUTS / len(split.background), *_CUTS_EACH))
    voices = sampler.background(split.background, each, workers, augmenter, rng)
    progress("Fitting the back end", 0.6)
    crowd = sampler.crowd(split.crowd, workers, augmenter, rng)
    progress("Fitting the back end", 0.9)
    others = sampler.other_sounds(
        min(_OTHER_SOUNDS, len(split.background)), workers, augmenter, rng
    )
    progress("Fitting the back end", 1)
    groups = sampler.groups(split.held_out, workers, augmenter, rng)
    model, fitted = fit_model(
        sampler.extractor, split, Background(voices, crowd, others), groups, workers, rng, progress
    )
    return model, {**split.facts, **facts, **fitted}


def fit_model(
    extractor: Extractor,
    split: Split,
    background: Background,
    groups: Sequence[Handle],
    workers: Workers,
    rng: Rng,
    progress: Progress = no_progress,
) -> tuple[SpeakerModel, Facts]:
    """Every stage after the extractor."""
    voices, crowd, other_sounds = background
    back_ends = {band: fit_back_end(voices, crowd, split.domains, band, rng) for band in BANDS}
    gates = {band: fit_voice_gate(voices, other_sounds, band) for band in BANDS}
    firsts: list[Cut] = []
    for done, cuts in enumerate(workers.map(lambda group: group.enrolments[:1], groups), 1):
        firsts += cuts
        progress("Calibrating", 0.7 * done / len(groups))
    outsiders = [firsts[index] for index in rng.permutation(len(firsts))[:_OUTSIDERS]]
    parts = workers.map(partial(score_group, back_ends, outsiders), groups)
    scored = [group for part in parts for group in part]
    for band in BANDS:
        fusions = fit_fusions(_require_trials([group for group in scored if group.band == band]))
        back_ends[band] = replace(back_ends[band], fusions=fusions)
    llrs = {m: [llrs_of(g, back_ends[g.band].fusions[m], m) for g in scored] for m in METHODS}
    results = {method: detection(scored, llrs[method]) for method in METHODS}
    best = "map" if results["map"].cllr < _CLEARLY_BETTER * results["vb"].cllr else "vb"
    both = [
        (group, Scores.of(matrix, matrix, group.scores[method].get("gmm"), group.qualities))
        for method in METHODS
        for group, matrix in zip(scored, llrs[method], strict=True)
    ]
    model = SpeakerModel(
        replace(extractor, voice_gates=gates), back_ends, fit_policy(both, rng), best
    )
    progress("Calibrating", 1)
    return model, {
        "components": len(extractor.ubms["wide"].mixture.weights) if extractor.ubms else 0,
        "embedding": extractor.network is not None,
        "calibration_trials": {
            m: {"eer": round(r.eer, 4), "cllr": round(r.cllr, 4)} for m, r in results.items()
        },
        "default_method": best,
    }


def _simulate(noise_folders: Sequence[Path], seed: int) -> Augmenter:
    return Augmenter.simulate(read_noises(noise_folders), np.random.default_rng(seed))


def _require_trials(groups: list[ScoredGroup]) -> list[ScoredGroup]:
    if not any((group.is_target & group.is_fair).any() for group in groups):
        raise InvalidInputError(
            "too_little_speech", "The held-out speakers' recordings hold too little speech."
        )
    return groups
