import numpy as np
import pytest

from earmark import Earmark
from earmark.sounds.model import SoundModel
from tests.signals import RATE, clip, enrolment, wav


def talk(seconds):
    return np.resize(enrolment("voice-a"), seconds * RATE)


def music(seconds):
    return np.resize(clip("music"), seconds * RATE)


def spans(store, *parts):
    with Earmark(store) as service:
        return service.timeline(wav(np.concatenate(parts))).sounds


def test_what_lies_between_the_judged_steps_is_found(store):
    found = spans(store, music(3), talk(7), music(5), talk(12), music(6), talk(6))
    assert [span.label for span in found] == ["music", "speech"] * 3
    assert [span.start for span in found] == pytest.approx([0, 3, 10, 15, 27, 33], abs=1.6)


def test_little_of_long_talk_is_classified(store, monkeypatch):
    classify, windows = SoundModel.classify, []

    def counted(model, samples):
        windows.append(len(samples) == 3.5 * RATE)
        return classify(model, samples)

    monkeypatch.setattr(SoundModel, "classify", counted)
    assert [span.label for span in spans(store, talk(45))] == ["speech"]
    assert 0 < sum(windows) <= 8
