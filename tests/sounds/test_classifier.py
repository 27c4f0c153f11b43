from typing import get_args

import numpy as np
import pytest

from earmark.bundles.archive import Card, pack, read_model
from earmark.sounds.model import SoundModel
from earmark.sounds.recipe import Method, Recipe
from earmark.training.sounds.classifier import train_classifier
from earmark.training.sounds.examples import prepare_example, source_folds
from tests.signals import clip, hiss, silence, sound

LABELS = ("beep", "knock", "wind")


def example(label, seed, heard=None, seconds=2, source=None):
    samples = sound(heard or label, seed, seconds)
    return prepare_example(f"{label}{seed}", label, source or f"{label}{seed}", samples)


def train(examples, **recipe):
    return train_classifier(examples, Recipe(**recipe), np.random.default_rng(0))


def answers(model, change=lambda samples: samples):
    return [
        model.labels[model.classify(change(sound(label, 99))).posteriors.argmax()]
        for label in LABELS
    ]


@pytest.fixture(scope="module")
def examples():
    return [example(label, seed) for label in LABELS for seed in range(8)]


@pytest.fixture(scope="module")
def model(examples):
    return train(examples)[0]


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
@pytest.mark.parametrize("method", get_args(Method))
def test_every_method_learns_and_survives_a_bundle(examples, method, covariance):
    model, validation = train(examples, method=method, covariance=covariance, components=4)
    assert validation.accuracy > 0.8
    assert answers(read_model(pack(Card("sounds", "x"), model), SoundModel)) == list(LABELS)


@pytest.mark.parametrize("method", get_args(Method))
def test_every_method_learns_from_three_short_examples(method):
    few = [example(label, seed) for label in LABELS for seed in range(3)]
    assert answers(train(few, method=method)[0]) == list(LABELS)


def test_gain_and_leading_silence_change_nothing(model):
    clean = model.classify(sound("knock", 99)).posteriors
    for changed in (
        0.1 * sound("knock", 99),
        np.concatenate([silence(20), 10 * sound("knock", 99)]),
    ):
        assert model.classify(changed).posteriors == pytest.approx(clean, abs=1e-3)


def test_a_sound_unlike_every_class_is_unknown(model):
    assert all(model.classify(clip(name)).unknown_posterior > 0.5 for name in ("voice-a", "music"))
    assert all(model.classify(sound(label, 99)).unknown_posterior < 0.5 for label in LABELS)
    assert model.classify(silence(1)).unknown_posterior > 0.5


def test_one_example_of_each_class_is_enough():
    model, validation = train([example(label, 0) for label in LABELS])
    assert validation.accuracy is None
    assert answers(model) == list(LABELS)


def test_unbalanced_classes_and_lengths():
    many = [example("wind", seed) for seed in range(30)]
    model, _ = train(
        [
            *many,
            example("beep", 0, seconds=120),
            example("knock", 0, seconds=0.2),
            example("knock", 1),
        ]
    )
    assert answers(model) == list(LABELS)
    assert answers(model, lambda samples: np.tile(samples, 30)) == list(LABELS)


def test_a_mislabelled_example_is_pointed_out(examples):
    (suspect,) = train([*examples, example("beep", 50, heard="wind")])[1].suspects
    assert (suspect.example, suspect.sounds_like) == ("beep50", "wind")


def test_silence_can_be_a_class():
    model, _ = train([example("beep", 0), prepare_example("0", "quiet", "0", hiss(2, 1e-4))])
    assert model.labels[model.classify(silence(1)).posteriors.argmax()] == "quiet"
    assert model.labels[model.classify(sound("beep", 9)).posteriors.argmax()] == "beep"


def test_a_source_stays_in_one_fold_and_a_lone_one_is_always_trained_on():
    plan = [
        ("beep", "a"),
        ("beep", "a"),
        ("beep", "b"),
        ("knock", "b"),
        ("knock", "c"),
        ("wind", "d"),
    ]
    folds = source_folds([example(label, 0, source=source) for label, source in plan], 5)
    assert folds[0] == folds[1] != folds[2] == folds[3] != folds[4]
    assert folds[5] == -1
