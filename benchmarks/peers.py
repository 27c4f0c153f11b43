"""The peers' side of `benchmarks.speed`. It runs in an environment of their own.

Each line of input names a task. The answer is a line with the task's median time in seconds.
"""

import sys
import time
import types
import warnings
from pathlib import Path

import librosa
import numpy as np
import soundfile
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

FOLDER = Path(sys.argv[1])
RATE = 16_000


def files(name):
    return sorted((FOLDER / name).iterdir())


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def mfccs(samples, n_cepstra):
    static = librosa.feature.mfcc(
        y=samples, sr=RATE, n_mfcc=n_cepstra, n_mels=28, n_fft=512, win_length=400, hop_length=160
    )
    return np.vstack([static, *(librosa.feature.delta(static, width=5, order=n) for n in (1, 2))]).T


def usual_recipe():
    """At the size of the built-in UBM: 256 components of 48 features."""
    models = [
        GaussianMixture(
            256, covariance_type="diag", max_iter=1, reg_covar=1, init_params="random_from_data"
        ).fit(mfccs(read(path), 16))
        for path in files("enrolments")
    ]

    def identify(path):
        frames = mfccs(read(path), 16)
        return np.argmax([model.score(frames) for model in models])

    return identify, files("probes")


def resemblyzer():
    # webrtcvad imports this just to read its own version.
    sys.modules["pkg_resources"] = types.SimpleNamespace(
        get_distribution=lambda _: types.SimpleNamespace(version="")
    )
    from resemblyzer import VoiceEncoder, preprocess_wav

    encoder = VoiceEncoder("cpu", verbose=False)

    def embed(path):
        return encoder.embed_utterance(preprocess_wav(read(path)))

    gallery = np.array([embed(path) for path in files("enrolments")])
    return lambda path: np.argmax(gallery @ embed(path)), files("probes")


def pyaudioanalysis():
    from pyAudioAnalysis.MidTermFeatures import mid_feature_extraction

    return lambda path: mid_feature_extraction(read(path), RATE, RATE, RATE, 800, 800), files(
        "sounds"
    )


def librosa_mfccs():
    return lambda samples: mfccs(samples, 20), [read(path) for path in files("probes")]


def one_pass(kind):
    frames = np.load(FOLDER / "frames.npy")
    model = kind(
        n_components=512,
        covariance_type="diag",
        max_iter=1,
        reg_covar=1,
        init_params="random_from_data",
    ).fit(frames[:5000])
    return lambda frames: model._m_step(frames, model._e_step(frames)[1]), [frames]


TASKS = {
    "librosa + scikit-learn": usual_recipe,
    "Resemblyzer": resemblyzer,
    "pyAudioAnalysis": pyaudioanalysis,
    "librosa": librosa_mfccs,
    "scikit-learn EM": lambda: one_pass(GaussianMixture),
    "scikit-learn VB": lambda: one_pass(BayesianGaussianMixture),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    prepared = {}
    for line in sys.stdin:
        if (task := line.strip()) not in prepared:
            prepared[task] = TASKS[task]()
        work, inputs = prepared[task]
        times = []
        for item in inputs:
            started = time.perf_counter()
            work(item)
            times.append(time.perf_counter() - started)
        print(np.median(times), flush=True)
