"""The speaker paper's three models, iterated to convergence with the UBM as the prior.

Equation numbers are that paper's. Serving adapts in one pass instead; see `gmm`.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import optimize

from earmark.audio import Floats
from earmark.mixtures.fitting import MixtureConfig, iterate, iterate_vb
from earmark.mixtures.gaussian import GaussianMixture
from earmark.mixtures.statistics import Density, Statistics, accumulate
from earmark.mixtures.variational import BayesianMixture

_STRENGTH_RANGE = (1, 1e5)
_VARIANCE_FLOOR_SHARE = 1e-3


@dataclass(frozen=True)
class IteratedSpeaker:
    density: Density
    """For VB, its likelihood is the bound on the predictive (eq. 12). The highest wins (eq. 13)."""
    strength: float
    bound: float


def ubm_prior(ubm: GaussianMixture, strength: float) -> BayesianMixture:
    """Eq. 17, with the scatter set so that the expected precision is the UBM's."""
    counts = strength * ubm.weights
    return BayesianMixture.around(ubm, weights=counts, means=counts, covariances=counts)


def fit_speaker(
    frames: Floats,
    ubm: GaussianMixture,
    method: Literal["ml", "map", "vb"],
    strength: float | None = 100,
    max_passes: int = 20,
) -> IteratedSpeaker:
    """`strength` is T̄. None chooses the one that maximises VB's bound for this speaker."""
    e_step, config = (
        partial(accumulate, frames),
        MixtureConfig(len(ubm.weights), max_passes=max_passes),
    )
    start = e_step(ubm.density)
    if strength is None:
        strength = _best_strength(frames, ubm, start, config)
    prior = ubm_prior(ubm, strength)
    if method == "vb":
        fit = iterate_vb(e_step, start, prior, config)
        return IteratedSpeaker(fit.model.density, strength, fit.bounds[-1])

    def m_step(statistics: Statistics) -> tuple[GaussianMixture, float]:
        if method == "map":
            return prior.updated(statistics).point_estimate(), 0
        floor = _VARIANCE_FLOOR_SHARE * ubm.variances.mean(axis=0)
        return GaussianMixture.most_likely(statistics, floor), 0

    point = iterate(e_step, start, m_step, config)
    return IteratedSpeaker(point.model.density, strength, point.bounds[-1])


def _best_strength(
    frames: Floats, ubm: GaussianMixture, statistics: Statistics, config: MixtureConfig
) -> float:
    """T̄ is one more parameter of the bound, so each M step maximises over it too."""
    strengths = []

    def m_step(statistics: Statistics) -> tuple[BayesianMixture, float]:
        def cost(log_strength: float) -> float:
            prior = ubm_prior(ubm, np.exp(log_strength))
            posterior = prior.updated(statistics)
            return posterior.divergence_from(prior) - posterior.density.expected_log_joint(
                statistics
            )

        best = optimize.minimize_scalar(
            cost, bounds=np.log(_STRENGTH_RANGE), options={"xatol": 0.1}
        )
        strengths.append(float(np.exp(best.x)))
        prior = ubm_prior(ubm, strengths[-1])
        posterior = prior.updated(statistics)
        return posterior, posterior.divergence_from(prior)

    iterate(partial(accumulate, frames), statistics, m_step, config)
    return strengths[-1]
