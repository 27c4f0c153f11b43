"""Which frames are speech, by what they sound like, whatever else is as loud."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from earmark.audio import Floats
from earmark.extractors.onnx_session import open_session
from earmark.extractors.speech_activity import Activity, LevelDetector, hysteresis, moving_average
from earmark.features.spectrum import mel_filters

N_BANDS = 64
STEP_FRAMES = 4
"""The network answers once for so many frames."""
CONTEXT_FRAMES = 192
"""No answer depends on frames further away than this."""

_BUILTIN = Path(__file__).parents[1] / "builtin" / "speech.onnx"
_LEVEL_FRAMES = 101
_FLOOR, _SILENT_POWER = 3e-6, 1e-10
_BLOCK_FRAMES = 3000  # Bounds the network's memory.


def detector_features(power: Floats) -> Floats:
    """Log-mel bands against the level of the second around them, so that gain changes nothing."""
    bands = power @ mel_filters(N_BANDS, 60, 7600)
    levels = moving_average(bands @ np.full(N_BANDS, 1 / N_BANDS, np.float32), _LEVEL_FRAMES)
    bands *= (1 / (levels + _SILENT_POWER)).astype(np.float32)[:, None]
    bands += _FLOOR
    return np.log(bands, out=bands)


class Chances(NamedTuple):
    """Each is (n_frames,)."""

    speech: Floats
    """That someone is talking, which includes pauses of under 0.3 s."""
    overlap: Floats
    """That two or more are."""


@dataclass(frozen=True)
class NeuralDetector:
    TYPE: ClassVar[str] = "neural"

    onnx: bytes
    onset: float = 0.8
    """A stretch of speech must reach this chance somewhere."""
    offset: float = 0.35
    """It lasts while the chance stays above this."""
    level: LevelDetector = field(default_factory=lambda: LevelDetector(steady_within_db=0))
    """Finds the pauses within it."""

    @cached_property
    def _session(self) -> Any:
        return open_session(self.onnx)

    def chances(self, power: Floats) -> Chances:
        parts = []
        for start in range(0, len(power), _BLOCK_FRAMES):
            before = min(start, CONTEXT_FRAMES)
            block = power[start - before : start + _BLOCK_FRAMES + CONTEXT_FRAMES]
            [steps] = self._session.run(None, {"bands": detector_features(block)[None]})
            parts.append(steps[0].repeat(STEP_FRAMES, axis=1)[:, before:][:, :_BLOCK_FRAMES])
        return Chances(*np.hstack(parts)[:, : len(power)])

    def talking(self, chances: Floats) -> np.ndarray:
        """Boolean, from the chances of speech."""
        return hysteresis(chances, self.onset, self.offset)

    def detect(self, power: Floats) -> Activity:
        return self.level.detect(power, self.talking(self.chances(power).speech))


@cache
def builtin_detector() -> NeuralDetector:
    return NeuralDetector(_BUILTIN.read_bytes())
