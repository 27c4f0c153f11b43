import numpy as np
import pytest

from earmark.training import batches
from earmark.training.augment import Augmenter
from earmark.training.batches import GROUP_SIZE, SPEEDS, Batches
from earmark.training.voices import word_by_word
from tests.signals import RATE, enrolment


@pytest.fixture
def drawn(rng, monkeypatch):
    """From six speakers, of whom the even ones sound alike, and the odd ones."""
    monkeypatch.setattr(batches, "_LOOKALIKES", 3)
    monkeypatch.setattr(batches, "_NOT_SPEECH_SHARE", 0)
    monkeypatch.setattr(batches, "_NARROWED_SHARE", 0.5)
    speech = np.array_split(np.concatenate([enrolment("voice-a"), enrolment("voice-b")]), 6)
    corpus = {str(number): [samples] for number, samples in enumerate(speech)}
    source = Batches(corpus, Augmenter.simulate([], rng, size=3), rng)
    centres = np.eye(2)[np.arange(source.n_classes) // len(SPEEDS) % 2]
    features, labels = source.draw(12, 60, centres)
    return features.reshape(12, GROUP_SIZE, 60, -1), labels.reshape(12, GROUP_SIZE)


def test_a_group_is_of_lookalikes(drawn):
    kinds = drawn[1] // len(SPEEDS) % 2
    assert (kinds == kinds[:, :1]).all()
    assert set(kinds[:, 0]) == {0, 1}


def test_a_group_shares_its_band(drawn):
    without_treble = drawn[0][..., 66:].std(axis=2).max(axis=2) < 1e-3
    assert (without_treble == without_treble[:, :1]).all()
    assert set(without_treble[:, 0]) == {True, False}


def test_word_by_word_has_gaps_and_keeps_the_length(rng):
    steady = rng.standard_normal(4 * RATE).astype("f")
    words = word_by_word(steady, rng)
    sounding = words.reshape(-1, RATE // 100).any(axis=1)
    assert len(words) == len(steady)
    assert 0.5 < sounding.mean() < 0.85
    assert 4 <= np.count_nonzero(np.diff(sounding.astype(int)) > 0) <= 8
