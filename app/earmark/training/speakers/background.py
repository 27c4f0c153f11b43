"""What voices are like in general: channel variation, the PLDA, the cohorts and the voice gate."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from earmark.audio import Floats
from earmark.calibration import fit_llr
from earmark.errors import InvalidInputError
from earmark.features.band import Band
from earmark.speakers.back_end import BackEnd
from earmark.speakers.extractor import VOICE_LENIENCE, Extract
from earmark.speakers.gmm import RELEVANCE, Adapter
from earmark.speakers.plda import Plda
from earmark.speakers.score_norm import SNormedPlda, ZtNormedGmm
from earmark.training.augment import Rng
from earmark.training.speakers.cuts import Cut

Speakers = Iterable[Sequence[Extract]]

_CHANNEL_RANK = 12
_GMM_COHORT, _PLDA_COHORT = 160, 2700
_FUSED_GMM_COHORT = 64  # Beside an embedding, more only cost time.
_NEAREST_SHARE, _FEWEST_NEAREST = 0.05, 30
_LEAST_SHRINKAGE = 0.5
_LEAST_S = 1.5
_VOICE_RIDGE = 2e-5


def fit_back_end(
    cuts: Sequence[Cut], crowd: Sequence[Cut], domains: dict[str, str], band: Band, rng: Rng
) -> BackEnd:
    """Not yet calibrated. `domains` gives each speaker's."""
    usable, more = (
        [c for c in part if band in c.extracts and c.extracts[band].seconds > _LEAST_S]
        for part in (cuts, crowd)
    )
    # A raised voice belongs in the cohort, but is not the same speaker.
    speakers = _by_speaker([cut for cut in usable if cut.circumstance != "raised"], band)
    if sum(len(own) > 1 for own in speakers.values()) < 2:
        raise InvalidInputError("too_little_speech", "The recordings hold too little speech.")
    cohort, gmm, plda = _cohort(_by_speaker(usable, band).values()), None, None
    if cohort[0].statistics.size:
        adapter = Adapter(_eigenchannels(speakers.values(), rng))
        count = _FUSED_GMM_COHORT if cohort[0].embedding.size else _GMM_COHORT
        statistics = [adapter.compensate_channel(e.statistics) for e in cohort[:count]]
        gmm = ZtNormedGmm(adapter, np.stack(statistics, axis=1), weighs_overlap=True)
    if size := cohort[0].embedding.size:
        embeddings = [np.stack([e.embedding for e in own]) for own in speakers.values()]
        # Fewer speakers than dimensions say little about which directions matter.
        shrinkage = max(_LEAST_SHRINKAGE, size / (size + len(speakers)))
        fitted = Plda.fit(embeddings, [domains[name] for name in speakers], shrinkage=shrinkage)
        everyone = [*cohort[:_PLDA_COHORT], *(cut.extracts[band] for cut in more)]
        points = fitted.project(np.stack([extract.embedding for extract in everyone]))
        plda = SNormedPlda(fitted, points, max(_NEAREST_SHARE, _FEWEST_NEAREST / len(points)))
    return BackEnd(gmm, plda)


def fit_voice_gate(voices: Sequence[Cut], others: Sequence[Cut], band: Band) -> Floats:
    found = [[c.extracts[band] for c in cuts if band in c.extracts] for cuts in (voices, others)]
    features = np.array([extract.voice_features for extracts in found for extract in extracts])
    weights = fit_llr(features, np.arange(len(features)) < len(found[0]), ridge=_VOICE_RIDGE)
    weights[0] += VOICE_LENIENCE
    return weights


def _by_speaker(cuts: Sequence[Cut], band: Band) -> dict[str, list[Extract]]:
    return {n: [c.extracts[band] for c in own] for n, own in groupby(cuts, lambda c: c.speaker)}


def _cohort(speakers: Speakers) -> list[Extract]:
    """Every speaker's longest cut, and then their next longest."""
    ranked = [sorted(own, key=lambda extract: -extract.seconds) for own in speakers]
    return [own[rank] for rank in range(4) for own in ranked if rank < len(own)]


def _eigenchannels(speakers: Speakers, rng: Rng) -> Floats:
    """The main directions in which adapted means differ between cuts of one speaker."""
    deviations = []
    for own in speakers:
        statistics = np.stack([extract.statistics for extract in own])
        shifts = statistics[..., 1:] / (statistics[..., :1] + RELEVANCE)
        deviations.append((shifts - shifts.mean(axis=0)).reshape(len(own), -1))
    rows = np.concatenate(deviations)
    # Subspace iteration, since only a few of thousands of directions are wanted.
    basis = rng.standard_normal((rows.shape[1], _CHANNEL_RANK + 10), np.float32)
    for _ in range(4):
        basis = np.linalg.qr(rows.T @ (rows @ basis)).Q
    _, lengths, rotation = np.linalg.svd(rows @ basis, full_matrices=False)
    loadings = (lengths[:, None] * rotation)[:_CHANNEL_RANK] @ basis.T / len(rows) ** 0.5
    return np.asarray(loadings.reshape(len(loadings), *shifts.shape[1:]))
