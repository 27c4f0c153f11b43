"""The embedder's input: 80 mean-normalised log-mel bands, as WeSpeaker models take them."""

from earmark.audio import Floats
from earmark.features.spectrum import log_mel, mel_filters

N_BANDS = 80


def filterbank_features(power: Floats) -> Floats:
    """(n_frames, 257) power to (n_frames, 80)."""
    bands = log_mel(power, mel_filters(N_BANDS))
    bands -= bands.mean(axis=0)
    return bands
