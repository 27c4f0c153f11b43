"""Labelled clips as features in each band, with altered views that show how a class may vary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.audio import Floats
from earmark.audio.sheets import Clip
from earmark.capacity import usable_cores
from earmark.extractors.textures import TextureExtractor
from earmark.features.band import Band
from earmark.parallel import in_parallel
from earmark.progress import Progress
from earmark.sounds.bands import treble_of
from earmark.sounds.segments import Segmenter
from earmark.sounds.training_set import ClipFeatures
from earmark.training.corpus import read_clips
from earmark.training.sounds.views import ALTERATIONS

SEGMENTER = Segmenter()
EXTRACTORS: dict[Band, TextureExtractor] = {
    "wide": TextureExtractor(floor_db=-30),
    "narrow": TextureExtractor(floor_db=-40, bandwidth_hz=3600),
}

_ALTERED_SEGMENTS = 4
_VIEWS_OF_A_CLASS, _FEWEST_VIEWS = 900, 2
_CUT_OFF_DB, _ALL_TREBLE_DB = -30, 35


@dataclass(frozen=True)
class TrainingClip:
    name: str
    label: str
    source: str
    """Cuts of one recording share it, and stay on one side of every split."""
    features: dict[Band, ClipFeatures]
    """For each band in which it sounds, so a silent clip has none."""
    cut_off: bool = False
    """Whether it was recorded without the treble, as at 8 kHz."""
    loudest_db: float = 0
    fold: str | None = None
    """Given by a corpus that has official folds."""


def prepare_example(
    name: str, label: str, source: str, samples: Floats, class_size: int = 1
) -> TrainingClip:
    """The clips of a large class show its variety by themselves, and so get fewer views."""
    parts = SEGMENTER.cut(samples)
    if not parts:
        return TrainingClip(name, label, source, {})
    rng = np.random.default_rng(np.abs(samples[::97]).sum().view(np.uint32))
    n_views = max(_FEWEST_VIEWS, -(-_VIEWS_OF_A_CLASS // class_size))
    origins, views = [], []
    for index in range(0, len(parts), -(-len(parts) // _ALTERED_SEGMENTS)):
        for kind in rng.permutation(len(ALTERATIONS))[:n_views]:
            view = ALTERATIONS[kind](parts[index] / np.abs(parts[index]).max(), rng)
            origins.append(index)
            views.append(trimmed if len(trimmed := SEGMENTER.trim(view)) else view)
    treble, features = treble_of(np.concatenate(parts)), {}
    for band, extractor in EXTRACTORS.items():
        if band == "wide" or treble.over_all_db < _ALL_TREBLE_DB:
            segments = [extractor.extract(part) for part in parts]
            textures = np.array([extractor.extract(view).texture for view in views])
            changes = textures - np.array([segments[index].texture for index in origins])
            features[band] = ClipFeatures(segments, textures, changes)
    loudest_db = SEGMENTER.level(samples).loudest_db
    return TrainingClip(name, label, source, features, max(treble) < _CUT_OFF_DB, loudest_db)


def read_examples(clips: Sequence[Clip], progress: Progress) -> list[TrainingClip]:
    sizes = Counter(clip.label for clip in clips)

    def prepare(heard: tuple[Clip, Floats]) -> TrainingClip:
        clip, samples = heard
        example = prepare_example(str(clip), clip.label, clip.source, samples, sizes[clip.label])
        return replace(example, fold=clip.fold)

    return list(in_parallel(prepare, read_clips(clips, progress, "Reading clips"), usable_cores()))


def given_folds(examples: Sequence[TrainingClip], n_folds: int) -> np.ndarray | None:
    """The corpus's own folds, numbered from 0 and merged if there are more."""
    if not all(example.fold for example in examples):
        return None
    return np.unique([str(example.fold) for example in examples], return_inverse=True)[1] % n_folds


def source_folds(examples: Sequence[TrainingClip], n_folds: int) -> np.ndarray:
    """Each example's fold, with classes spread evenly.

    A source that is all a class has cannot be tested, and gets −1: it is always trained on.
    """
    sources: dict[str, set[str]] = {}
    for example in examples:
        sources.setdefault(example.label, set()).add(example.source)
    fold_of = {min(names): -1 for names in sources.values() if len(names) == 1}
    turn = 0
    for label in sorted(sources, key=lambda label: (len(sources[label]), label)):
        for source in sorted(sources[label] - fold_of.keys()):
            fold_of[source] = turn % n_folds
            turn += 1
        if len({fold_of[source] for source in sources[label]}) == 1:
            fold_of[min(sources[label])] = -1
    return np.array([fold_of[example.source] for example in examples])
