"""Arrays as bytes, in NumPy's own format."""

import io
from collections.abc import Sequence

import numpy as np

from earmark.audio import Floats


def to_blob(array: Floats) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def from_blob(blob: bytes) -> Floats:
    array: Floats = np.load(io.BytesIO(blob), allow_pickle=False)
    return array


def from_like_blobs(blobs: Sequence[bytes]) -> list[Floats]:
    """Read-only arrays of one shape and type. Parsing a header costs more than all the rest."""
    if not blobs:
        return []
    like = from_blob(blobs[0])
    return [np.ndarray(like.shape, like.dtype, blob, len(blob) - like.nbytes) for blob in blobs]
