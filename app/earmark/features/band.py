"""Telephone audio is compared with telephone audio: wide recordings can be narrowed to match."""

from typing import Literal

import numpy as np

from earmark.audio import Floats
from earmark.features.spectrum import BIN_FREQUENCIES_HZ

Band = Literal["wide", "narrow"]
BANDS: tuple[Band, Band] = ("wide", "narrow")

_TELEPHONE_GAIN = np.interp(BIN_FREQUENCIES_HZ, [180, 300, 3400, 3650], [0, 1, 1, 0]) ** 2
_VOICE_BINS = (BIN_FREQUENCIES_HZ > 300) & (BIN_FREQUENCIES_HZ < 3400)
_HIGH_BINS = (BIN_FREQUENCIES_HZ > 4400) & (BIN_FREQUENCIES_HZ < 7000)
_NARROW_BELOW_DB = -36


def in_band(power: Floats, band: Band) -> Floats:
    return power if band == "wide" else power * _TELEPHONE_GAIN.astype(np.float32)


def band_of(power: Floats) -> Band:
    """Judge by content, since a call is often saved at a high sample rate."""
    spectrum = np.ones(len(power), np.float32) @ power
    limit = spectrum[_VOICE_BINS].mean() * 10 ** (_NARROW_BELOW_DB / 10)
    return "narrow" if spectrum[_HIGH_BINS].mean() < limit else "wide"
