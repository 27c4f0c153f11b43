import socket
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client

from earmark.audio.folders import labelled_clips
from earmark.bundles.archive import read_model
from earmark.extractors.speech_activity import LevelDetector
from earmark.speakers.model import SpeakerModel
from earmark.training import cluster
from earmark.training.augment import Augmenter
from earmark.training.speakers import ubm
from earmark.training.workers import open_workers
from tests.errors import refused
from tests.forks import Fork
from tests.servers import free_port, wait_for
from tests.signals import write_few_voices

LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return write_few_voices(tmp_path_factory.mktemp("speech"))


@contextmanager
def dask_program(name, *arguments):
    """With BLAS on one thread, as under Dask's nanny. More would add up in another order."""
    process = Fork(f"distributed.cli.dask_{name}", "--no-dashboard", *arguments, *LOOPBACK)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def dask_worker(address):
    return dask_program("worker", address, "--nthreads", "1", "--no-nanny")


@pytest.fixture(scope="module")
def one_worker():
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with (
        dask_program("scheduler", "--port", str(port)),
        dask_worker(address),
        Client(address, timeout=60, set_as_default=False) as client,
    ):
        yield address, client


@pytest.fixture
def two_workers(one_worker):
    """With the process of the second, which a test may kill."""
    address, client = one_worker
    with dask_worker(address) as second:
        client.wait_for_workers(2, 60)
        yield address, client, second
    wait_for(lambda: len(client.nthreads()) == 1)


def small_augmenter():
    return Augmenter.simulate([], np.random.default_rng(0), size=6)


def train(workers, clips, by_vb=False, progress=lambda stage, share: None):
    rng = np.random.default_rng(0)
    frames = ubm.Frames.extract(
        clips, LevelDetector(), workers, workers.share(small_augmenter), rng
    )
    return frames.fit_ubm("wide", 16, by_vb, rng, progress)


def assert_same(found, expected):
    for part in ("weights", "means", "covariances"):
        np.testing.assert_allclose(getattr(found, part), getattr(expected, part), 1e-5, 1e-7)


@pytest.mark.parametrize("by_vb", [False, True])
def test_a_cluster_gives_the_same_ubm_as_one_thread_though_a_worker_dies(
    speech, two_workers, monkeypatch, by_vb
):
    monkeypatch.setattr(ubm, "_CLIPS_IN_A_SHARD", 2)
    monkeypatch.setattr(ubm, "_MOST_PASSES", 8)
    (address, client, second), clips = two_workers, labelled_clips([speech])
    with open_workers(1) as workers:
        expected = train(workers, clips, by_vb)

    def kill_one(stage, share):
        if 0.1 < share < 1 and second.poll() is None:
            assert all(client.has_what().values()), "each worker should hold frames"
            second.kill()
            wait_for(lambda: len(client.nthreads()) == 1)

    with open_workers(1, address) as workers:
        assert_same(train(workers, clips, by_vb), expected)
        assert_same(train(workers, clips, by_vb, kill_one), expected)
    assert second.wait(5) < 0
    monkeypatch.setattr(cluster, "__version__", "99")
    with refused("cluster_version", "99"), open_workers(1, address):
        pass


def test_the_command_trains_the_same_model_on_a_cluster(speech, two_workers, tmp_path, monkeypatch):
    monkeypatch.chdir(speech.parent)  # The workers are elsewhere.
    (speech / "voice-a-1" / "broken.wav").write_bytes(b"not audio")
    models = []
    for number, options in enumerate(([], ["--scheduler", two_workers[0]])):
        options += ["--components", "8", "--out", tmp_path / "mine.earmark"]
        errors = tmp_path / f"{number}.log"
        command = Fork("earmark", "train", "speakers", speech.name, *options, errors=errors)
        assert command.wait(300) == 0, errors.read_text()
        assert errors.read_text().count("broken.wav") == 1
        models.append(read_model((tmp_path / "mine.earmark").read_bytes(), SpeakerModel))
    (speech / "voice-a-1" / "broken.wav").unlink()
    here, there = models
    for band in ("wide", "narrow"):
        assert_same(there.extractor.ubms[band].mixture, here.extractor.ubms[band].mixture)
        weights = [model.back_ends[band].fusions["vb"].weights for model in models]
        np.testing.assert_allclose(*weights, atol=1e-2)


@pytest.mark.parametrize(
    "address",
    ["tcp://127.0.0.1:{free}", "127.0.0.1:{mute}", "tcp://127.0.0.1", "tpc://127.0.0.1:{free}"],
)
def test_a_missing_scheduler_is_named(monkeypatch, address):
    monkeypatch.setattr(cluster, "_CONNECT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = address.format(free=free_port(), mute=mute.getsockname()[1])
        with refused("no_scheduler", address), open_workers(1, address):
            pass


def test_memory_does_not_grow_with_the_corpus(speech, monkeypatch):
    monkeypatch.setattr(ubm, "_CLIPS_IN_A_SHARD", 2)
    monkeypatch.setattr(ubm, "SEEDING_FRAMES", 1000)
    monkeypatch.setattr(ubm, "_MOST_PASSES", 2)
    monkeypatch.setattr(ubm, "_DISTURBED_SHARE", 0)  # A rare one would peak only in the longer run.
    peaks = []
    with open_workers(1) as workers:
        train(workers, labelled_clips([speech])[:2])  # Compiling takes memory of its own.
        for repeats in (2, 24):
            tracemalloc.start()
            train(workers, labelled_clips([speech] * repeats))
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < peaks[0] + 5e6  # The added frames alone are 15 MB.
