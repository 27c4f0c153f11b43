"""Against the GMM and feature tools, on one core: python -m benchmarks.speed DATA

The first run installs the peers into .venv/peers, and with micromamba Kaldi into .venv/kaldi.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from tests.servers import Server
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.audio import cut, read_folder, unheard_speakers, wav
from benchmarks.timing import median_s, memory_mb, poster, run_command
from earmark.audio.decode import decode
from earmark.features.cepstra import CepstraConfig, cepstra
from earmark.features.spectrum import power_spectrogram
from earmark.mixtures.fitting import MixtureConfig, fit_em, fit_vb
from earmark.mixtures.gaussian import GaussianMixture
from earmark.mixtures.statistics import accumulate, chunks, expand
from earmark.training.pruned import accumulate_pruned

PEERS, KALDI = Path(".venv/peers"), Path(".venv/kaldi")
PACKAGES = "librosa scikit-learn matplotlib tqdm eyed3 pydub"
ROUNDS = 12


def peers_python():
    python = PEERS / "bin" / "python"
    if not (PEERS / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        for packages in (PACKAGES, "--no-deps pyAudioAnalysis"):
            subprocess.run([python, "-m", "pip", "install", "-q", *packages.split()], check=True)
        (PEERS / "ready").touch()
    if not (KALDI / "bin" / "compute-mfcc-feats").exists():
        command = ["micromamba", "create", "-qy", "-c", "conda-forge", "kaldi=*=cpu*"]
        subprocess.run([*command, "-p", KALDI.absolute()], check=True)
    return python


def mfccs(samples):
    return cepstra(power_spectrogram(samples), CepstraConfig())


def write_inputs(data, folder):
    speakers = list(unheard_speakers(data).values())[:25]
    groups = {
        "enrolments": [cut(sessions[0], 0, 20) for sessions in speakers],
        "probes": [cut(sessions[1], 4 * k, 4) for sessions in speakers for k in range(3)],
        "sounds": read_folder(data / "sounds")[::8],
    }
    for name, clips in groups.items():
        (folder / name).mkdir()
        for index, samples in enumerate(clips):
            (folder / name / f"{index:02}.wav").write_bytes(wav(samples))
    frames = np.concatenate([mfccs(s) for sessions in speakers for s in sessions])
    np.save(folder / "frames.npy", frames[:100_000, 1:])
    return {name: [wav(samples) for samples in clips] for name, clips in groups.items()}


def blas_kernels(libraries):
    return [f"{b['architecture']} × {b['num_threads']}" for b in libraries if "architecture" in b]


def main(data, folder):
    audio = write_inputs(data, folder)
    command = [peers_python(), Path(__file__).with_name("peers.py"), folder, KALDI.absolute()]
    print("BLAS of Earmark:", blas_kernels(threadpool_info()))
    listing = subprocess.check_output([*command, "--libraries"])
    print("BLAS of the peers, Kaldi's included:", blas_kernels(json.loads(listing)))
    peers = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def peer_s(task):
        print(task, file=peers.stdin, flush=True)
        return float(peers.stdout.readline())

    def race(title, measure, *tasks):
        """Turn by turn, so that both sides meet the same conditions. The best round counts."""
        ours, *theirs = np.min([[measure(), *map(peer_s, tasks)] for _ in range(ROUNDS)], axis=0)
        ratios = [
            f"{task} {1000 * s:.1f} ms ({s / ours:.1f}×)"
            for task, s in zip(tasks, theirs, strict=True)
        ]
        print(f"{title}: {1000 * ours:.2f} ms;", "; ".join(ratios), flush=True)

    def over_http(route, name):
        return lambda: median_s(poster(server, route), audio[name])

    def lone_request_s(probe):
        """On a new connection and after a pause, as the first request is."""
        time.sleep(0.1)
        return median_s(poster(server, "/identify"), [probe])

    server = Server(folder / "store", threads=1)
    with server:
        for index, content in enumerate(audio["enrolments"]):
            server.send("/enroll", content, speaker=str(index)).raise_for_status()
    started = time.perf_counter()
    with server:
        ready_s, idle_mb = time.perf_counter() - started, memory_mb(server.process.pid)
        print(f"Ready after {ready_s:.1f} s, in {idle_mb:.0f} MB")
        first_s = median_s(poster(server, "/identify"), audio["probes"][:1])
        later_s = np.median([lone_request_s(probe) for probe in audio["probes"][1:10]])
        print(f"First /identify: {1000 * first_s:.1f} ms; later lone ones: {1000 * later_s:.1f} ms")
        race("/identify", over_http("/identify", "probes"), "librosa + scikit-learn")
        race("/classify-clip", over_http("/classify-clip", "sounds"), "pyAudioAnalysis")
        print(
            f"earmark --help: {np.median([run_command('--help')[0] for _ in range(ROUNDS)]):.2f} s"
        )
        server.finished(server.http.post("/models/speakers-gmm/use").json())
        race(
            "/identify, GMM only",
            over_http("/identify", "probes"),
            "librosa + scikit-learn",
        )

    race(
        "MFCCs of 4 s",
        partial(median_s, mfccs, [decode(p).samples for p in audio["probes"]]),
        "librosa",
        "Kaldi MFCCs",
    )
    frames, config, rng = (
        np.load(folder / "frames.npy"),
        MixtureConfig(512, max_passes=1),
        np.random.default_rng(0),
    )
    point, posterior = (fit(frames[:20_000], config, rng).model for fit in (fit_em, fit_vb))
    assert len(point.means) == len(posterior.means) == 512

    def em_pass(frames):
        return GaussianMixture.most_likely(
            accumulate_pruned(frames, point.density), np.full(59, 1e-3)
        ).density

    def vb_pass(frames):
        return posterior.updated(accumulate_pruned(frames, posterior.density)).density

    def bare_products(moments):
        for chunk in chunks(moments):
            chunk.T @ (chunk @ coefficients)

    np.savez(folder / "mixture.npz", w=point.weights, means=point.means, variances=point.variances)
    # Apart, since scikit-learn was several times slower when it took turns with Kaldi.
    for peer in ("scikit-learn EM", "Kaldi EM"):
        race("EM pass", partial(median_s, em_pass, [frames]), peer)
    race("VB pass", partial(median_s, vb_pass, [frames]), "scikit-learn VB", "scikit-learn EM")
    coefficients = point.density.astype(np.float32).coefficients
    print(
        f"The two bare products: {1000 * median_s(bare_products, [expand(frames, 1)] * 5):.0f} ms"
    )
    exact, pruned = (step(frames, point.density) for step in (accumulate, accumulate_pruned))
    lost = (exact.log_likelihood - pruned.log_likelihood) / len(frames)
    print(f"Pruning loses {lost:.5f} nats a frame")
    peers.communicate()


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Inherited by server and peers.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        main(Path(sys.argv[1]), Path(scratch))
