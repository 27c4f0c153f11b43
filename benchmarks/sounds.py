"""Sound accuracy in harder cases: python -m benchmarks.sounds DATA UNHEARD_MUSIC"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.audio import RATE, cut, fresh_store, percent, read_folder, wav
from earmark.audio.decode import decode
from earmark.audio.folders import labelled_clips
from earmark.evaluation.sounds import splits
from earmark.progress import no_progress
from earmark.sounds.recipe import Recipe
from earmark.training.augment import telephone
from earmark.training.sounds.classifier import train_classifier
from earmark.training.sounds.examples import read_examples

# Through 16-bit WAV, so a quiet clip also loses precision, and a loud one must be clipped.
CHANGES = {
    "unchanged": lambda x: x,
    "20 dB quieter": lambda x: 0.1 * x,
    "20 dB louder, as far as it fits": lambda x: 10 * x,
    "20 dB louder, clipped": lambda x: np.clip(10 * x, -1, 1),
    "after 3 s of silence": lambda x: np.pad(x, (3 * RATE, 0)),
}


def taught(data, speech_and_music, rng):
    clips = labelled_clips([data / "sounds"], r"^(?P<fold>\d)-(?P<source>\w+)")
    examples, outcomes = read_examples(clips, no_progress), defaultdict(list)
    labels = sorted({example.label for example in examples})
    for fold, (training, test) in enumerate(splits(examples)):
        model = train_classifier(training, Recipe(), rng)[0]
        for example in test:
            samples = decode(example.name).samples
            for name, change in CHANGES.items():
                verdict = model.classify(decode(wav(change(samples))).samples)
                right = model.labels[verdict.posteriors.argmax()] == example.label
                outcomes[f"Right, {name}"].append(right)
            outcomes["Null for a known class"].append(
                model.judge(example.segments).unknown_posterior >= 0.5
            )
        outcomes["Null for speech or music"] += [
            model.classify(clip).unknown_posterior >= 0.5 for clip in speech_and_music[fold::25]
        ]
        for left_out in labels[2 * fold : 2 * fold + 2]:
            model = train_classifier([e for e in training if e.label != left_out], Recipe(), rng)[0]
            outcomes["Null for a left-out class"] += [
                model.judge(e.segments).unknown_posterior >= 0.5
                for e in examples
                if e.label == left_out
            ]
    for name, results in outcomes.items():
        print(f"{name}: {percent(results)}")


def cuts(recordings, seconds):
    parts = (cut(samples, start, seconds) for samples in recordings for start in range(5, 60, 10))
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
                print(
                    f"Built-in, {label}, {name}:",
                    percent([service.classify(wav(c)).label == label for c in clips]),
                )


if __name__ == "__main__":
    folder, generator = Path(sys.argv[1]), np.random.default_rng(0)
    speech, music = read_folder(folder / "dev" / "speakers"), read_folder(Path(sys.argv[2]), 60)
    built_in({"speech": speech, "music": music}, generator)
    taught(folder, cuts(speech + music, 5), generator)
