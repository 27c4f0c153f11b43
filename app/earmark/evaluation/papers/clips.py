"""Tables 1 to 3 of Sahu, Mishra and Chandra Sekhar, on any labelled clips."""

import time
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from earmark.evaluation.report import Report
from earmark.evaluation.sounds import splits
from earmark.metrics import confusion_matrix
from earmark.progress import Progress
from earmark.sounds.experts.mixtures import ClassMixtures
from earmark.sounds.recipe import Method, Recipe
from earmark.sounds.training_set import TrainingSet
from earmark.training.sounds.examples import TrainingClip

_METHODS: tuple[Method, ...] = ("gmm", "gmm-ubm", "vb-gmm", "vb-gmm-ubm")
_N_SEEDS = 3  # The start of a UBM can move its accuracy by several points.
_SUBSETS = ("w", "m", "v", "wm", "wv", "mv", "wmv")


def clip_paper(
    examples: Sequence[TrainingClip], settings: dict[str, Any], progress: Progress
) -> Report:
    examples = [example for example in examples if example.features]
    labels = sorted({example.label for example in examples})
    cases = [(m, s) for m in _METHODS for s in (_SUBSETS if m.endswith("ubm") else ["wmv"])]
    runs = {}
    for done, (method, subset) in enumerate(cases, 1):
        runs[method, subset] = _run(
            examples, labels, Recipe.model_validate(settings | {"method": method, "adapt": subset})
        )
        progress("Running the experiments", done / len(cases))
    report = Report("Variational Bayes adapted GMMs for audio clip classification")
    report.data = {"labels": labels, **{f"{m} {s}": run for (m, s), run in runs.items()}}
    full = [runs[method, "wmv"] for method in _METHODS]
    rows = [
        [label, *(f"{run['recalls'][k]:.1f}" for run in full)] for k, label in enumerate(labels)
    ]
    totals = {
        "Average": "accuracy",
        "Components of a class": "components",
        "Training, ms a fold": "training_ms",
        "Scoring, ms a clip": "scoring_ms",
    }
    rows += [[name, *(f"{run[key]:.2f}" for run in full)] for name, key in totals.items()]
    report.add_table("Table 1: accuracy %", ["Class", *_METHODS], rows)
    report.add_table(
        "Table 2: accuracy % by adapted parameters",
        ["Adapted", *_METHODS[1::2]],
        ([s.upper(), *(f"{runs[m, s]['accuracy']:.1f}" for m in _METHODS[1::2])] for s in _SUBSETS),
    )
    report.add_table(
        "Table 3: confusion % of vb-gmm-ubm",
        ["Truth", *labels],
        (
            [label, *(f"{share:.1f}" for share in row)]
            for label, row in zip(labels, full[-1]["confusion"], strict=True)
        ),
    )
    return report


def _run(examples: Sequence[TrainingClip], labels: list[str], recipe: Recipe) -> dict[str, Any]:
    truths, answers, sizes, training_s, scoring_s = [], [], [], [], []
    for (training, test), seed in product(splits(examples), range(_N_SEEDS)):
        present = sorted({example.label for example in training})
        classes = [[e.features["wide"] for e in training if e.label == label] for label in present]
        started = time.perf_counter()
        mixtures = ClassMixtures.fit(
            TrainingSet(classes, np.zeros((0, 0))), recipe, np.random.default_rng(seed)
        )
        training_s.append(time.perf_counter() - started)
        sizes += [
            len(model.means) for model in (*(mixtures.points or ()), *(mixtures.posteriors or ()))
        ]
        for example in test:
            started = time.perf_counter()
            scores = mixtures.assess(example.features["wide"].segments).scores.sum(axis=0)
            answers.append(labels.index(present[scores.argmax()]))
            scoring_s.append(time.perf_counter() - started)
            truths.append(labels.index(example.label))
    counts = confusion_matrix(np.array(truths), np.array(answers), len(labels))
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        "accuracy": float(100 * counts.trace() / counts.sum()),
        "recalls": shares.diagonal().tolist(),
        "confusion": shares.tolist(),
        "components": float(np.mean(sizes)),
        "training_ms": 1000 * float(np.mean(training_s)),
        "scoring_ms": 1000 * float(np.median(scoring_s)),
    }
