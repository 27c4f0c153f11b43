"""A trip through a real lossy codec, at the low rates of calls, cameras and voice notes."""

import io
from typing import NamedTuple

import av
import numpy as np
import soundfile
import soxr

from earmark.audio import SAMPLE_RATE_HZ, Floats


class Codec(NamedTuple):
    encoder: str
    decoder: str
    sample_rate_hz: int
    bit_rates: tuple[int, ...]


CODECS = (
    Codec("libopus", "libopus", 16_000, (8000, 12_000, 16_000, 24_000)),
    Codec("libmp3lame", "mp3float", 16_000, (16_000, 24_000, 32_000)),
    Codec("aac", "aac", 16_000, (16_000, 24_000)),
    Codec("g722", "g722", 16_000, (64_000,)),
)
WAV_CODINGS = (
    *(("GSM610", rate_hz) for rate_hz in (8000, 8000, 11_025, 16_000)),
    *(("IMA_ADPCM", rate_hz) for rate_hz in (8000, 11_025, 16_000)),
    *(("PCM_16", rate_hz) for rate_hz in (11_025, 12_000)),
    ("G721_32", 8000),
    ("MS_ADPCM", 16_000),
    ("PCM_U8", 16_000),
)
"""Of switchboards and dictation machines: libsndfile's subtype, and the sample rate."""
_QUICK = {"libopus": {"compression_level": "0"}, "aac": {"aac_coder": "fast"}}


def transcode(samples: Floats, codec: Codec, bit_rate: int) -> Floats:
    """As long as before, though later by the codec's delay."""
    encoder = av.CodecContext.create(codec.encoder, "w")
    decoder = av.CodecContext.create(codec.decoder, "r")
    assert isinstance(encoder, av.AudioCodecContext)
    assert isinstance(decoder, av.AudioCodecContext)
    assert encoder.codec.audio_formats
    encoder.format = encoder.codec.audio_formats[0]
    encoder.bit_rate, encoder.options = bit_rate, dict(_QUICK.get(codec.encoder, {}))
    for context in (encoder, decoder):
        context.sample_rate, context.layout = codec.sample_rate_hz, "mono"
    frame = av.AudioFrame.from_ndarray(_at_half_scale(samples)[None], "flt", "mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE_HZ, 0
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder.extradata = encoder.extradata
    frames = [part for packet in packets for part in decoder.decode(packet)]
    decoded = np.concatenate([part.to_ndarray()[0] for part in frames]).astype(np.float32)
    decoded = soxr.resample(decoded, frames[0].sample_rate, SAMPLE_RATE_HZ)[: len(samples)]
    return np.resize(_at_half_scale(decoded), len(samples))


def through_wav(samples: Floats, subtype: str, rate_hz: int) -> Floats:
    resampled, file = soxr.resample(samples, SAMPLE_RATE_HZ, rate_hz), io.BytesIO()
    soundfile.write(file, _at_half_scale(resampled), rate_hz, subtype, format="WAV")
    file.seek(0)
    decoded, _ = soundfile.read(file, len(resampled), dtype="float32")
    return np.resize(soxr.resample(decoded, rate_hz, SAMPLE_RATE_HZ), len(samples))


def _at_half_scale(samples: Floats) -> Floats:
    return np.asarray(0.5 * samples / (np.abs(samples).max() + 1e-9), np.float32)
