"""The E step for large diagonal mixtures, where a frame is near only a few components.

An 8-bit matrix product, four times as quick as one in floats, rules out the others. Those that are
left are scored and summed exactly. Compiling this takes seconds, so only training uses it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
import onnx.parser
from numba.cpython.unsafe.numbers import trailing_zeros

from earmark.audio import Floats
from earmark.extractors.onnx_session import open_session
from earmark.mixtures.statistics import Density, Statistics, chunks

_BEAM = 8  # Components this many nats behind the best hold about 0.04% of a frame, all together.
_SLACK = 5  # Standard deviations of rounding error that each guess is given, either way.
_CHUNK_FRAMES = 384  # The 8-bit product's result stays in the processor's cache.
_SINGLE_PRECISION_FRAMES = 24 * _CHUNK_FRAMES
_ZERO_CODE, _FRAME_STEPS = 128, 127
_WEIGHT_STEPS = 63  # A full byte would overflow on processors without VNNI.
_PRODUCT = f"""
<ir_version: 8, opset_import: ["": 13]>
product (uint8[n, p] codes, int8[p, k] weights) => (int32[n, k] products)
<uint8 zero = {{{_ZERO_CODE}}}> {{ products = MatMulInteger(codes, weights, zero) }}
"""

_compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=True)


class _Tables(NamedTuple):
    """Padded to whole vector registers. A frame's terms are (x, x², 1), and then zeros."""

    exact: Floats
    """(n_components, n_terms)"""
    origin: Floats
    gain: Floats
    """With `origin`, standardises the features."""
    weights: np.ndarray
    """Of the standardised terms, rounded to steps, (n_terms, n_components)."""
    steps: Floats
    """What one step is worth, for each component."""
    constants: Floats
    weight_energy: float
    """The greatest sum of one component's squared weights."""


def accumulate_pruned(frames: Floats, density: Density) -> Statistics:
    """Like `accumulate`, less the responsibilities that are too small to matter."""
    tables, session = _tables(density), _session()
    n_features, n_components = frames.shape[1], density.coefficients.shape[1]
    quantise = _quantiser(n_features, len(tables.weights))
    add_nearest = _adder(n_features, *tables.weights.shape)
    sums, log_likelihood = np.zeros(tables.exact.shape), 0.0
    for part in chunks(np.ascontiguousarray(frames, np.float32), _SINGLE_PRECISION_FRAMES):
        recent = np.zeros_like(tables.exact)
        for chunk in chunks(part, _CHUNK_FRAMES):
            codes, steps, errors = quantise(chunk, tables.origin, tables.gain, tables.weight_energy)
            [products] = session.run(None, {"codes": codes, "weights": tables.weights})
            guesses = products, steps, errors, tables.steps, tables.constants
            log_likelihood += add_nearest(chunk, *guesses, tables.exact, recent)
        sums += recent
    first, second, counts = np.split(sums[:n_components], [n_features, 2 * n_features], axis=1)
    return Statistics(counts[:, 0], first, second[:, :, None, None], log_likelihood)


@cache
def _session() -> Any:
    return open_session(onnx.parser.parse_model(_PRODUCT).SerializeToString())


def _tables(density: Density) -> _Tables:
    constants, (linear, quadratic) = density.coefficients[0], np.split(density.coefficients[1:], 2)
    means, variances = -0.5 * linear / quadratic, -0.5 / quadratic
    origin, scale = means.mean(axis=1), np.sqrt(means.var(axis=1) + variances.mean(axis=1))
    centre, unit = origin[:, None], scale[:, None]
    # The same density in terms of z and z² − 1, which both average 0.
    weights = np.vstack([(linear + 2 * quadratic * centre) * unit, quadratic * unit**2])
    at_origin = constants + origin @ linear + (origin**2 + scale**2) @ quadratic
    weights -= np.median(weights[:, ::8], axis=1, keepdims=True)  # What all share ranks none.
    steps = np.abs(weights).max(axis=0) / _WEIGHT_STEPS + 1e-9
    rounded = np.rint(weights / steps)
    n_terms, n_components = (-(-n // 64) * 64 for n in density.coefficients.shape)
    return _Tables(
        _padded(np.vstack([linear, quadratic, constants]).T, (n_components, n_terms)),
        origin.astype(np.float32),
        (1 / scale).astype(np.float32),
        _padded(rounded, (n_terms, n_components)).astype(np.int8),
        _padded(steps, (n_components,)),
        _padded(at_origin, (n_components,), fill=-1e30),
        float(np.square(rounded).sum(axis=0).max()),
    )


def _padded(array: Floats, shape: tuple[int, ...], fill: float = 0) -> Floats:
    whole = np.full(shape, fill, np.float32)
    whole[tuple(map(slice, array.shape))] = array
    return whole


@cache
def _quantiser(n_features: int, n_terms: int) -> Callable[..., tuple[np.ndarray, Floats, Floats]]:
    """Sizes are constants in these kernels, so that their loops unroll."""

    def quantise(frames: Floats, origin: Floats, gain: Floats, weight_energy: float) -> Any:
        """Terms as bytes, each frame's step, and the error to allow its products."""
        codes = np.empty((len(frames), n_terms), np.uint8)
        steps, errors = np.empty(len(frames), np.float32), np.empty(len(frames), np.float32)
        terms = np.zeros(n_terms, np.float32)
        bits = terms.view(np.int32)  # The greatest of integers vectorises, unlike that of floats.
        for frame in range(len(frames)):
            for d in range(n_features):
                z = (frames[frame, d] - origin[d]) * gain[d]
                terms[d], terms[n_features + d] = z, z * z - np.float32(1)
            largest, energy = np.int32(0), np.float32(0)
            for d in range(n_terms):
                largest = max(largest, np.int32(bits[d] & 0x7FFFFFFF))
                energy += terms[d] * terms[d]
            per_step = np.float32(_FRAME_STEPS) / np.int32(largest).view(np.float32)
            for d in range(n_terms):
                codes[frame, d] = np.int32(terms[d] * per_step + np.float32(_ZERO_CODE + 0.5))
            steps[frame] = 1 / per_step
            errors[frame] = _SLACK * np.sqrt((energy * per_step**2 + weight_energy) / 12)
        return codes, steps, errors

    return _compiled(quantise)


@cache
def _adder(n_features: int, n_terms: int, n_components: int) -> Callable[..., float]:
    def add_nearest(
        frames: Floats,
        products: np.ndarray,
        frame_steps: Floats,
        errors: Floats,
        steps: Floats,
        constants: Floats,
        exact: Floats,
        sums: Floats,
    ) -> float:
        """Add the frames to `sums`, and return their log likelihood."""
        at_most, shares = np.empty(n_components, np.float32), np.empty(n_components, np.float32)
        flags, near = np.empty(n_components, np.uint8), np.empty(n_components, np.uint32)
        words, terms = flags.view(np.uint64), np.zeros(n_terms, np.float32)
        terms[2 * n_features] = 1
        log_likelihood = 0.0
        for frame in range(len(frames)):
            step, error, at_least = frame_steps[frame], errors[frame], np.int32(-(2**31))
            for k in range(n_components):
                product, worth = np.float32(products[frame, k]), step * steps[k]
                at_most[k] = (product + error) * worth + constants[k]
                lowest = max((product - error) * worth + constants[k], np.float32(-1e8))
                at_least = max(at_least, np.int32(np.float32(16) * min(lowest, np.float32(1e8))))
            limit = np.float32(at_least / 16 - _BEAM)
            for k in range(n_components):
                flags[k] = at_most[k] >= limit
            n_near = _set_flags(words, near)
            for d in range(n_features):
                terms[d], terms[n_features + d] = frames[frame, d], frames[frame, d] ** 2
            peak = np.float32(-1e30)
            for j in range(n_near):
                component, score = near[j], np.float32(0)
                for d in range(n_terms):
                    score += exact[component, d] * terms[d]
                shares[j], peak = score, max(peak, score)
            n_kept = 0
            for j in range(n_near):
                near[n_kept], shares[n_kept] = near[j], shares[j] - peak
                n_kept += shares[n_kept] > -_BEAM
            total = np.float32(0)
            for j in range(n_kept):
                shares[j] = np.exp(shares[j])
                total += shares[j]
            for j in range(n_kept):
                component, share = near[j], shares[j] / total
                for d in range(n_terms):
                    sums[component, d] += share * terms[d]
            log_likelihood += peak + np.log(total)
        return log_likelihood

    return _compiled(add_nearest)


@numba.njit(inline="always")
def _set_flags(words: np.ndarray, found: np.ndarray) -> int:
    """List the bytes that are 1, looking at 64 of them at a time."""
    count = 0
    for group in range(len(words) // 8):
        mask = np.uint64(0)
        for j in range(8):
            mask |= words[8 * group + j] << np.uint64(j)
        while mask:
            bit = np.int64(trailing_zeros(mask))  # type: ignore[call-arg]
            found[count] = 64 * group + 8 * (bit & 7) + (bit >> 3)
            count += 1
            mask &= mask - np.uint64(1)
    return count
