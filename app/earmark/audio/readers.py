"""Containers and codecs to blocks of samples. The format is judged by content alone."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from earmark.audio import Floats
from earmark.errors import NotAudioError, UnusableAudioError

_BLOCK_SAMPLES = 1 << 19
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
    size = max(1, min(_BLOCK_SAMPLES // sound.channels, sound.frames, 60 * sound.samplerate))
    with sound:
        try:
            while len(samples := sound.read(size, dtype="float32", always_2d=True)):
                yield Block(samples, sound.samplerate)
        except soundfile.LibsndfileError as error:
            raise _damaged(error.error_string) from error


def _read_media(file: BinaryIO) -> Iterator[Block]:
    import av  # A tenth of a second that WAV users need not wait for.

    file.seek(0)
    options = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
    try:
        container = av.open(_Nameless(file), "r", options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        # libsndfile takes some headers that FFmpeg will not, such as Ogg with stray comments.
        if (sound := _open_sound(file)) is not None:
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
        pending: list[Floats] = []
        n_pending, shape = 0, None
        try:
            for frame in container.decode(container.streams.audio[0]):
                # Broadcasts change rate or layout between programmes.
                current = (frame.sample_rate, frame.layout.nb_channels, frame.format.name)
                if shape and (current != shape or n_pending > _BLOCK_SAMPLES):
                    yield Block(_to_float(np.concatenate(pending)), shape[0])
                    pending, n_pending = [], 0
                shape = current
                planes = frame.to_ndarray()
                pending.append(planes.T if frame.format.is_planar else planes.reshape(-1, shape[1]))
                n_pending += planes.size
        except (av.FFmpegError, OSError, ValueError) as error:
            raise _damaged("it cannot be decoded to the end") from error
        if shape:
            yield Block(_to_float(np.concatenate(pending)), shape[0])


def _to_float(samples: np.ndarray) -> Floats:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    half_range = 2.0 ** (8 * samples.itemsize - 1)
    return samples.astype(np.float32) / half_range - (samples.dtype.kind == "u")


class _Nameless:
    """Hides the file's name, which the libraries would take as a hint to its format."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._file = file.read, file.tell, file

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError):  # A damaged index can point before the start.
            return -1
