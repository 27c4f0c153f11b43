from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest

from earmark.audio.decode import decode
from earmark.bundles.archive import Card, pack, read_model
from earmark.sounds.experts.perceptron import Perceptron
from earmark.sounds.model import CrossCheck, SoundModel, Verdict
from earmark.sounds.recipe import Method, Recipe
from earmark.sounds.training_set import TrainingSet
from earmark.training.augment import coloured_noise, lossy, mix
from earmark.training.sounds.background import Background, builtin_background
from earmark.training.sounds.classifier import train_classifier
from earmark.training.sounds.examples import prepare_example, source_folds
from tests.signals import RATE, clip, hiss, silence, sound, tone, wav

LABELS = ("beep", "knock", "wind")


def camera(samples):
    return decode(wav(samples, 8000, "ALAW")).samples


@cache
def example(label, seed, heard=None, seconds=2, source=None, recorder=np.asarray):
    samples = recorder(sound(heard or label, seed, seconds))
    return prepare_example(f"{label}{seed}", label, source or f"{label}{seed}", samples)


def train(examples, **recipe):
    return train_classifier(examples, Recipe(**recipe), np.random.default_rng(0))


def labels_given(model, change=np.asarray):
    return [model.answer(model.classify(change(sound(label, 99))))[0] for label in LABELS]


def answers(model, change=np.asarray):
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
    # Each clip gives one frame of the 14 features: too few to adapt a full covariance to a class.
    adapt = "wm" if covariance == "full" else "wmv"
    model, validation = train(
        examples, method=method, covariance=covariance, components=4, adapt=adapt
    )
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


def test_gusts_hum_and_hiss_are_unknown_though_nobody_taught_them(model):
    strangers = [tone(120), hiss(), hiss(level=0.003), clip("stranger"), camera(clip("music"))]
    assert [model.answer(model.classify(samples))[0] for samples in strangers] == [None] * 5


def in_a_long_quiet_clip(samples):
    room = 0.02 * coloured_noise(np.random.default_rng(1), 30 * RATE)
    room[20 * RATE :][: len(samples)] += samples
    return room


@pytest.mark.parametrize(
    "change",
    [
        camera,
        in_a_long_quiet_clip,
        lambda samples: lossy(samples, np.random.default_rng(0)),
        lambda samples: mix(samples, coloured_noise(np.random.default_rng(2), len(samples)), 15),
    ],
    ids=["8 kHz", "in a long quiet clip", "through a codec", "over noise"],
)
def test_a_sound_keeps_its_label(model, change):
    assert labels_given(model, change) == list(LABELS)


@pytest.mark.parametrize("by_camera", [LABELS, ["knock"]])
def test_the_recorder_is_not_learnt_as_the_class(by_camera):
    model, _ = train(
        [
            example(label, seed, recorder=camera) if label in by_camera else example(label, seed)
            for label in LABELS
            for seed in range(4)
        ]
    )
    assert list(model.back_ends) == ["narrow"]
    assert labels_given(model) == labels_given(model, camera) == list(LABELS)


def test_a_class_above_a_cameras_band_is_not_an_answer_to_a_camera():
    def whistle(seed):
        return tone(6000 + 100 * seed) * np.hanning(2 * RATE).astype("f")

    high = [prepare_example(f"{seed}", "whistle", f"{seed}", whistle(seed)) for seed in range(3)]
    model, _ = train([*high, *(example("knock", seed) for seed in range(3))])
    assert model.answer(model.classify(whistle(1.5)))[0] == "whistle"
    assert model.classify(camera(hiss())).posteriors[model.labels.index("whistle")] == 0


def test_the_perceptron_tells_classes_from_each_other_and_from_the_rest(examples):
    classes = [[e.features["wide"] for e in examples if e.label == label] for label in LABELS]
    data = TrainingSet(classes, builtin_background().textures["wide"])
    expert = Perceptron.fit(data, Recipe(), np.random.default_rng(0))
    probes = [example(label, 99) for label in LABELS] + [prepare_example("", "", "", clip("music"))]
    found = expert.assess([probe.features["wide"].segments[0] for probe in probes])
    assert found.scores[:3].argmax(axis=1).tolist() == [0, 1, 2]
    assert (found.distances["perceptron_others"][:, 0] > np.log(0.5)).tolist() == [0, 0, 0, 1]


def test_other_sounds_of_ones_own_replace_the_built_in_ones(examples):
    others = Background.of([e for e in examples if e.label == "wind"], np.random.default_rng(0))
    taught = [e for e in examples if e.label != "wind"]
    model, _ = train_classifier(taught, Recipe(), np.random.default_rng(0), background=others)
    assert labels_given(model) == ["beep", "knock", None]


def test_a_cross_check_turns_disagreement_into_null():
    first, second = Verdict(np.array([0.9, 0.1]), 0.3), Verdict(np.array([0.1, 0.9]), 0.3)
    assert CrossCheck().is_due(first)
    assert CrossCheck().joined(first, first).unknown_posterior < 0.4
    assert CrossCheck().joined(first, second).unknown_posterior > 0.6


def test_muted_examples_are_the_suspects_and_earn_no_accuracy():
    muted = [prepare_example(f"muted{n}", "beep", f"muted{n}", silence(1)) for n in range(5)]
    knocks = [example("knock", seed) for seed in range(3)]
    assert train([*muted, *knocks])[1].accuracy is None
    model, validation = train([*muted, *knocks, example("beep", 0), example("beep", 1)])
    assert [suspect.example for suspect in validation.suspects] == [e.name for e in muted]
    assert answers(model)[:2] == ["beep", "knock"]
    assert model.answer(model.classify(silence(1)))[0] is None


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


def test_given_folds_that_split_a_source_earn_no_accuracy():
    cuts = [
        replace(example(label, seed, source=label), fold=str(seed))
        for label in ("beep", "wind")
        for seed in range(2)
    ]
    assert train(cuts)[1].accuracy is None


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
