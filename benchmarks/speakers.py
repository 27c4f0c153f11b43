"""Speaker accuracy in harder cases: python -m benchmarks.speakers DATA UNHEARD_MUSIC"""

import sys
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
from scipy import signal

from benchmarks.audio import RATE, cut, fresh_store, percent, read_folder, unheard_speakers, wav
from earmark.audio.folders import labelled_clips
from earmark.errors import UnusableAudioError
from earmark.metrics import Detection
from earmark.training.augment import coloured_noise, crop, mix, pick, telephone
from earmark.training.corpus import read_speakers

REFUSED_LLR = -20


def identify(service, samples, gallery, **options):
    try:
        return service.identify(wav(samples), gallery=gallery, **options)
    except UnusableAudioError:
        return None


def enrol(service, speakers, gallery, channel=lambda samples: samples):
    for name, sessions in speakers.items():
        service.enroll(name, wav(channel(cut(sessions[0], 0, 20))), gallery=gallery)


def probes(speakers, seconds, each=7):
    for name, sessions in speakers.items():
        for session in sessions[1:]:
            yield from ((name, cut(session, 4 * k, seconds)) for k in range(each))


def condition(title, service, speakers, gallery, seconds, channel):
    """Each probe is tried with its speaker enrolled, and as a stranger among the others."""
    llrs, is_target, missed, strangers_named, refused = [], [], [], [], []
    for name, samples in probes(speakers, seconds):
        samples, others = channel(samples), [other for other in speakers if other != name]
        answer = identify(service, samples, gallery, top_k=100)
        scores = {c.speaker: c.llr for c in answer.candidates} if answer else {name: REFUSED_LLR}
        llrs += scores.values()
        is_target += [each == name for each in scores]
        refused.append(answer is None)
        missed.append(answer is None or answer.speaker != name)
        strangers_named.append(
            bool(answer and identify(service, samples, gallery, among=others).speaker)
        )
    result = Detection.of(np.array(llrs), np.array(is_target))
    print(
        f"{title}: EER {100 * result.eer:.1f}%, Cllr {result.cllr:.2f},",
        f"not named {percent(missed)},",
        f"strangers named {percent(strangers_named)}, refused {percent(refused)}",
    )


def conditions(service, speakers, data, music, rng):
    rooms, noises = (read_folder(data / "dev" / name) for name in ("rooms", "noises"))

    def room(samples):
        wet = signal.fftconvolve(samples, pick(rooms, rng)[:RATE])[: len(samples)]
        return mix(wet, crop(pick(noises, rng), len(wet), rng), 15)

    def over_music(samples):
        return mix(samples, crop(pick(music, rng), len(samples), rng), 10)

    enrol(service, speakers, "calls", lambda samples: telephone(samples, rng))
    condition("1 s in a room", service, speakers, "plain", 1, room)
    condition("Telephone on both sides", service, speakers, "calls", 4, lambda s: telephone(s, rng))
    condition("Over music at 10 dB", service, speakers, "plain", 4, over_music)


def other_sounds(service, data, music, rng):
    sounds = read_folder(data / "sounds")
    kinds = {
        "sounds": sounds,
        "music": [cut(track, start, 4) for track in music for start in (5, 20)],
        "hiss and hum": [coloured_noise(rng) for _ in range(100)],
    }
    for kind, clips in kinds.items():
        answers = [identify(service, clip, "plain") for clip in clips if len(clip)]
        print(f"{kind}: taken for speech {percent([bool(a) for a in answers])},", end=" ")
        print("named", percent([bool(a and a.speaker) for a in answers]))


def alike_corpora(service, data, rng):
    """Speakers of one corpus share its recording set-up and its prompts. Most were trained on."""
    for corpus, size in product(("an4", "ocean"), (1, 2, 4, 20)):
        folders = sorted((data / "background").glob(f"{corpus}-*"))[:80]
        voices, named, passed = {f.name: read_folder(f)[0] for f in folders}, [], []
        homes = {name: f"{corpus} {size} {index // size}" for index, name in enumerate(voices)}
        for name, samples in voices.items():
            service.enroll(name, wav(cut(samples, 0, 10)), gallery=homes[name])
        for name, samples in voices.items():
            others = [other for other in voices if homes[other] != homes[name]]
            for start_s, other in product((10, 13), rng.choice(others, 6, replace=False).tolist()):
                if answer := identify(service, cut(samples, start_s, 3), homes[other]):
                    named.append(bool(answer.speaker))
                    claim = wav(cut(samples, start_s, 3))
                    passed.append(service.verify(other, claim, gallery=homes[other]).accepted)
        print(f"{corpus}, gallery of {size}: strangers named", percent(named), end="; ")
        print("passed by /verify", percent(passed))


def growth(service, speakers, data, rng):
    """Half of the unheard speakers enrol. Background speakers fill the rest."""
    names = list(speakers)
    fillers = [s[0] for s in read_speakers(labelled_clips([data / "background"])).values()]
    fillers = [cut(fillers[i], 0, 10) for i in rng.permutation(len(fillers))]
    for name, sessions in speakers.items():
        enrol(service, {name: sessions}, name)
    for title, home in (("alone", lambda name: name), (f"among {len(names)}", lambda _: "plain")):
        refused = [
            not (
                identify(service, samples, name)
                and service.verify(name, wav(samples), gallery=home(name)).accepted
            )
            for name, samples in probes(speakers, 4)
        ]
        print(f"/verify, {title} in the gallery: the true speaker is refused", percent(refused))
    strangers_named = [
        bool((answer := identify(service, samples, other)) and answer.speaker)
        for name, samples in probes(speakers, 4)
        for other in [pick([n for n in names if n != name], rng)]
    ]
    print("Gallery of 1: strangers named", percent(strangers_named))
    enrol(service, {name: speakers[name] for name in names[::2]}, "growing")
    size = len(names[::2])
    for goal in (size, 100, 1000):
        while size < goal:
            with suppress(UnusableAudioError):
                service.enroll(f"filler {size}", wav(fillers.pop()), gallery="growing")
                size += 1
        trials = [(name, s, identify(service, s, "growing")) for name, s in probes(speakers, 4)]
        named = [(name, answer and answer.speaker) for name, _, answer in trials]
        print(
            f"Gallery of {size}: not named",
            percent([a != n for n, a in named if n in names[::2]]),
            end=", ",
        )
        print("strangers named", percent([bool(a) for n, a in named if n in names[1::2]]))


if __name__ == "__main__":
    folder, tracks = Path(sys.argv[1]), read_folder(Path(sys.argv[2]), 30)
    voices, generator = unheard_speakers(folder), np.random.default_rng(0)
    with fresh_store() as earmark:
        enrol(earmark, voices, "plain")
        conditions(earmark, voices, folder, tracks, generator)
        other_sounds(earmark, folder, tracks, generator)
        alike_corpora(earmark, folder, np.random.default_rng(0))
        growth(earmark, voices, folder, generator)
