"""A large gallery of real voices, and a growing corpus: python -m benchmarks.scale DATA [STORE]

Enrolling 10,000 speakers takes a few minutes and 3 GB. Name a STORE to keep them for the next run.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import soxr
from tests.servers import Server
from threadpoolctl import threadpool_limits

from benchmarks.audio import RATE, cut, unheard_speakers, wav
from benchmarks.timing import median_s, memory_mb, poster, run_python
from earmark import Earmark
from earmark.audio.decode import Selection, decode
from earmark.audio.folders import labelled_clips
from earmark.errors import UnusableAudioError
from earmark.extractors.speech import Speech
from earmark.extractors.speech_activity import LevelDetector
from earmark.services.speakers.recognition import IDENTIFY_RATE
from earmark.training.augment import telephone

CROWD = 10_000
SPEEDS = (1, 0.92, 1.08, 0.84, 1.17, 0.96)

TRAIN_UBM = """
import sys, numpy as np
from pathlib import Path
from earmark.audio.folders import labelled_clips
from earmark.extractors.speech import Speech
from earmark.extractors.speech_activity import LevelDetector
from earmark.training.augment import Augmenter
from earmark.training.speakers.ubm import Frames
from earmark.training.workers import open_workers
rng, clips = np.random.default_rng(0), labelled_clips([Path(sys.argv[1])])[:: int(sys.argv[2])]
with open_workers(2) as workers:
    frames = Frames.extract(clips, (), workers, Augmenter.simulate([], rng), rng)
    frames.fit_ubm("wide", 256, False, rng)
"""


def fill(service, data, speakers):
    """25 unheard speakers, alone and in a crowd of background speakers played at other speeds."""
    for name, sessions in list(speakers.items())[:25]:
        for gallery in ("few", "crowd"):
            service.enroll(name, wav(cut(sessions[0], 0, 20)), gallery=gallery)
    clips = {clip.label: clip for clip in labelled_clips([data / "background"])}.values()
    fillers = [(clip, speed) for speed in SPEEDS for clip in clips]

    def enrol(filler):
        clip, speed = filler
        samples = soxr.resample(decode(clip.path, Selection(end=6)).samples, RATE * speed, RATE)
        with suppress(UnusableAudioError):
            if Speech.find(samples, LevelDetector()).band == "wide":  # As all of the 25 are.
                service.enroll(f"{clip.label} at {speed}", wav(samples), gallery="crowd")

    with ThreadPoolExecutor(3) as pool:
        while missing := CROWD - service.galleries.get("crowd").speakers:
            assert fillers, "The background is too small."
            list(pool.map(enrol, fillers[:missing]))
            del fillers[:missing]


def agreement(service, speakers, rng):
    """On cuts of 4 s, of 2 s and by telephone, from 25 enrolled speakers and from strangers."""
    sessions = [session for own in speakers.values() for session in own[1:]]
    probes = [
        cut(s, start, length) for s in sessions for start in range(0, 28, 2) for length in (2, 4)
    ]
    probes += [telephone(samples, rng) for samples in probes[1::4]]

    def decisions(samples):
        """With default settings and with `closed_set`: by the shortlist, then exhaustively."""
        audio = wav(samples)
        with suppress(UnusableAudioError):
            short = [service.identify(audio, gallery="crowd", closed_set=c) for c in (False, True)]
            full = service._recognition.score_audio(decode(audio), "crowd", [], CROWD)[2]
            best = full.ranking[0]
            name = full.members[best].name
            named = full.llrs[best] >= full.threshold(None, IDENTIFY_RATE)
            return short[0].speaker == (name if named else None), short[1].speaker == name, named

    with ThreadPoolExecutor(2) as pool:
        alike, closed_alike, named = np.array(list(filter(None, pool.map(decisions, probes)))).T
    print(f"Of {len(alike)} probes, {named.sum()} are named. The shortlist decides otherwise on")
    print(f"  {np.sum(~alike)}, and with closed_set on {np.sum(~closed_alike)}")


def crowd(store, probes, enrolment):
    os.sched_setaffinity(0, {max(CORES)})
    started = time.perf_counter()
    with Server(store) as server:
        print(f"With {CROWD} speakers: ready after {time.perf_counter() - started:.1f} s")
        posts = [poster(server, f"/identify?gallery={name}") for name in ("few", "crowd")]

        def race(title):
            # Turn by turn, so that both galleries meet the same conditions.
            turns = [[median_s(post, probes[k::5]) for post in posts] for k in range(5)]
            few_s, crowd_s = np.median(turns, axis=0)
            print(f"{title}: {1000 * few_s:.1f} ms among 25,", end=" ")
            print(f"{1000 * crowd_s:.1f} ms among {CROWD} ({crowd_s / few_s:.2f}×)")

        race("Just after a start")
        race("With the shortlists' mixtures in memory")
        for name in ("few", "crowd"):
            call = wav(telephone(enrolment, np.random.default_rng(0)))
            server.send("/enroll", call, speaker="new", gallery=name).raise_for_status()
        race("With one speaker enrolled by telephone")
        for name, post in zip(("few", "crowd"), posts, strict=True):
            times = []
            for probe in probes[:15]:
                enrol_s = median_s(
                    poster(server, f"/enroll?gallery={name}&speaker=new"), [wav(enrolment)]
                )
                server.http.delete(f"/speakers/new?gallery={name}").raise_for_status()
                times.append((enrol_s, median_s(post, [probe])))
            enrol_ms, after_ms = 1000 * np.median(times, axis=0)
            print(
                f"In {name}: /enroll {enrol_ms:.0f} ms, /identify after a change {after_ms:.1f} ms"
            )
        among = poster(server, "/identify?gallery=crowd&top_k=1000")
        median_s(among, probes)
        print(
            f"With most mixtures in memory: at most {memory_mb(server.process.pid, 'VmHWM'):.0f} MB"
        )
    os.sched_setaffinity(0, CORES)


def ubm_training(data):
    for step in (10, 3, 1):
        wall_s, busy_s, peak_mb = run_python("-c", TRAIN_UBM, data / "background", step)
        print(f"A UBM from 1/{step} of the background: {wall_s:.0f} s,", end=" ")
        print(f"{busy_s / wall_s:.1f} cores, {peak_mb:.0f} MB")


CORES = os.sched_getaffinity(0)

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    voices = unheard_speakers(folder)
    clips = [wav(cut(s, 4 * k, 4)) for own in voices.values() for s in own[1:] for k in range(3)]
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        kept = Path(sys.argv[2] if sys.argv[2:] else scratch)
        with Earmark(kept) as earmark:
            if "crowd" not in (gallery.name for gallery in earmark.galleries.list().items):
                fill(earmark, folder, voices)
            agreement(earmark, voices, np.random.default_rng(0))
        crowd(kept, clips, cut(list(voices.values())[-1][0], 0, 20))
    ubm_training(folder)
