import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats
from scipy.special import logsumexp, softmax

from earmark.mixtures.adaptation import Relevance, adapt, top_c_log_likelihoods
from earmark.mixtures.gaussian import GaussianMixture
from earmark.mixtures.statistics import accumulate

SUBSETS = ["w", "m", "v", "wm", "wv", "mv", "wmv"]
block_sizes = pytest.mark.parametrize("size", [1, 4], ids=["diagonal", "full"])


def random_mixture(rng, size, n_components=6):
    roots = rng.normal(size=(n_components, 4 // size, size, size))
    covariances = roots @ roots.swapaxes(2, 3) + np.eye(size)
    means = rng.normal(0, 2, (n_components, 4))
    return GaussianMixture(rng.dirichlet(np.full(n_components, 5)), means, covariances)


def slow_log_joint(mixture, frames):
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    return np.column_stack(
        [
            np.log(w) + stats.multivariate_normal(m, linalg.block_diag(*c)).logpdf(frames)
            for w, m, c in parts
        ]
    )


def relevance_for(subset):
    return Relevance(*(16 if letter in subset else None for letter in "wmv"))


@block_sizes
@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-9), ("f4", 1e-3)])
def test_statistics_match_the_plain_formulas(rng, size, dtype, tolerance):
    mixture, frames = random_mixture(rng, size), rng.normal(0, 2, (1000, 4))
    log_joint = slow_log_joint(mixture, frames)
    shares = softmax(log_joint, axis=1)
    found = accumulate(frames.astype(dtype), mixture.density)
    second = np.einsum("nk,ni,nj->kij", shares, frames, frames)
    second = second[:, None] if size == 4 else second.diagonal(0, 1, 2)[..., None, None]
    np.testing.assert_allclose(found.counts, shares.sum(axis=0), atol=tolerance)
    np.testing.assert_allclose(found.first, shares.T @ frames, atol=tolerance)
    np.testing.assert_allclose(found.second, second, atol=3 * tolerance)
    assert found.log_likelihood == pytest.approx(
        logsumexp(log_joint, axis=1).sum(), abs=10 * tolerance
    )


@given(st.integers(0, 900))
def test_statistics_add_wherever_the_frames_are_split(cut):
    rng = np.random.default_rng(0)
    density, frames = random_mixture(rng, 1).density, rng.normal(size=(900, 4))
    whole = accumulate(frames, density)
    parts = accumulate(frames[:cut], density) + accumulate(frames[cut:], density)
    for name in ("counts", "first", "second", "log_likelihood"):
        np.testing.assert_allclose(getattr(parts, name), getattr(whole, name))


@block_sizes
@pytest.mark.parametrize("subset", SUBSETS)
def test_empty_statistics_return_the_ubm(rng, size, subset):
    ubm = random_mixture(rng, size)
    adapted = adapt(ubm, accumulate(np.empty((0, 4)), ubm.density), relevance_for(subset))
    for name in ("weights", "means", "covariances"):
        np.testing.assert_allclose(getattr(adapted, name), getattr(ubm, name))


@block_sizes
@pytest.mark.parametrize("subset", SUBSETS)
def test_only_the_chosen_parameters_move_and_the_fit_improves(rng, size, subset):
    ubm, frames = random_mixture(rng, size), rng.normal(3, 0.5, (300, 4))
    before = accumulate(frames, ubm.density)
    adapted = adapt(ubm, before, relevance_for(subset))
    for letter, name in zip("wmv", ("weights", "means", "covariances"), strict=True):
        assert np.array_equal(getattr(adapted, name), getattr(ubm, name)) == (letter not in subset)
    assert (np.linalg.eigvalsh(adapted.covariances) > 0).all()
    assert accumulate(frames, adapted.density).log_likelihood > before.log_likelihood


def test_adaptation_matches_the_scalar_formulas(rng):
    ubm, frames = random_mixture(rng, 1, n_components=1), rng.normal(1, 2, (48, 4))
    adapted = adapt(ubm, accumulate(frames, ubm.density), Relevance(16, 16, 16))
    mean = 0.75 * frames.mean(axis=0) + 0.25 * ubm.means
    square = 0.75 * np.square(frames).mean(axis=0) + 0.25 * (ubm.variances + ubm.means**2)
    np.testing.assert_allclose(adapted.means, mean)
    np.testing.assert_allclose(adapted.variances, square - mean**2)


@block_sizes
def test_top_c_with_every_component_is_exact(rng, size):
    ubm, frames = random_mixture(rng, size), rng.normal(0, 2, (300, 4))
    models = [
        adapt(ubm, accumulate(frames[i::3], ubm.density), Relevance(8, 8, 8)) for i in range(3)
    ]
    exact = np.column_stack([logsumexp(slow_log_joint(m, frames), axis=1) for m in models])
    np.testing.assert_allclose(top_c_log_likelihoods(frames, ubm, models, 6), exact)
    shortfall = exact - top_c_log_likelihoods(frames, ubm, models, 3)
    assert shortfall.min() >= 0
    assert 0 < shortfall.mean() < 0.1
