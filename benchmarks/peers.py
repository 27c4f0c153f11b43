"""The peers' side of `benchmarks.speed`. It runs in an environment of their own.

Each line of input names a task. The answer is a line with the task's median time in seconds.
"""

import ctypes
import json
import struct
import subprocess
import sys
import time
import warnings
from pathlib import Path

import librosa
import numpy as np
import soundfile
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from threadpoolctl import threadpool_info

FOLDER, KALDI = map(Path, sys.argv[1:3])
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


def kaldi(line):
    environment = {"PATH": f"{KALDI}/bin", "OPENBLAS_NUM_THREADS": "1"}
    started = time.perf_counter()
    subprocess.run(line, shell=True, cwd=FOLDER, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def kaldi_mfccs():
    """For each clip, without deltas, and less the time that the program takes to start."""
    options = "--dither=0 --num-mel-bins=28 --num-ceps=20"
    for name, paths in (("one", files("probes")[:1]), ("all", files("probes"))):
        (FOLDER / name).write_text("".join(f"{path.stem} {path}\n" for path in paths))
    one_s, all_s = (
        kaldi(f"compute-mfcc-feats {options} scp:{n} ark:/dev/null") for n in ("one", "all")
    )
    return (all_s - one_s) / (len(files("probes")) - 1)


def kaldi_pass():
    """The E step alone, on our mixture, and less the time to start and to read the frames."""
    frames, mixture = np.load(FOLDER / "frames.npy"), np.load(FOLDER / "mixture.npz")
    header = b"all \0BFM " + struct.pack("<bibi", 4, len(frames), 4, frames.shape[1])
    (FOLDER / "frames.ark").write_bytes(header + frames.tobytes())
    parts = {
        "WEIGHTS": mixture["w"][None],
        "MEANS_INVVARS": mixture["means"] / mixture["variances"],
        "INV_VARS": 1 / mixture["variances"],
    }
    rows = {tag: "\n".join(" ".join(map(str, row)) for row in part) for tag, part in parts.items()}
    text = "".join(f"<{tag}> [ {numbers} ]\n" for tag, numbers in rows.items())
    (FOLDER / "text.gmm").write_text(f"<DiagGMM>\n{text}</DiagGMM>\n")
    kaldi("gmm-global-copy text.gmm binary.gmm")
    reading_s = kaldi("feat-to-len ark:frames.ark")
    return kaldi("gmm-global-acc-stats binary.gmm ark:frames.ark /dev/null") - reading_s


PROGRAMS = {"Kaldi MFCCs": kaldi_mfccs, "Kaldi EM": kaldi_pass}
TASKS = {
    "librosa + scikit-learn": usual_recipe,
    "pyAudioAnalysis": pyaudioanalysis,
    "librosa": librosa_mfccs,
    "scikit-learn EM": lambda: one_pass(GaussianMixture),
    "scikit-learn VB": lambda: one_pass(BayesianGaussianMixture),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if "--libraries" in sys.argv:
        ctypes.CDLL(KALDI / "lib" / "libopenblas.so.0")
        sys.exit(print(json.dumps(threadpool_info())))
    prepared = {}
    for line in sys.stdin:
        if (task := line.strip()) in PROGRAMS:
            print(PROGRAMS[task](), flush=True)
            continue
        if task not in prepared:
            prepared[task] = TASKS[task]()
        work, inputs = prepared[task]
        times = []
        for item in inputs:
            started = time.perf_counter()
            work(item)
            times.append(time.perf_counter() - started)
        print(np.median(times), flush=True)
