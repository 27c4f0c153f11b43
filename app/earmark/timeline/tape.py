"""The audio or the features of windows, set aside until it is known whose each is."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from earmark.audio import Floats

_IN_MEMORY_BYTES = 1 << 24
_FULL_SCALE = 32767


class Tape:
    """A long one goes to a file without a name, which not even a crash leaves behind."""

    def __init__(self, folder: Path | None) -> None:
        home = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=home)  # noqa: SIM115
        self._offsets, self._gains = [0], list[float]()

    def append(self, samples: Floats) -> None:
        gain = float(np.abs(samples).max()) / _FULL_SCALE or 1
        self._file.seek(self._offsets[-1])
        self._file.write(np.rint(samples / gain).astype(np.int16).tobytes())
        self._offsets.append(self._file.tell())
        self._gains.append(gain)

    def read(self, rows: Iterable[int]) -> Floats:
        """Those windows, end to end."""
        pieces = []
        for row in rows:
            self._file.seek(self._offsets[row])
            content = self._file.read(self._offsets[row + 1] - self._offsets[row])
            pieces.append(np.frombuffer(content, np.int16) * np.float32(self._gains[row]))
        return np.concatenate(pieces)

    def close(self) -> None:
        self._file.close()
