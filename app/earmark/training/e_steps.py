"""Which E step a diagonal mixture is fitted with. They give nearly the same statistics."""

from collections.abc import Callable
from importlib.util import find_spec

from earmark.audio import Floats
from earmark.mixtures.statistics import Density, Statistics, accumulate

_LEAST_PRUNED = 64  # The pruned step pads to this many components, and takes seconds to compile.


def quickest_e_step(n_components: int) -> Callable[[Floats, Density], Statistics]:
    """Pruning needs the `fast` extra, whose compiler is too large to give every server."""
    if n_components < _LEAST_PRUNED or not all(map(find_spec, ("numba", "onnx"))):
        return accumulate
    from earmark.training.pruned import accumulate_pruned

    return accumulate_pruned
