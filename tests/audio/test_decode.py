import struct
from pathlib import Path

import numpy as np
import pytest

from earmark.audio.decode import Selection, decode
from earmark.audio.lossless import from_flac, to_flac
from tests.errors import refused
from tests.signals import RATE, clip, hiss, media, silence, tone, wav

VOICE = clip("voice-a")
CLEAN = wav(VOICE)


def with_sizes(size):
    return CLEAN[:4] + struct.pack("<I", size) + CLEAN[8:40] + struct.pack("<I", size) + CLEAN[44:]


RECORDINGS = {
    **{f"{rate} Hz": lambda x, rate=rate: wav(x, rate) for rate in (8000, 11_025, 44_100, 192_000)},
    **{
        subtype: lambda x, subtype=subtype: wav(x, 22_050, subtype)
        for subtype in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "IMA_ADPCM", "MS_ADPCM")
    },
    **{name: lambda x, name=name: wav(x, 8000, name) for name in ("ULAW", "ALAW", "GSM610")},
    **{
        name: lambda x, name=name: wav(x, container=name)
        for name in ("WAVEX", "RF64", "W64", "AIFF", "FLAC", "CAF", "AU")
    },
    "RIFX": lambda x: wav(x, endian="BIG"),
    "metadata": lambda x: (
        wav(x)[:36] + b"JUNK\x05\0\0\0hello\0" + wav(x)[36:] + b"LIST\4\0\0\0INFO"
    ),
    "piped WAV": lambda x: media(x, "wav", "pcm_s16le", piped=True),
    "piped FLAC": lambda x: media(x, "flac", "flac", piped=True),
    "MP3": lambda x: media(x, "mp3", "mp3", 44_100),
    "a tag that is not UTF-8": lambda x: media(x, "flac", "flac").replace(b"Lavf", b"\xe9t\xe9 "),
    "Vorbis": lambda x: wav(x, 44_100, "VORBIS", "OGG"),
    "live WebM": lambda x: media(x, "webm", "libopus", piped=True),
    "M4A": lambda x: media(x, "ipod", "aac", 44_100),
    "video": lambda x: media(x, "mp4", "aac", video=True),
    "one channel empty": lambda x: wav(np.column_stack([0 * x, x])),
    "one channel inverted": lambda x: wav(np.column_stack([x, -x])),
    "5.1": lambda x: wav(np.outer(x, [0.2, 0.2, 1, 0, 0.05, -0.05]), 48_000),
    "very quiet": lambda x: wav(0.01 * x),
    "clipped": lambda x: wav(np.clip(4 * x, -1, 1)),
    "DC offset": lambda x: wav(0.5 * x + 0.3),
    "float on an integer scale": lambda x: wav(32768 * x, subtype="FLOAT"),
    "long silence": lambda x: wav(np.concatenate([silence(60), x, silence(60)])),
}


@pytest.mark.parametrize("kind", RECORDINGS)
def test_every_recording_gives_the_clean_answer(enrolled, kind):
    for name in ("voice-a", "voice-b"):
        saved = RECORDINGS[kind](clip(name))
        assert enrolled.identify(saved).speaker == name
    assert enrolled.classify(saved).label == "speech"
    assert enrolled.classify(RECORDINGS[kind](clip("music"))).label == "music"


def test_amr(enrolled):
    """The sample, with pause packets. SoX encoded it, since PyAV has no AMR encoder."""
    path = Path(__file__).with_name("voice-b.amr")
    assert (enrolled.identify(path).speaker, enrolled.classify(path).label) == ("voice-b", "speech")


def test_a_sound_track_that_starts_late_keeps_its_times():
    late = decode(media(VOICE, "matroska", "flac", video=True, delay_s=3)).samples
    assert np.abs(late[: 3 * RATE - 100]).max() < 1e-4
    assert len(late) == pytest.approx(3 * RATE + len(VOICE), abs=50)


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_placeholder_lengths_are_ignored(size):
    np.testing.assert_array_equal(decode(with_sizes(size)).samples, decode(CLEAN).samples)


def test_a_wrong_riff_length_loses_no_audio():
    content = bytearray(CLEAN)
    content[4:8] = struct.pack("<I", len(content) // 2 + 1)
    assert len(decode(bytes(content)).samples) == len(VOICE)


def test_a_misleading_name_is_ignored(tmp_path):
    (tmp_path / "clip.raw").write_bytes(CLEAN)
    (tmp_path / "clip.wav").write_bytes(media(VOICE, "webm", "libopus"))
    for path in tmp_path.iterdir():
        assert decode(path).duration_s == pytest.approx(len(VOICE) / RATE, abs=0.05)


def test_every_real_format_decodes(corpus):
    files = list((corpus / "formats").iterdir())
    assert files
    for path in files:
        assert np.isfinite(decode(path).samples).all(), path


@pytest.mark.parametrize(
    ("content", "code"),
    [
        pytest.param(b"", "empty_audio", id="empty"),
        pytest.param(wav(silence(0)), "empty_audio", id="no samples"),
        pytest.param(b"Dear all,\n" * 500, "not_audio", id="text"),
        pytest.param(CLEAN[:20], "not_audio", id="half a header"),
        pytest.param(CLEAN[: len(CLEAN) // 2], "damaged_audio", id="half a WAV"),
        pytest.param(wav(VOICE, container="AIFF")[:50_000], "damaged_audio", id="half an AIFF"),
        pytest.param(wav(VOICE, container="FLAC")[:40_000], "damaged_audio", id="half a FLAC"),
        pytest.param(media(VOICE, "mp3", "mp3")[:15_000], "damaged_audio", id="half an MP3"),
        pytest.param(media(VOICE, "webm", "libopus")[:15_000], "damaged_audio", id="half a WebM"),
        pytest.param(media(VOICE, "ipod", "aac")[:9000], "not_audio", id="M4A without its index"),
        pytest.param(wav(np.append(VOICE, np.nan), subtype="FLOAT"), "invalid_samples", id="NaN"),
        pytest.param(wav(VOICE, 2000), "unsupported_rate", id="2 kHz"),
        pytest.param(wav(np.zeros((100, 40))), "unsupported_channels", id="40 channels"),
    ],
)
def test_bad_audio_names_its_cause(content, code):
    with refused(code):
        decode(content)


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {}\n",
    ],
)
def test_a_playlist_opens_nothing(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.wav").write_bytes(CLEAN)
    with refused("not_audio"):
        decode(playlist.format("secret.wav").encode())


def test_duration_is_limited_while_decoding():
    with refused("too_long", "10 s"):
        decode(wav(silence(600), container="FLAC"), max_duration_s=10)


def test_a_channel_and_a_stretch_are_selected_exactly():
    stereo = np.column_stack([tone(300, 70), hiss(70)])
    part = decode(wav(stereo, subtype="FLOAT"), Selection(channel=1, start=15.5, end=66))
    np.testing.assert_array_equal(part.samples, stereo[int(15.5 * RATE) : 66 * RATE, 1])
    with refused("no_such_channel"):
        decode(CLEAN, Selection(channel=1))
    with refused("empty_audio", "start"):
        decode(CLEAN, Selection(start=100))


def test_resampling_keeps_a_tone_across_blocks():
    found = decode(wav(tone(440, 30), 44_100, "FLOAT")).samples
    np.testing.assert_allclose(found[200:-200], tone(440, 30)[200:-200], atol=1e-3)


def test_headerless_pcm_needs_its_description():
    found = decode(CLEAN[44:], Selection(sample_rate=RATE, encoding="S16LE"))
    np.testing.assert_array_equal(found.samples, decode(CLEAN).samples)
    with refused("not_audio", "sample_rate"):
        decode(CLEAN[44:])
    with refused("invalid_field", "both"):
        decode(CLEAN[44:], Selection(sample_rate=RATE))
    with refused("invalid_field", "both"):
        Selection(encoding="s16le")


def test_stored_audio_is_lossless():
    samples = decode(CLEAN).samples
    np.testing.assert_array_equal(from_flac(to_flac(samples)), samples)
    np.testing.assert_allclose(
        from_flac(to_flac(tone(440, level=3))), tone(440, level=0.75), atol=1e-6
    )
