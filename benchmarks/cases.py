"""The operations that `benchmarks.operations` times. Each one's docstring is its usual input."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import count, cycle, islice

import numpy as np

from benchmarks.audio import RATE, cut, encoded, unheard_speakers, wav
from earmark.audio.decode import Selection, decode
from earmark.audio.folders import labelled_clips
from earmark.training.corpus import catalogue


@dataclass
class Case:
    """One job, as each interface does it. `before` runs before each, and is not timed."""

    command: list | None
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

    def compare(self, scale, kind):
        """two of 4 s"""
        paths = [self.file(cut(self.long_speech, start, 4 * scale), kind) for start in (0, 50)]
        contents = [path.read_bytes() for path in paths]
        return Case(
            ["compare", *paths, *self.store],
            lambda: self.service.compare(*paths),
            lambda: self.server.send("/compare", contents).raise_for_status(),
        )

    def conversation(self, seconds):
        turns = [cut(s[1], 6 * k, 6) for k in range(4) for s in self.speakers.values()]
        return np.concatenate([*islice(cycle(turns), seconds // 6)])

    def timeline(self, scale, kind):
        """2 minutes"""
        path = self.file(self.conversation(120 * scale), kind)
        return Case(
            ["timeline", path, *self.store],
            lambda: self.service.timeline(path),
            lambda: self.job(self.upload("/timeline", path)),
        )

    def empty(self, gallery):
        if gallery in (each.name for each in self.service.galleries.list().items):
            self.service.galleries.delete(gallery)

    def remember(self, scale, kind):
        """1 minute of new voices"""
        path, options = self.file(self.conversation(60 * scale), kind), {"remember": True}
        return Case(
            ["timeline", path, "--remember", "--gallery=archive", *self.store],
            lambda: self.service.timeline(path, gallery="archive", **options),
            lambda: self.job(self.upload("/timeline", path, gallery="archive", **options)),
            lambda: self.empty("archive"),
        )

    def transcript(self, scale, kind):
        """100 cues, on a finished timeline"""
        job = self.upload("/timeline", self.file(self.conversation(30 * scale), "wav"))
        self.job(job)
        cues = [{"start": 0.3 * k, "end": 0.3 * (k + 1), "text": "Yes"} for k in range(100 * scale)]
        content = json.dumps({"segments": cues}).encode()
        timeline = self.service.jobs.get(job["id"]).result
        return Case(
            None,
            lambda: self.service.add_speakers(timeline, content),
            lambda: self.server.send(f"/jobs/{job['id']}/transcript", content).raise_for_status(),
        )

    def events(self, scale, kind):
        """12 s of a stream, sent at once"""
        pcm, size = wav(self.conversation(12 * scale))[44:], RATE // 5
        tenths = [pcm[start : start + size] for start in range(0, len(pcm), size)]

        def python():
            session = self.service.stream(events=True)
            for tenth in tenths:
                if session.add(tenth):
                    session.answer()
            session.end()

        def http():
            with self.server.stream("events=true", max_queue=None) as socket:
                for message in [*tenths, "end"]:
                    socket.send(message)
                next(message for message in socket if '"final"' in message)

        return Case(None, python, http)

    def calibrate(self, scale, kind):
        """12 clips of 4 s"""
        root, enrolled = str(next(self.numbers)), [*self.speakers.items()][:25]
        takes = [(name, s[1], k) for k in range(5) for name, s in enrolled][: 12 * scale]
        paths = [self.file(cut(s, 4 * k, 4), kind, f"{root}/{name}/{k}") for name, s, k in takes]
        contents, names = [path.read_bytes() for path in paths], [take[0] for take in takes]
        route = "/galleries/default/calibrate"
        return Case(
            ["calibrate", self.folder / root, *self.store],
            lambda: self.service.calibrate(self.folder / root),
            lambda: self.job(self.server.send(route, contents, speaker=names).json()),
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

    def renaming(self, n_recordings, names, if_exists):
        def afresh():
            self.empty("pair")
            for first, name in enumerate(names):
                takes = [wav(cut(self.long_speech, first + 2 * k, 5)) for k in range(n_recordings)]
                self.service.enroll(name, takes, gallery="pair")

        options = {"gallery": "pair", "if_exists": if_exists}
        flags = ["--gallery=pair", f"--if-exists={if_exists}"]
        return Case(
            ["speakers", "rename", "x", "y", *flags, *self.store],
            lambda: self.service.speakers.rename("x", "y", **options),
            lambda: self.server.http.post(
                "/speakers/x/rename", data={"to": "y", **options}
            ).raise_for_status(),
            afresh,
        )

    def rename(self, scale, kind):
        """a speaker with 2 recordings"""
        return self.renaming(2 * scale, "x", "fail")

    def merge(self, scale, kind):
        """two with 2 recordings each"""
        return self.renaming(2 * scale, "xy", "merge")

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


WITH_AUDIO = (
    *("enrol", "identify", "verify", "compare", "classify", "timeline", "remember", "calibrate"),
    *("teach", "train_speakers", "train_sounds", "evaluate_speakers", "evaluate_sounds"),
)
# The last three replace the gallery that the others use.
WITHOUT_AUDIO = ("transcript", "events", "rename", "merge", "list", "delete", "switch_model")
SLOW = {"timeline", "remember", "switch_model", *WITH_AUDIO[WITH_AUDIO.index("teach") :]}
