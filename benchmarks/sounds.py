"""Sound accuracy in harder cases.

python -m benchmarks.sounds taught DATA
python -m benchmarks.sounds built-in DATA UNHEARD_MUSIC
python -m benchmarks.sounds recipe SOUNDS      # as scripts/prepare_sounds.py lays it out
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from tests.signals import wav as wav_at

from benchmarks.audio import RATE, cut, fresh_store, percent, read_folder, wav
from earmark.audio.decode import decode
from earmark.audio.folders import labelled_clips
from earmark.evaluation.sounds import splits
from earmark.progress import no_progress
from earmark.sounds.recipe import Recipe
from earmark.training.augment import coloured_noise, lossy, mix, telephone
from earmark.training.sounds.background import Background
from earmark.training.sounds.classifier import train_classifier
from earmark.training.sounds.examples import read_examples

PATTERN = r"^(?P<fold>\d)-(?P<source>\w+)"
BUILT_IN_RECIPE = Recipe(priors="examples", unknown_prior=0.3, cross_check=True)


def camera(samples):
    """8 kHz A-law."""
    return decode(wav_at(samples / max(1, 2 * np.abs(samples).max()), 8000, "ALAW")).samples


def in_room_tone(samples, rng):
    room = coloured_noise(rng, 30 * RATE)
    room *= 0.03 * samples.std() / room.std()
    room[12 * RATE :][: len(samples)] += samples
    return room


CHANGES = {
    "unchanged": lambda x, rng: x,
    "20 dB quieter": lambda x, rng: 0.1 * x,
    "20 dB louder, clipped": lambda x, rng: np.clip(10 * x, -1, 1),
    "at 8 kHz": lambda x, rng: camera(x),
    "through a low-rate codec": lossy,
    "15 dB above noise": lambda x, rng: mix(x, coloured_noise(rng, len(x)), 15),
    "within 30 s of noise 30 dB lower": in_room_tone,
}


def read(folder):
    return read_examples(labelled_clips([folder], PATTERN), no_progress)


def taught_folds(data, rng):
    """(model, held-out examples) for each of ESC-10's folds."""
    folds = splits(read(data / "sounds"))
    return [(train_classifier(training, Recipe(), rng)[0], test) for training, test in folds]


def label_of(model, samples):
    return model.answer(model.classify(samples))[0]


def show(outcomes):
    for name, results in outcomes.items():
        print(f"{name}: {percent(results)}")


def taught(folds, speech, strangers, rng):
    outcomes = defaultdict(list)
    for fold, (model, test) in enumerate(folds):
        for example in test:
            samples = decode(example.name).samples
            for name, change in CHANGES.items():
                # Through 16-bit WAV, so that a quiet clip also loses precision.
                verdict = model.classify(decode(wav(change(samples, rng))).samples)
                best = model.labels[verdict.posteriors.argmax()]
                outcomes[f"Most probable class right, {name}"].append(best == example.label)
                outcomes[f"Label right, {name}"].append(model.answer(verdict)[0] == example.label)
        for name, clips in {"speech": speech, "other sounds": strangers}.items():
            answers = [label_of(model, clip) for clip in clips[fold :: len(folds)]]
            outcomes[f"Null for {name}"] += [answer is None for answer in answers]
    show(outcomes)


def cuts(recordings, seconds):
    parts = (cut(samples, start, seconds) for samples in recordings for start in range(5, 60, 15))
    return [part for part in parts if len(part) == seconds * RATE]


def built_in(recordings_by_label, rng):
    with fresh_store() as service:
        for label, recordings in recordings_by_label.items():
            cases = {
                "5 s": cuts(recordings, 5),
                "2 s": cuts(recordings, 2),
                "5 s by telephone": [telephone(clip, rng) for clip in cuts(recordings, 5)],
            }
            for name, clips in cases.items():
                right = [service.classify(wav(clip)).label == label for clip in clips]
                print(f"Built-in, {label}, {name}:", percent(right))


def recipe_folds(model, validation, examples):
    """The built-in recipe, with experts that heard none of a fold, not even its other sounds."""
    for label in model.labels:  # Training would deal folds of its own, which these would overlap.
        folds = {example.fold for example in examples if example.label == label}
        assert len(folds) > 1, f"{label} lies in one fold, so its held-out figures would leak."
    placed = {(example.source, example.fold) for example in examples}
    assert len(placed) == len(dict(placed)), "A source lies in several folds, which would leak."
    for number, fold in enumerate(sorted({example.fold for example in examples})):
        back_ends = {band: each[number] for band, each in validation.by_fold.items()}
        yield replace(model, back_ends=back_ends), [e for e in examples if e.fold == fold]


def recipe(folds):
    outcomes, answers = defaultdict(list), defaultdict(Counter)
    for model, test in folds:
        for example in test:
            if "synthetic" in example.source or "-altered" in example.name:
                continue
            samples = decode(example.name).samples
            truth = example.label if example.label in model.labels else None
            answers[truth][answer := label_of(model, samples)] += 1
            if example.name.endswith(".opus"):
                outcomes["ESC-10, 16 kHz"].append(answer == truth)
                outcomes["ESC-10, 8 kHz"].append(label_of(model, camera(samples)) == truth)
    show(outcomes)
    # Every class is taken to be equally common, and other sounds as common as all of them.
    weights = {truth: 1 if truth else len(answers) - 1 for truth in answers}
    for label, counts in answers.items():
        shares = {truth: weights[truth] * c[label] / c.total() for truth, c in answers.items()}
        precision = shares[label] / (sum(shares.values()) or 1)
        recall = counts[label] / counts.total()
        print(f"{label}: recall {recall:.1%} of {counts.total()}, precision {precision:.0%}")


if __name__ == "__main__":
    part, folder, generator = sys.argv[1], Path(sys.argv[2]), np.random.default_rng(0)
    if part == "recipe":
        classes, others = read(folder / "classes"), read(folder / "other")
        rest = Background.of(others, generator)
        trained = train_classifier(classes, BUILT_IN_RECIPE, generator, background=rest)
        recipe(recipe_folds(*trained, classes + others))
    elif part == "built-in":
        speech, music = read_folder(folder / "dev/speakers"), read_folder(Path(sys.argv[3]), 60)
        built_in({"speech": speech, "music": music}, generator)
    else:
        speech = cuts(read_folder(folder / "dev/speakers", 25), 5)
        strangers = read_folder(folder / "dev-wild/other-sounds")
        taught(taught_folds(folder, generator), speech, strangers, generator)
