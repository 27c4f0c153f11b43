import sys

import numpy as np
import pytest

from earmark.features.cepstra import CepstraConfig, cepstra
from earmark.features.spectrum import power_spectrogram
from earmark.mixtures.fitting import MixtureConfig, fit_em, fit_vb
from earmark.mixtures.statistics import accumulate
from earmark.training.e_steps import quickest_e_step
from earmark.training.pruned import accumulate_pruned
from tests.signals import enrolment, silence


@pytest.fixture(scope="module")
def frames():
    """Speech, with digital silence, on which components collapse."""
    audio = np.concatenate([enrolment("voice-a"), silence(2), enrolment("voice-b")])
    return cepstra(power_spectrogram(audio), CepstraConfig(16))


def assert_alike(frames, density):
    found, exact = accumulate_pruned(frames, density), accumulate(frames.astype("d"), density)
    assert found.log_likelihood == pytest.approx(exact.log_likelihood, 1e-4, 2e-3 * len(frames))
    for part in ("counts", "first", "second"):
        expected = getattr(exact, part)
        assert np.linalg.norm(getattr(found, part) - expected) <= 2e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize(("fit", "size"), [(fit_em, 1), (fit_em, 40), (fit_em, 100), (fit_vb, 100)])
def test_pruning_keeps_the_statistics(frames, rng, fit, size):
    """Many mixtures, since only some have a component sharp enough to suffer from rounding."""
    for _ in range(20):
        model = fit(frames, MixtureConfig(size, max_passes=5), rng).model
        assert_alike(np.tile(frames, (2, 1)), model.density)


@pytest.mark.parametrize("scale", [0, 3, 300])
def test_frames_far_from_every_component_still_find_their_nearest(frames, rng, scale):
    model = fit_em(frames, MixtureConfig(100, max_passes=5), rng).model
    assert_alike((scale * rng.normal(size=(500, 48))).astype("f"), model.density)


def test_large_mixtures_are_pruned_where_the_compiler_is_installed(monkeypatch):
    assert (quickest_e_step(8), quickest_e_step(256)) == (accumulate, accumulate_pruned)
    monkeypatch.setitem(sys.modules, "numba", None)
    assert quickest_e_step(256) is accumulate
