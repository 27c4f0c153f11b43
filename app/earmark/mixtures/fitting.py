"""One loop for EM, MAP and VB. It sees the data only through an E step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, Literal, TypeVar

import numpy as np

from earmark.audio import Floats
from earmark.mixtures.gaussian import GaussianMixture, diagonal_blocks
from earmark.mixtures.statistics import (
    Density,
    Statistics,
    accumulate,
    chunks,
    exponentiate,
    weighted_statistics,
)
from earmark.mixtures.variational import BayesianMixture

Model = TypeVar("Model", GaussianMixture, BayesianMixture)
EStep = Callable[[Density], Statistics]

SEEDING_FRAMES = 50_000
_K_MEANS_PASSES = 4


@dataclass(frozen=True)
class MixtureConfig:
    n_components: int
    covariance: Literal["diagonal", "full"] = "diagonal"
    max_passes: int = 30
    tolerance: float = 1e-3
    """Stop when a pass gains less than this for each frame, in nats."""
    ridge: float = 1e-3
    """EM adds this share of the data's variance to each component's."""
    concentration: float = 1e-3
    """VB's Dirichlet prior. Small values switch unused components off."""


@dataclass(frozen=True)
class Fit(Generic[Model]):
    model: Model
    bounds: list[float]
    """The objective after each pass: the log likelihood, or VB's lower bound."""


def iterate(
    e_step: EStep,
    statistics: Statistics,
    m_step: Callable[[Statistics], tuple[Model, float]],
    config: MixtureConfig,
) -> Fit[Model]:
    """`m_step` returns a model, and the penalty that the objective charges for it."""
    bounds: list[float] = []
    while True:
        model, penalty = m_step(statistics)
        statistics = e_step(model.density)
        bounds.append(statistics.log_likelihood - penalty)
        gain = abs(bounds[-1] - bounds[-2]) if len(bounds) > 1 else np.inf
        if len(bounds) >= config.max_passes or gain <= config.tolerance * statistics.counts.sum():
            return Fit(model, bounds)


def iterate_vb(
    e_step: EStep, statistics: Statistics, prior: BayesianMixture, config: MixtureConfig
) -> Fit[BayesianMixture]:
    def m_step(statistics: Statistics) -> tuple[BayesianMixture, float]:
        posterior = prior.updated(statistics)
        return posterior, posterior.divergence_from(prior)

    return iterate(e_step, statistics, m_step, config)


def fit_em(
    frames: Floats, config: MixtureConfig, rng: np.random.Generator, e_step: EStep | None = None
) -> Fit[GaussianMixture]:
    """With `e_step` over a larger corpus, `frames` is just a sample to start from."""
    ridge = config.ridge * spread(frames)
    return iterate(
        e_step or partial(accumulate, frames),
        _k_means(frames, config, rng),
        lambda statistics: (GaussianMixture.most_likely(statistics, ridge), 0),
        config,
    )


def fit_vb(
    frames: Floats, config: MixtureConfig, rng: np.random.Generator, e_step: EStep | None = None
) -> Fit[BayesianMixture]:
    """Components that end up with less than one frame are pruned."""
    start = _k_means(frames, config, rng)
    ones = np.ones(len(start.counts))
    covariance = diagonal_blocks(spread(frames), start.second.shape[-1])
    overall = GaussianMixture(
        ones / len(ones), np.outer(ones, frames.mean(axis=0)), np.stack([covariance] * len(ones))
    )
    prior = BayesianMixture.around(
        overall, weights=config.concentration * ones, means=ones, covariances=0 * ones
    )
    fit = iterate_vb(e_step or partial(accumulate, frames), start, prior, config)
    counts = fit.model.concentrations - config.concentration
    return Fit(fit.model.select(counts >= min(1, counts.max())), fit.bounds)


def to_gaussian(posterior: BayesianMixture, frames: Floats, ridge: float) -> GaussianMixture:
    """A UBM from Student-t responsibilities: eq. 4 and 5 of the clip classification paper."""
    statistics = accumulate_predictive(frames, posterior)
    return GaussianMixture.most_likely(statistics, ridge * spread(frames))


def accumulate_predictive(frames: Floats, posterior: BayesianMixture) -> Statistics:
    parts = []
    for chunk in chunks(frames, 4096):
        responsibilities = posterior.predictive_log_joint(chunk)
        responsibilities /= exponentiate(responsibilities)[0][:, None]
        parts.append(weighted_statistics(chunk, responsibilities, posterior.block_size))
    return sum(parts[1:], parts[0])


def spread(frames: Floats) -> Floats:
    """Each feature's variance, positive even if it is constant."""
    variances = frames.var(axis=0, dtype=np.float64)
    return np.asarray(variances + 1e-3 * np.square(frames).mean(axis=0) + 1e-6)


def _k_means(frames: Floats, config: MixtureConfig, rng: np.random.Generator) -> Statistics:
    frames = frames[rng.permutation(len(frames))[:SEEDING_FRAMES]]
    size = frames.shape[1] if config.covariance == "full" else 1
    means = frames[: config.n_components].astype(np.float64)
    # Equal, narrow components make the E step assign each frame to its nearest centre.
    precisions = np.stack([diagonal_blocks(30 / spread(frames), size)] * len(means))
    for _ in range(_K_MEANS_PASSES):
        statistics = accumulate(frames, Density.quadratic(np.zeros(len(means)), means, precisions))
        means = (statistics.first + 1e-3 * means) / (statistics.counts[:, None] + 1e-3)
    return statistics
