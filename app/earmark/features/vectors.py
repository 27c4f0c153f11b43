"""Rows of features."""

import numpy as np

from earmark.audio import Floats


def unit_rows(rows: Floats) -> Floats:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)


def quantile(rows: Floats, share: float) -> Floats:
    """Along the first axis. On a few hundred rows, NumPy's own takes ten times as long."""
    rank = int(share * len(rows))
    return np.asarray(np.partition(rows, rank, axis=0)[rank])
