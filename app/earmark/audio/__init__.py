"""Every recording enters here, and leaves as mono float32 at the working rate."""

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE_HZ = 16_000

Floats = NDArray[np.floating]
