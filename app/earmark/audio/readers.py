"""Containers and codecs to blocks of samples. The format is judged by content alone."""

import os
import re
import wave
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
import soundfile

from earmark.audio import Floats
from earmark.errors import NotAudioError, UnusableAudioError

if TYPE_CHECKING:
    from av import AudioFrame, AudioLayout, AudioStream
    from av.container import InputContainer

_BLOCK_SAMPLES = 1 << 19
_SHORTEST_GAP_S = 0.25
_AMR_PAUSE_BYTES = 7
_PCM_CONTAINERS = (b"RIFF", b"RIFX", b"RF64", b"FORM")
# No playlist or concatenation format is listed, so an upload cannot name a file or URL.
_DEMUXERS = "wav,w64,aiff,au,caf,flac,mp3,aac,ac3,eac3,ogg,matroska,mov,amr,asf,avi,flv,mpeg,mpegts"
# Writers that cannot seek back leave a length of about 2 or 4 GiB in the header.
_PLACEHOLDER_BYTES = 0x7F000000


class Block(NamedTuple):
    samples: Floats
    """(n_samples, n_channels), full scale 1."""
    rate_hz: int


def read_blocks(file: BinaryIO) -> Iterator[Block]:
    file.seek(0)
    magic = file.read(4)
    if not magic:
        raise UnusableAudioError("empty_audio", "The file is empty. Send a recording.")
    if magic == b"RIFF" and (header := _plain_wave_header(file)):
        return _read_plain_wave(file, header.getnchannels(), header.getframerate())
    sound = _open_sound(file) if magic in _PCM_CONTAINERS else None
    return _read_media(file) if sound is None else _read_sound(sound)


def read_headerless(file: BinaryIO, rate_hz: int, subtype: str, channels: int) -> Iterator[Block]:
    file.seek(0)
    sound = soundfile.SoundFile(_Nameless(file), "r", rate_hz, channels, subtype, "LITTLE", "RAW")
    return _read_sound(sound)


def _damaged(reason: str) -> UnusableAudioError:
    return UnusableAudioError(
        "damaged_audio", f"The audio is truncated or damaged ({reason}). Send the whole file."
    )


def _plain_wave_header(file: BinaryIO) -> wave.Wave_read | None:
    """A whole 16-bit WAV is the usual upload, and is read in half of libsndfile's time."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    try:
        plain = wave.Wave_read(file)
    except (wave.Error, EOFError, RuntimeError):
        return None
    whole = 0 < 2 * plain.getnchannels() * plain.getnframes() == size - file.tell()
    return plain if whole and plain.getsampwidth() == 2 else None


def _read_plain_wave(file: BinaryIO, width: int, rate_hz: int) -> Iterator[Block]:
    """To the end of the file: `wave` would stop at the RIFF length, which is often wrong."""
    while content := file.read(2 * width * _block_size(width, rate_hz)):
        yield Block(_to_float(np.frombuffer(content, "<i2").reshape(-1, width)), rate_hz)


def _block_size(n_channels: int, rate_hz: int) -> int:
    return max(1, min(_BLOCK_SAMPLES // n_channels, 60 * rate_hz))


def _open_sound(file: BinaryIO) -> soundfile.SoundFile | None:
    """libsndfile is the quickest for WAV and AIFF. None leaves the file to FFmpeg."""
    file.seek(0)
    try:
        sound = soundfile.SoundFile(_Nameless(file), "r")
    except soundfile.LibsndfileError:
        return None
    if sizes := re.search(r"(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info):
        promised, present = map(int, sizes.groups())
        if present < 0.95 * promised and promised < _PLACEHOLDER_BYTES:
            sound.close()
            raise _damaged(f"{present} of {promised} bytes are there")
    if not sound.frames:
        sound.close()
        return None
    return sound


def _read_sound(sound: soundfile.SoundFile) -> Iterator[Block]:
    size = min(_block_size(sound.channels, sound.samplerate), max(1, sound.frames))
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"  # NumPy converts it sooner.
    with sound:
        try:
            while len(samples := sound.read(size, dtype=dtype, always_2d=True)):
                yield Block(_to_float(samples), sound.samplerate)
        except soundfile.LibsndfileError as error:
            raise _damaged(error.error_string) from error


def _read_media(file: BinaryIO) -> Iterator[Block]:
    import av  # A tenth of a second that WAV users need not wait for.

    file.seek(0)
    options = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
    # Tags are often not UTF-8. Python 3.11's newest PyAV must be told not to mind.
    lenient: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        container = av.open(_Nameless(file), "r", options=options, **lenient)
    except (av.FFmpegError, OSError) as error:
        # libsndfile takes some Ogg headers that FFmpeg will not.
        file.seek(0)
        if file.read(4) == b"OggS" and (sound := _open_sound(file)) is not None:
            yield from _read_sound(sound)
            return
        raise NotAudioError(
            "not_audio",
            "This is not audio in a known format, or its header is cut off. Send WAV, FLAC, MP3, "
            "Ogg, WebM or M4A; headerless PCM needs `sample_rate` and `encoding`.",
        ) from error
    with container:
        if not container.streams.audio:
            raise NotAudioError("not_audio", "The file has no sound track. Send one that has.")
        try:
            yield from _blocks(container)
        except (av.FFmpegError, OSError, ValueError) as error:
            raise _damaged("it cannot be decoded to the end") from error


def _blocks(container: "InputContainer") -> Iterator[Block]:
    """Frames are joined before they are converted, which would cost as much as decoding them."""
    from av import AudioFifo

    # Broadcasts change rate or layout between programmes.
    for (rate_hz, _, _), run in groupby(_frames(container), _format_of):
        pending = AudioFifo()
        for frame in run:
            frame.pts = None
            pending.write(frame)
            if pending.samples > _BLOCK_SAMPLES // 8:
                yield Block(_samples_of(pending.read()), rate_hz)
        if pending.samples:
            yield Block(_samples_of(pending.read()), rate_hz)


def _format_of(frame: "AudioFrame") -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _samples_of(frame: "AudioFrame | None") -> Floats:
    assert frame is not None
    planes, width = frame.to_ndarray(), frame.layout.nb_channels
    return _to_float(planes.T if frame.format.is_planar else planes.reshape(-1, width))


def _frames(container: "InputContainer") -> Iterator["AudioFrame"]:
    stream, kind = container.streams.audio[0], container.format.name
    # Calls and videos may start their sound late or leave gaps, and times must stay true.
    timed = kind.startswith(("matroska", "mov"))
    origin_s, position_s = (container.start_time or 0) / 1e6, 0.0
    for frame in _decoded(container, stream):
        rate_hz, time_s = frame.sample_rate, frame.time if timed else None
        if time_s is not None and (gap_s := time_s - origin_s - position_s) > _SHORTEST_GAP_S:
            position_s += gap_s
            for left in range(round(gap_s * rate_hz), 0, -rate_hz):
                yield _silence(min(left, rate_hz), rate_hz, frame.layout)
        position_s += frame.samples / max(rate_hz, 1)
        yield frame
    # Elsewhere the duration is a guess, or the picture's. An MP3 that states it has a start time.
    stated = (
        kind == "flac" or (timed and not container.streams.video) or (kind == "mp3" and origin_s)
    )
    promised_s = (container.duration or 0) / 1e6 - origin_s
    if stated and len(container.streams.audio) == 1 and position_s < 0.9 * promised_s - 0.2:
        raise _damaged(f"{position_s:.1f} of {promised_s:.1f} s are there")


def _silence(n_samples: int, rate_hz: int, layout: "AudioLayout") -> "AudioFrame":
    from av import AudioFrame

    frame = AudioFrame.from_ndarray(np.zeros((layout.nb_channels, n_samples), "f"), "fltp", layout)
    frame.sample_rate = rate_hz
    return frame


def _decoded(container: "InputContainer", stream: "AudioStream") -> Iterator["AudioFrame"]:
    if (codec := stream.codec_context) is None:
        raise NotAudioError("not_audio", "The sound track's codec is unknown. Send another format.")
    amr = codec.name.startswith("amr")
    for packet in container.demux(stream):
        # Phones mark pauses with tiny AMR packets, which FFmpeg's decoder takes for errors.
        if amr and 0 < packet.size <= _AMR_PAUSE_BYTES:
            yield _silence(codec.sample_rate // 50, codec.sample_rate, codec.layout)
        else:
            yield from packet.decode()


def _to_float(samples: np.ndarray) -> Floats:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled = np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


class _Nameless:
    """Hides the file's name, which the libraries would take as a hint to its format."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._file = file.read, file.tell, file

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError):  # A damaged index can point before the start.
            return -1
