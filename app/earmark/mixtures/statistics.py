"""The E step: frames to statistics, as two matrix products for each chunk."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from earmark.audio import Floats

_CHUNK_FRAMES = 384  # A chunk of responsibilities stays in the processor's cache.
_NEGLIGIBLE_LOG = -60  # Below this come denormal numbers, which are slow.


@dataclass(frozen=True)
class Statistics:
    counts: Floats
    """(n_components,)"""
    first: Floats
    """Sums of frames, (n_components, n_features)."""
    second: Floats
    """Sums of outer products, (n_components, n_blocks, size, size)."""
    log_likelihood: float = 0

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.counts + other.counts,
            self.first + other.first,
            self.second + other.second,
            self.log_likelihood + other.log_likelihood,
        )

    def scatter_about(self, means: Floats) -> Floats:
        """Σ γ (x − mean)(x − mean)ᵀ, shaped like `second`."""
        size = self.second.shape[-1]
        cross = outer(self.first, means, size)
        squares = per_block(self.counts) * outer(means, means, size)
        return self.second - cross - cross.swapaxes(-1, -2) + squares


def outer(left: Floats, right: Floats, size: int) -> Floats:
    """Row by row: two of (n, n_features) to (n, n_blocks, size, size)."""
    n_rows, n_blocks = len(left), left.shape[1] // size
    return left.reshape(n_rows, n_blocks, size, 1) * right.reshape(n_rows, n_blocks, 1, size)


def per_block(values: Floats) -> Floats:
    """One value for each component, shaped to scale covariances."""
    return values[:, None, None, None]


@dataclass(frozen=True)
class Density:
    """Each component's weighted log density, as a linear function of (1, x, xxᵀ)."""

    coefficients: Floats
    """(1 + n_features + n_features · size, n_components)"""
    block_size: int

    @classmethod
    def quadratic(cls, log_peaks: Floats, means: Floats, precisions: Floats) -> "Density":
        """log_peak − ½ (x − mean)ᵀ precision (x − mean)"""
        n_components, n_blocks, size, _ = precisions.shape
        linear = np.einsum("kbij,kbj->kbi", precisions, means.reshape(-1, n_blocks, size))
        linear = linear.reshape(n_components, -1)
        constant = log_peaks - 0.5 * (linear * means).sum(axis=1)
        return cls(
            np.vstack([constant, linear.T, -0.5 * precisions.reshape(n_components, -1).T]), size
        )

    def astype(self, dtype: np.typing.DTypeLike) -> "Density":
        return Density(np.ascontiguousarray(self.coefficients, dtype), self.block_size)

    def log_joint(self, frames: Floats) -> Floats:
        """(n_frames, n_components), in the frames' precision."""
        return expand(frames, self.block_size) @ self.coefficients.astype(frames.dtype, copy=False)

    def expected_log_joint(self, statistics: Statistics) -> float:
        """The sum of `log_joint` over the frames, weighted as they were in `statistics`."""
        parts = [statistics.counts[:, None], statistics.first, statistics.second]
        sums = np.hstack([part.reshape(len(part), -1) for part in parts])
        return float((sums.T * self.coefficients).sum())

    def log_likelihoods(self, frames: Floats) -> Floats:
        """(n_frames,)"""
        density = self.astype(frames.dtype)
        return np.concatenate([exponentiate(density.log_joint(c))[1] for c in chunks(frames)])


def chunks(frames: np.ndarray, size: int = _CHUNK_FRAMES) -> Iterator[np.ndarray]:
    return (frames[start : start + size] for start in range(0, len(frames), size))


def expand(frames: Floats, block_size: int) -> Floats:
    """(1, x, xxᵀ) for each frame."""
    squares = outer(frames, frames, block_size).reshape(len(frames), frames.shape[1] * block_size)
    return np.concatenate([np.ones((len(frames), 1), frames.dtype), frames, squares], axis=1)


def exponentiate(log_joint: Floats) -> tuple[Floats, Floats]:
    """Overwrite with unnormalised responsibilities. Returns each row's sum and log likelihood."""
    # NumPy vectorises argmax and clip better than max and maximum.
    peaks = log_joint[np.arange(len(log_joint)), log_joint.argmax(axis=1)]
    log_joint -= peaks[:, None]
    np.exp(log_joint.clip(_NEGLIGIBLE_LOG, 0, out=log_joint), out=log_joint)
    totals = log_joint @ np.ones(log_joint.shape[1], log_joint.dtype)
    return totals, peaks + np.log(totals)


def accumulate(frames: Floats, density: Density) -> Statistics:
    """Memory does not grow with the number of frames."""
    coefficients = density.astype(frames.dtype).coefficients
    sums, log_likelihood = np.zeros(coefficients.shape), 0.0
    for chunk in chunks(frames):
        moments = expand(chunk, density.block_size)
        responsibilities = moments @ coefficients
        totals, log_likelihoods = exponentiate(responsibilities)
        moments /= totals[:, None]  # Cheaper than normalising the responsibilities.
        sums += moments.T @ responsibilities
        log_likelihood += float(log_likelihoods.sum(dtype=np.float64))
    return _unpack(sums.T, frames.shape[1], density.block_size, log_likelihood)


def weighted_statistics(frames: Floats, responsibilities: Floats, block_size: int) -> Statistics:
    """From given responsibilities, (n_frames, n_components)."""
    sums = responsibilities.T @ expand(frames, block_size)
    return _unpack(sums.astype(np.float64), frames.shape[1], block_size, 0)


def _unpack(sums: Floats, n_features: int, size: int, log_likelihood: float) -> Statistics:
    second = sums[:, 1 + n_features :].reshape(len(sums), -1, size, size)
    return Statistics(sums[:, 0], sums[:, 1 : 1 + n_features], second, log_likelihood)
