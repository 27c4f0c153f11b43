"""Every operation through every interface: python -m benchmarks.operations DATA [OPERATION...]

Prints a Markdown table. Each cell has the usual input, and then one ten times as large.
"""

import gc
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
from tests.servers import Server

from benchmarks.audio import cut, encoded, unheard_speakers, wav
from benchmarks.timing import forget_peak, memory_mb, run_command
from earmark import Earmark
from earmark.audio.decode import Selection, decode
from earmark.audio.folders import labelled_clips
from earmark.training.corpus import catalogue

KINDS = ("wav", "mp3", "webm")
REPEAT_WITHIN_S, MOST_REPEATS = 1, 9


@dataclass
class Case:
    """One job, as each interface does it. `before` runs before each, and is not timed."""

    command: list
    python: Callable | None = None
    http: Callable | None = None
    before: Callable = lambda: None


class Bench:
    def __init__(self, data, folder, server, service):
        self.data, self.folder, self.server, self.service = data, folder, server, service
        self.speakers, self.numbers = unheard_speakers(data), count()
        self.store = ["--store", server.store]
        self.long_speech = np.concatenate(max(self.speakers.values(), key=len) * 2)
        for name, sessions in list(self.speakers.items())[:25]:
            service.enroll(name, wav(cut(sessions[0], 0, 20)))

    def file(self, samples, kind, name=None):
        path = self.folder / f"{name or next(self.numbers)}.{kind}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(samples, kind))
        return path

    def files(self, clips, kind, longest_s):
        """A new folder of <label>/<file>."""
        root = str(next(self.numbers))

        def write(clip):
            samples = decode(clip.path, Selection(end=longest_s)).samples
            self.file(samples, kind, f"{root}/{clip.label}/{clip.path.stem}")

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(write, clips))
        return self.folder / root

    def upload(self, route, path, **fields):
        return self.server.send(route, path.read_bytes(), **fields).raise_for_status().json()

    def job(self, started):
        assert self.server.finished(started)["status"] == "succeeded"

    def recognition(self, route, method, path, *names):
        return Case(
            [method, *names, path, *self.store],
            lambda: getattr(self.service, method)(*names, path),
            lambda: self.upload(route, path, **({"speaker": names[0]} if names else {})),
        )

    def enrol(self, scale, kind):
        """20 s"""
        path = self.file(cut(self.long_speech, 0, 20 * scale), kind)
        options = {"gallery": "new", "if_exists": "replace"}
        return Case(
            ["enroll", path, "--speaker=x", "--gallery=new", "--if-exists=replace", *self.store],
            lambda: self.service.enroll("x", path, **options),
            lambda: self.upload("/enroll", path, speaker="x", **options),
        )

    def identify(self, scale, kind):
        """4 s"""
        path = self.file(cut(self.long_speech, 30, 4 * scale), kind)
        return self.recognition("/identify", "identify", path)

    def verify(self, scale, kind):
        """4 s"""
        path = self.file(cut(self.long_speech, 30, 4 * scale), kind)
        return self.recognition("/verify", "verify", path, next(iter(self.speakers)))

    def classify(self, scale, kind):
        """5 s"""
        clips = [decode(path).samples for path in sorted(self.data.glob("sounds/rain/*"))[:scale]]
        return self.recognition(
            "/classify-clip", "classify", self.file(np.concatenate(clips), kind)
        )

    def timeline(self, scale, kind):
        """2 minutes"""
        turns = [cut(s[1], 6 * k, 6) for k in range(4) for s in self.speakers.values()] * 2
        path = self.file(np.concatenate(turns[: 20 * scale]), kind)
        return Case(
            ["timeline", path, *self.store],
            lambda: self.service.timeline(path),
            lambda: self.job(self.upload("/timeline", path)),
        )

    @cache  # noqa: B019
    def sounds(self, scale, kind):
        return self.files(labelled_clips([self.data / "sounds"])[:: 10 // scale], kind, 5)

    def teach(self, scale, kind):
        """40 clips, added and trained"""
        root, classifiers = self.sounds(scale, kind), self.service.classifiers

        def forget():
            for classifier in classifiers.list().items[1:]:
                classifiers.delete(classifier.name)

        def python():
            for label in root.iterdir():
                classifiers.add_examples("taught", label.name, list(label.iterdir()))
            classifiers.train("taught")

        def http():
            for label in root.iterdir():
                clips = [path.read_bytes() for path in label.iterdir()]
                self.server.send("/classifiers/taught/examples", clips, label=label.name)
            self.job(self.server.http.post("/classifiers/taught/train").json())

        return Case(["teach", "taught", root, *self.store], python, http, forget)

    @cache  # noqa: B019
    def voices(self, scale, kind):
        speakers = catalogue(labelled_clips([self.data / "background"])).values()
        several = [sessions[:2] for sessions in speakers if len(sessions) > 1][: 8 * scale]
        return self.files([s[0] for sessions in several for s in sessions], kind, 20)

    def train_speakers(self, scale, kind):
        """8 speakers"""
        return Case(["train", "speakers", self.voices(scale, kind), "--out", self.folder / "m"])

    def train_sounds(self, scale, kind):
        """40 clips"""
        return Case(["train", "sounds", self.sounds(scale, kind), "--out", self.folder / "m"])

    def evaluate_speakers(self, scale, kind):
        """8 speakers"""
        return Case(["evaluate", "speakers", self.voices(scale, kind), "--out", self.folder / "r"])

    def evaluate_sounds(self, scale, kind):
        """40 clips, default method"""
        options = ["--method", "fused", "--out", self.folder / "r"]
        return Case(["evaluate", "sounds", self.sounds(scale, kind), *options])

    def gallery_of(self, size):
        """Makes them the store's only speakers."""
        for gallery in self.service.galleries.list().items:
            self.service.galleries.delete(gallery.name)
        for index in range(size):
            self.service.enroll(str(index), wav(cut(self.long_speech, index / 10, 10)))

    def list(self, scale, kind):
        """25 speakers"""
        self.gallery_of(25 * scale)
        return Case(
            ["speakers", *self.store],
            lambda: self.service.speakers.list(limit=1000),
            lambda: self.server.http.get("/speakers?limit=1000").raise_for_status(),
        )

    def delete(self, scale, kind):
        """a speaker with 20 s"""
        audio = wav(cut(self.long_speech, 0, 20 * scale))
        return Case(
            ["speakers", "delete", "x", *self.store],
            lambda: self.service.speakers.delete("x"),
            lambda: self.server.http.delete("/speakers/x").raise_for_status(),
            lambda: self.service.enroll("x", audio),
        )

    def switch_model(self, scale, kind):
        """25 speakers"""

        def afresh():
            self.service.galleries.delete("default")
            self.service.models.use("speakers-gmm")
            self.gallery_of(25 * scale)

        return Case(
            ["models", "use", "speakers", *self.store],
            lambda: self.service.models.use("speakers"),
            lambda: self.job(self.server.http.post("/models/speakers/use").json()),
            afresh,
        )


WITH_AUDIO = ("enrol", "identify", "verify", "classify", "timeline", "teach")
WITH_FOLDERS = ("train_speakers", "train_sounds", "evaluate_speakers", "evaluate_sounds")
WITHOUT_AUDIO = ("list", "delete", "switch_model")


def repeated(case, measure):
    """The median of as many runs as fit in a moment."""
    deadline, results = time.perf_counter() + REPEAT_WITHIN_S, []
    while len(results) < MOST_REPEATS and time.perf_counter() < deadline:
        case.before()
        results.append(measure())
    return np.median(results, axis=0)


def within(pid, work):
    """The time, and how far the process's memory rose."""
    gc.collect()
    forget_peak(pid)
    before_mb, started = memory_mb(pid), time.perf_counter()
    work()
    return time.perf_counter() - started, memory_mb(pid, "VmHWM") - before_mb


def measured(case, server):
    """Seconds over HTTP, from Python and as a command; the command's peak; the server's rise."""
    nothing = np.nan, np.nan
    http_s, rise_mb = (
        repeated(case, lambda: within(server.process.pid, case.http)) if case.http else nothing
    )
    python_s, _ = (
        repeated(case, lambda: within(os.getpid(), case.python)) if case.python else nothing
    )
    command_s, _, peak_mb = repeated(case, lambda: run_command(*case.command))
    return http_s, python_s, command_s, peak_mb, rise_mb


def cell(usual, large, unit):
    if np.isnan(usual):
        return ""
    if unit == "s" and usual < 0.1:
        usual, large, unit = 1000 * usual, 1000 * large, "ms"
    return (
        ", ".join(f"{v:.1f}" if v < 10 and unit != "MB" else f"{v:.0f}" for v in (usual, large))
        + f" {unit}"
    )


def main(data, folder, chosen):
    print("| Operation, usual input | Format | HTTP | Python | CLI | CLI's peak | Server's rise |")
    print("|---|---|---|---|---|---|---|")
    with Server(folder / "store") as server, Earmark(server.store) as service:
        bench = Bench(data, folder, server, service)
        for name in chosen or (*WITH_AUDIO, *WITH_FOLDERS, *WITHOUT_AUDIO):
            make = getattr(bench, name)
            title = f"{name.replace('_', ' ').capitalize()}: {make.__doc__}"
            for kind in [""] if name in WITHOUT_AUDIO else KINDS:
                figures = [measured(make(scale, kind), server) for scale in (1, 10)]
                cells = map(cell, *figures, ("s", "s", "s", "MB", "MB"))
                print("|", " | ".join([title, kind.upper(), *cells]), "|", flush=True)
                title = ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch), sys.argv[2:])
