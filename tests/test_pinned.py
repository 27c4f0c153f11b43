"""The answers of the built-in models, and of bundles in format 1 as their release gave them."""

import numpy as np
import pytest

from earmark import Earmark
from tests.releases import released_file
from tests.signals import clip, enrolment, sound, wav

# The llrs of voice-a and voice-b, a stranger's posterior, the threshold, and seconds of speech.
SPEAKERS = {
    "speakers": {
        ("voice-a", 16000): [9.276, -7.597, 0.0, 3.696, 4.53],
        ("voice-a", 8000): [6.579, -6.92, 0.003, 3.104, 4.47],
        ("voice-b", 16000): [-8.954, 10.596, 0.0, 3.844, 3.78],
        ("voice-b", 8000): [-7.91, 10.401, 0.0, 2.574, 3.78],
        ("stranger", 16000): [-9.02, -9.024, 1.0, 2.146, 3.82],
        ("stranger", 8000): [-7.159, -7.433, 0.999, 2.146, 3.81],
    },
    "speakers-gmm": {
        ("voice-a", 16000): [11.465, -2.856, 0.0, 1.9, 4.53],
        ("voice-a", 8000): [8.997, -3.962, 0.0, 1.9, 4.47],
        ("voice-b", 16000): [-1.965, 11.895, 0.0, 1.9, 3.78],
        ("voice-b", 8000): [-3.172, 8.996, 0.0, 1.9, 3.78],
        ("stranger", 16000): [-4.694, -4.072, 0.987, 1.9, 3.82],
        ("stranger", 8000): [-2.705, -3.413, 0.952, 1.9, 3.81],
    },
}
BUILT_IN = {
    "speakers": {
        ("voice-a", 16000): [4.548, -5.156, 0.013, 1.871, 4.53],
        ("voice-a", 8000): [4.047, -5.003, 0.017, 1.661, 4.34],
        ("voice-b", 16000): [-5.939, 5.298, 0.005, 1.677, 3.78],
        ("voice-b", 8000): [-5.669, 4.937, 0.007, 1.675, 3.78],
        ("stranger", 16000): [-7.35, -5.619, 0.994, 1.274, 3.81],
        ("stranger", 8000): [-6.677, -4.773, 0.989, 1.49, 3.81],
    },
    "speakers-gmm": {
        ("voice-a", 16000): [3.235, -3.082, 0.052, 1.988, 4.53],
        ("voice-a", 8000): [2.615, -3.732, 0.09, 1.958, 4.34],
        ("voice-b", 16000): [-3.713, 3.038, 0.056, 1.862, 3.78],
        ("voice-b", 8000): [-2.902, 2.801, 0.084, 2.075, 3.78],
        ("stranger", 16000): [-5.216, -5.692, 0.99, 1.501, 3.81],
        ("stranger", 8000): [-2.925, -4.029, 0.947, 1.902, 3.81],
    },
}
SOUNDS = {
    "music": ["music", 0.9999, 0.0004],
    "speech": ["speech", 1.0, 0.0],
    "knock": ["clock-tick", 0.7042, 0.0723],
    "wind": ["music", 0.9233, 0.065],
}
TIMELINE = [[0.0, 4.8, "voice-a", 1.0], [5.0, 9.7, None, 1.0], [17.8, 22.0, "voice-b", 1.0]]


def use_released(service, name, folder):
    """As a user's own model, which is never replaced unasked."""
    # ZIP readers pass over what precedes an archive, and it makes the model another.
    (folder / "mine.earmark").write_bytes(
        b"mine" + released_file(f"app/earmark/builtin/{name}.earmark")
    )
    service.models.use(service.models.add(folder / "mine.earmark").id)


def enrol(service):
    for voice, method in (("voice-a", "vb"), ("voice-b", "map")):
        service.enroll(voice, wav(enrolment(voice)), method=method)


def answer(service, voice, rate):
    found = service.identify(wav(clip(voice), rate))
    llrs = [candidate.llr for candidate in sorted(found.candidates, key=lambda c: c.speaker)]
    return [*llrs, found.unknown_posterior, found.threshold, found.speech_seconds]


@pytest.mark.parametrize("name", SPEAKERS)
def test_built_in_speakers(store, name):
    with Earmark(store) as service:
        service.models.use(name)
        enrol(service)
        for probe, expected in BUILT_IN[name].items():
            assert answer(service, *probe) == pytest.approx(expected, abs=0.1), probe


@pytest.mark.parametrize("name", SPEAKERS)
def test_speakers(store, tmp_path, name):
    with Earmark(store) as service:
        use_released(service, name, tmp_path)
        enrol(service)
        for probe, expected in SPEAKERS[name].items():
            assert answer(service, *probe) == pytest.approx(expected, abs=0.05), probe


def test_sounds(store, tmp_path):
    clips = {"music": clip("music"), "speech": clip("voice-a")}
    with Earmark(store) as service:
        use_released(service, "sounds", tmp_path)
        for name, expected in SOUNDS.items():
            found = service.classify(wav(clips[name] if name in clips else sound(name, 0)))
            best = found.classes[0]
            assert [best.label, best.posterior, found.unknown_posterior] == pytest.approx(
                expected, abs=0.005
            )


def test_a_timeline(store, tmp_path):
    samples = np.concatenate([clip(name) for name in ("voice-a", "stranger", "music", "voice-b")])
    with Earmark(store) as service:
        use_released(service, "speakers", tmp_path)
        enrol(service)
        found = service.timeline(wav(samples)).speakers
    for turn, expected in zip(found, TIMELINE, strict=True):
        assert [turn.start, turn.end] == pytest.approx(expected[:2], abs=0.3)
        assert [turn.speaker, turn.posterior] == pytest.approx(expected[2:], abs=0.01)
