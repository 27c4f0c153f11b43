"""The seven headline ratios, each side by side in one run: python -m benchmarks.ratios DATA

It needs two idle cores, and the `test` and `train` extras. The first run installs Resemblyzer and
Silero VAD into build/peers. Every store has 25 speakers enrolled, and default settings.
"""

import argparse
import compileall
import io
import os
import shutil
import socket
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
from tests.servers import Server
from threadpoolctl import threadpool_limits

import earmark
from benchmarks import rivals
from benchmarks.audio import RATE, cut, encoded, unheard_speakers, wav
from benchmarks.crowd import add_crowd
from benchmarks.timing import FORM_TYPE, form, median_s, poster, run_command, run_python

CORES = sorted(os.sched_getaffinity(0))
N_CLIENTS, LOAD_S = 8, 2
TURN_S, FOLDER_RECORDINGS = 6, 8


@contextmanager
def on_cores(count):
    """For this thread, and the threads and processes that it starts."""
    assert count <= len(CORES), f"This row needs {count} cores."
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def in_turns(rounds, *sides):
    """So that all sides meet the same conditions. Each one's best round counts."""
    return np.min([[side() for side in sides] for _ in range(rounds)], axis=0)


def report(work, ours, theirs, ratio):
    print(f"| {work} | {ours} | {theirs} | {ratio} |", flush=True)


def ms(seconds):
    return f"{1000 * seconds:.1f} ms"


def seconds_a_request(server, probes, n_cores):
    """Under load. The clients share the server's cores, so they do as little as they can."""
    head = f"POST /identify HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM_TYPE}\r\n"
    requests = [f"{head}Content-Length: {len(b)}\r\n\r\n".encode() + b for b in map(form, probes)]

    def client(_):
        with socket.create_connection(("127.0.0.1", server.settings["port"])) as connection:
            count = 0
            while time.perf_counter() < started + LOAD_S:
                connection.sendall(requests[count % len(requests)])
                reply = b""
                while not reply.endswith(b"}"):
                    reply += connection.recv(1 << 16) or sys.exit("The server hung up.")
                assert reply.startswith(b"HTTP/1.1 200"), reply
                count += 1
            return count

    started = time.perf_counter()
    with on_cores(n_cores), ThreadPoolExecutor(N_CLIENTS) as pool:
        n_answered = sum(pool.map(client, range(N_CLIENTS)))
    return (time.perf_counter() - started) / n_answered


class Rows:
    def __init__(self, options, folder):
        self.options, self.folder, self.store = options, folder, folder / "store"
        self.speakers = list(unheard_speakers(options.data).values())[:25]
        self.enrolments = [wav(cut(sessions[0], 0, 20)) for sessions in self.speakers]
        self.clips = [cut(sessions[1], 4 * k, 4) for sessions in self.speakers for k in range(2)]
        self.probes = [wav(samples) for samples in self.clips]
        self._enrol(self.store, "default")

    def _enrol(self, store, gallery):
        with earmark.Earmark(store) as service:
            for number, audio in enumerate(self.enrolments):
                service.enroll(str(number), audio, gallery=gallery)

    @cached_property
    def _gallery(self):
        return np.array([rivals.embed(io.BytesIO(audio)) for audio in self.enrolments])

    def _turns(self, *sides):
        return in_turns(self.options.rounds, *sides)

    def _conversation(self, minutes, first=0):
        """Unbroken speech by eight people in turn, which is the most work that a second can be."""
        people = [self.speakers[(first + k) % len(self.speakers)][1:] for k in range(8)]
        n_samples = round(60 * minutes / len(people) + TURN_S) * RATE
        talk = [np.resize(np.concatenate(own), n_samples) for own in people]
        turns = (cut(own, TURN_S * k, TURN_S) for k in range(10**6) for own in talk)
        return wav(np.concatenate(list(islice(turns, round(60 * minutes / TURN_S)))))

    def identify(self):
        def peer(audio):
            return rivals.identify(io.BytesIO(audio), gallery)

        gallery = self._gallery
        with Server(self.store, workers=None) as server:
            sides = (partial(median_s, w, self.probes) for w in (poster(server, "/identify"), peer))
            ours, theirs = self._turns(*sides)
        work = "`/identify` of 4 s over HTTP"
        report(work, ms(ours), f"Resemblyzer in process, {ms(theirs)}", f"{theirs / ours:.2f}×")

    def webm(self):
        recorded = [encoded(samples, "webm") for samples in self.clips[::2]]
        with Server(self.store, workers=None) as server:
            post = partial(median_s, poster(server, "/identify"))
            ours, plain = self._turns(partial(post, recorded), partial(post, self.probes[::2]))
        report("The same from WebM", ms(ours), f"WAV, {ms(plain)}", f"{ours / plain:.2f}× slower")

    def cores(self):
        start = partial(Server, self.store, workers=None)
        with start() as narrow, on_cores(2), start() as wide:
            workers = psutil.Process(wide.process.pid).children()
            assert workers, "There is too little memory for a second worker."
            idle_mb = max(worker.memory_info().rss for worker in workers) / 1e6
            one, two = self._turns(
                partial(seconds_a_request, narrow, self.probes, 1),
                partial(seconds_a_request, wide, self.probes, 2),
            )
        ours = f"{1 / two:.0f}, by workers that idle in {idle_mb:.0f} MB"
        report(
            "Requests a second on two cores", ours, f"One core, {1 / one:.0f}", f"{one / two:.2f}×"
        )

    def timeline(self):
        file, short = self.folder / "long.wav", self._conversation(0.2)
        file.write_bytes(self._conversation(self.options.minutes))
        peer = partial(rivals.diarise, gallery=self._gallery)
        with earmark.Earmark(self.store) as service:
            for warm_up in (peer, service.timeline):
                warm_up(io.BytesIO(short))
            ours, theirs = (median_s(work, [file]) for work in (service.timeline, peer))
        work = f"A timeline of {self.options.minutes:g} minutes, on one core"
        against = f"Silero VAD, Resemblyzer and clustering, {theirs:.1f} s"
        report(work, f"{ours:.1f} s", against, f"{theirs / ours:.2f}×")

    def _folder(self, command, contents, what):
        def seconds(n_cores):
            with on_cores(n_cores):
                return run_command(command, home, "--store", self.store)[0]

        (home := self.folder / command).mkdir()
        for number, content in enumerate(contents):
            (home / f"{number}.wav").write_bytes(content)
        one, two = in_turns(1, partial(seconds, 1), partial(seconds, 2))
        work = f"`earmark {command}` of {what}, on two cores"
        report(work, f"{two:.1f} s", f"One core, {one:.1f} s", f"{one / two:.2f}×")
        shutil.rmtree(home)

    def folders(self):
        n_clips, minutes = self.options.clips, self.options.minutes / 2 / FOLDER_RECORDINGS
        self._folder("identify", islice(cycle(self.probes), n_clips), f"{n_clips:,} clips")
        recordings = (self._conversation(minutes, 3 * k) for k in range(FOLDER_RECORDINGS))
        self._folder("timeline", recordings, f"{FOLDER_RECORDINGS} × {minutes:g} minutes")

    def command(self):
        file, gallery = self.folder / "clip.wav", self.folder / "gallery.npy"
        file.write_bytes(self.probes[0])
        np.save(gallery, self._gallery)  # Which also fills librosa's cache of compiled code.
        ours, theirs = in_turns(
            min(3, self.options.rounds),
            lambda: run_command("identify", file, "--store", self.store)[0],
            lambda: run_python(rivals.__file__, file, gallery)[0],
        )
        against = f"Resemblyzer's import and one clip, {theirs:.2f} s"
        report("`earmark identify FILE`, whole", f"{ours:.2f} s", against, f"{theirs / ours:.2f}×")

    def crowd(self):
        store, size = shutil.copytree(self.store, self.folder / "crowd"), self.options.crowd
        self._enrol(store, "crowd")
        with earmark.Earmark(store) as service:
            add_crowd(service, "crowd", size, self.probes, np.random.default_rng(0))
        with Server(store, workers=None) as server:
            posts = (poster(server, f"/identify?gallery={name}") for name in ("default", "crowd"))
            sides = [partial(median_s, post, self.probes) for post in posts]
            for state, rounds in (("just after a start", 1), ("later", self.options.rounds)):
                few, many = in_turns(rounds, *sides)
                work = f"`/identify` among {size:,}, {state}"
                report(work, ms(many), f"Among 25, {ms(few)}", f"{many / few:.2f}× slower")


ROWS = ("identify", "webm", "cores", "timeline", "folders", "command", "crowd")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument(
        "--minutes", type=float, default=60, help="of the timeline; a folder has half"
    )
    parser.add_argument("--clips", type=int, default=1500, help="in the folder to identify")
    parser.add_argument("--crowd", type=int, default=100_000, help="speakers in the large gallery")
    parser.add_argument("--rounds", type=int, default=6)
    chosen = parser.parse_args()
    compileall.compile_dir(Path(earmark.__file__).parent, quiet=1)  # As installing it does.
    print("| Work | Earmark | Against | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1), on_cores(1):
        rows = Rows(chosen, Path(scratch))
        for row in chosen.rows:
            getattr(rows, row)()
