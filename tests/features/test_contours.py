"""Each of the 14 clip features, on signals whose answers are known."""

import numpy as np
import pytest

from earmark.features.contours import NAMES, contour_features
from earmark.features.spectrum import power_spectrogram
from tests.signals import RATE, hiss, silence, tone

TIME = np.arange(int(1.515 * RATE)) / RATE


def features(samples):
    samples = np.resize(samples, len(TIME)).astype("f")
    (row,) = contour_features(samples, power_spectrogram(samples))
    return dict(zip(NAMES, row, strict=True))


def tremolo(hz, depth=0.5):
    return np.sin(2 * np.pi * 1000 * TIME) * (1 + depth * np.sin(2 * np.pi * hz * TIME)) / 2


def test_windows_are_a_second_and_a_half_every_half_second():
    samples = hiss(5.015)
    assert contour_features(samples, power_spectrogram(samples)).shape == (8, 14)


def test_a_steady_tone():
    found = features(tone(400))
    for name in (
        "volume_deviation",
        "volume_range",
        "volume_undulation",
        "zcr_deviation",
        "non_pitch_ratio",
        "pitch_deviation_hz",
    ):
        assert found[name] == pytest.approx(0, abs=0.01), name
    assert found["non_silence_ratio"] == found["similar_pitch_ratio"] == 1
    assert found["centroid_hz"] == pytest.approx(400, abs=5)
    assert found["bandwidth_hz"] < 50


def test_volume_of_a_tremolo():
    found = features(tremolo(4))
    assert found["volume_deviation"] == pytest.approx(0.5 / np.sqrt(2) / 1.5, rel=0.04)
    assert found["volume_range"] == pytest.approx(1 - 0.5 / 1.5, rel=0.04)
    assert found["volume_undulation"] == pytest.approx(4 * 2 * (1 - 0.5 / 1.5), rel=0.05)


def test_modulation_energy_is_that_near_4_hz():
    assert features(tremolo(4))["modulation_4hz"] > 0.98
    assert features(tremolo(10))["modulation_4hz"] < 0.02


def test_two_tones_in_turn():
    found = features(np.concatenate([tone(200, 0.76), tone(400, 0.76)]))
    assert found["pitch_deviation_hz"] == pytest.approx(100, rel=0.03)
    assert found["zcr_deviation"] == pytest.approx(2 * 100 / RATE, rel=0.1)
    assert found["centroid_hz"] == pytest.approx(300, rel=0.03)
    assert found["bandwidth_hz"] == pytest.approx(100, rel=0.1)


def test_a_third_each_of_tone_noise_and_silence():
    found = features(np.concatenate([tone(250, 0.5), hiss(0.5, 0.3), silence(0.52)]))
    assert found["non_silence_ratio"] == pytest.approx(2 / 3, abs=0.02)
    assert found["similar_pitch_ratio"] == pytest.approx(1 / 3, abs=0.02)
    assert found["non_pitch_ratio"] == pytest.approx(1 / 3, abs=0.02)


def test_white_noise_fills_the_bands_by_their_width():
    found = features(hiss())
    assert found["centroid_hz"] == pytest.approx(4000, rel=0.03)
    assert found["bandwidth_hz"] == pytest.approx(8000 / np.sqrt(12), rel=0.03)
    assert [found[name] for name in NAMES[-3:]] == pytest.approx(
        np.diff([0, 630, 1720, 4400]) / 8000, abs=0.015
    )


@pytest.mark.parametrize(
    ("hz", "name"), [(300, "ratio_0_630"), (1000, "ratio_630_1720"), (3000, "ratio_1720_4400")]
)
def test_a_tone_lies_in_its_band(hz, name):
    assert features(tone(hz))[name] > 0.98
