from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.mixture import BayesianGaussianMixture

from earmark.mixtures.fitting import MixtureConfig, fit_em, fit_vb, iterate_vb, to_gaussian
from earmark.mixtures.statistics import accumulate, weighted_statistics
from earmark.mixtures.variational import BayesianMixture

CENTRES = np.array([[0, 0, 0], [8, 0, 2], [0, 8, -2], [8, 8, 6]])
covariances = pytest.mark.parametrize("covariance", ["diagonal", "full"])


@pytest.fixture
def frames(rng):
    return CENTRES[rng.integers(4, size=800)] + rng.normal(size=(800, 3))


def flat_prior(frames, n_components, size):
    ones = np.ones(n_components)
    scatters = np.tile(2 * np.eye(size), (n_components, 3 // size, 1, 1))
    return BayesianMixture(
        0.1 * ones, 0.5 * ones, np.outer(ones, frames.mean(axis=0)), 4 * ones, scatters
    )


@covariances
@pytest.mark.parametrize("fit", [fit_em, fit_vb])
def test_the_bound_never_falls(frames, rng, fit, covariance):
    bounds = fit(frames, MixtureConfig(7, covariance, 60, tolerance=0, ridge=1e-12), rng).bounds
    assert len(bounds) > 20
    assert np.diff(bounds).min() > -1e-7
    assert bounds[-1] > bounds[0] + 1


@pytest.mark.parametrize("size", [1, 3])
def test_the_bound_of_one_component_is_the_exact_evidence(frames, size):
    """The chain rule over Student-t predictives has every constant that the bound must have."""
    frames, prior = frames[:30], flat_prior(frames, 1, size)
    evidence, belief = 0.0, prior
    for frame in frames[:, None]:
        evidence += belief.predictive_log_likelihoods(frame)[0]
        belief = belief.updated(accumulate(frame, belief.density))
    fit = iterate_vb(
        partial(accumulate, frames), accumulate(frames, prior.density), prior, MixtureConfig(1)
    )
    assert fit.bounds[-1] == pytest.approx(evidence)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_full_covariance_vb_agrees_with_scikit_learn(frames, rng):
    start, prior = rng.dirichlet(np.full(5, 0.2), len(frames)), flat_prior(frames, 5, 3)

    class FromStart(BayesianGaussianMixture):
        def _initialize_parameters(self, x, *_, **__):
            self._initialize(x, start)

    def reference(n_passes):
        return FromStart(
            n_components=5,
            max_iter=n_passes,
            tol=0,
            reg_covar=0,
            weight_concentration_prior_type="dirichlet_distribution",
            weight_concentration_prior=0.1,
            mean_precision_prior=0.5,
            degrees_of_freedom_prior=4,
            covariance_prior=2 * np.eye(3),
        ).fit(frames)

    config = MixtureConfig(5, max_passes=16, tolerance=0)
    ours = iterate_vb(
        partial(accumulate, frames), weighted_statistics(frames, start, 3), prior, config
    ).model
    theirs = reference(15)
    np.testing.assert_allclose(ours.concentrations, theirs.weight_concentration_, rtol=1e-6)
    np.testing.assert_allclose(ours.means, theirs.means_, rtol=1e-6)
    np.testing.assert_allclose(
        ours.point_estimate().covariances[:, 0], theirs.covariances_, rtol=1e-6
    )


@covariances
def test_the_predictive_agrees_with_scipy(frames, rng, covariance):
    posterior = fit_vb(frames[:60], MixtureConfig(4, covariance), rng).model
    found = posterior.predictive_log_joint(frames[60:260])
    for k, blocks in enumerate(posterior.scatters):
        beta, size = posterior.mean_counts[k], posterior.block_size
        degrees = posterior.degrees[k] + 1 - size
        expected = np.log(posterior.concentrations[k] / posterior.concentrations.sum())
        for index, scatter in enumerate(blocks):
            part = slice(index * size, (index + 1) * size)
            t = stats.multivariate_t(
                posterior.means[k, part], scatter * (1 + beta) / (beta * degrees), degrees
            )
            expected = expected + t.logpdf(frames[60:260, part])
        np.testing.assert_allclose(found[:, k], expected)


@covariances
def test_vb_keeps_about_four_of_twenty_components(frames, rng, covariance):
    posterior = fit_vb(frames, MixtureConfig(20, covariance, 500, tolerance=1e-7), rng).model
    assert 4 <= len(posterior.means) <= 5
    ubm = to_gaussian(posterior, frames, 1e-6)
    assert ubm.weights.sum() == pytest.approx(1)
    assert np.linalg.norm(CENTRES[:, None] - ubm.means, axis=2).min(axis=1).max() < 0.4
    assert ubm.variances[ubm.weights.argmax()] == pytest.approx([1, 1, 1], abs=0.3)


@covariances
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("rows", [[[0, 0, 0]], [[300, -7, 1e-3]], [[1, 2, 3], [1, 2, 4]]])
@pytest.mark.parametrize("repeats", [1, 500])
def test_constant_or_duplicated_frames_give_no_nan(rng, covariance, dtype, rows, repeats):
    frames, config = np.tile(np.array(rows, dtype), (repeats, 1)), MixtureConfig(8, covariance)
    em, vb = fit_em(frames, config, rng), fit_vb(frames, config, rng)
    assert np.isfinite(em.bounds + vb.bounds).all()
    for model in (em.model, vb.model, to_gaussian(vb.model, frames, config.ridge)):
        assert np.isfinite(model.density.log_likelihoods(frames + 1)).all()
