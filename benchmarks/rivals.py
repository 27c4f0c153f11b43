"""What people would otherwise write, for `benchmarks.ratios`. It needs PyTorch and librosa.

As a program, it is the whole of a command that identifies one clip: rivals.py CLIP GALLERY.npy
"""

import subprocess
import sys
import types
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

RATE = 16_000
_FOLDER = Path(__file__).parents[1] / "build" / "peers"
_PACKAGES = ("resemblyzer==0.1.4", "webrtcvad-wheels", "silero-vad==6.3")
_EMBEDDED_AT_ONCE_S = 120
_SAME_VOICE_DISTANCE = 0.35

sys.path.append(str(_FOLDER))
warnings.simplefilter("ignore")


@cache
def _resemblyzer():
    if not (_FOLDER / "silero_vad").exists():
        command = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", _FOLDER]
        subprocess.run([*command, *_PACKAGES], check=True)
        sys.path_importer_cache.pop(str(_FOLDER), None)
    # webrtcvad imports this just to read its own version.
    sys.modules["pkg_resources"] = types.SimpleNamespace(
        get_distribution=lambda _: types.SimpleNamespace(version="")
    )
    import torch
    from resemblyzer import VoiceEncoder, preprocess_wav

    torch.set_num_threads(1)
    return VoiceEncoder("cpu", verbose=False), preprocess_wav


def embed(file):
    """Read by soundfile. Given a path, Resemblyzer would take longer, through librosa."""
    encoder, preprocess = _resemblyzer()
    return encoder.embed_utterance(preprocess(soundfile.read(file, dtype="float32")[0]))


def identify(file, gallery):
    return np.argmax(gallery @ embed(file))


def diarise(file, gallery):
    """A name for each window of speech, with each library at its quickest and default settings.

    Silero hears the recording in blocks, and Resemblyzer embeds its windows in batches. There are
    no overlaps, no second pass and no sounds.
    """
    encoder, _ = _resemblyzer()
    from scipy.cluster import hierarchy
    from silero_vad import get_speech_timestamps_sequence, load_silero_vad

    samples = soundfile.read(file, dtype="float32")[0]
    spans = get_speech_timestamps_sequence(samples, load_silero_vad(sequence=True))
    speech = np.concatenate([samples[span["start"] : span["end"]] for span in spans])
    pieces = np.array_split(speech, 1 + len(speech) // (_EMBEDDED_AT_ONCE_S * RATE))
    windows = np.concatenate([encoder.embed_utterance(p, return_partials=True)[1] for p in pieces])
    tree = hierarchy.linkage(windows, "average", "cosine")
    voices = hierarchy.fcluster(tree, _SAME_VOICE_DISTANCE, "distance")
    names = {v: np.argmax(gallery @ windows[voices == v].mean(axis=0)) for v in set(voices)}
    return [names[voice] for voice in voices]


if __name__ == "__main__":
    print(identify(sys.argv[1], np.load(sys.argv[2])))
