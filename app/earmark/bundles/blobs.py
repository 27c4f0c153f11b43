"""Arrays as bytes, in NumPy's own format."""

import io

import numpy as np

from earmark.audio import Floats


def to_blob(array: Floats) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def from_blob(blob: bytes) -> Floats:
    array: Floats = np.load(io.BytesIO(blob), allow_pickle=False)
    return array
