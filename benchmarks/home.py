"""Live events and the Wyoming proxy: python -m benchmarks.home DATA [PART...]

The parts are `homes`, `replies`, `proxy` and `cost`.
A delay is the audio that had to arrive, in chunks of 20 ms, plus the processor time for that chunk.
"""

import asyncio
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import compress
from pathlib import Path

import numpy as np
from tests.integrations.speech_to_text import SpeechToText, replies, request, send
from tests.servers import Server
from threadpoolctl import threadpool_limits
from wyoming.client import AsyncTcpClient

from benchmarks.audio import RATE, cut, fresh_store, percent, unheard_speakers, wav
from benchmarks.long_audio import streams
from benchmarks.voices import wild_speakers
from earmark.audio.decode import decode
from earmark.audio.folders import audio_files
from earmark.errors import UnusableAudioError
from earmark.extractors.speech_activity import LevelDetector
from earmark.features.spectrum import FRAMES_PER_SECOND, power_spectrogram
from earmark.integrations.commands import Commands
from earmark.integrations.wyoming_proxy import Proxy
from earmark.timeline.smoothing import runs
from earmark.training.corpus import without_long_pauses

N_HOMES, N_MEMBERS, N_TURNS, N_COMMANDS = 12, 4, 15, 40
N_VISITS, N_GUESTS, N_REPLIES = 10, 2, 10
CHUNK = RATE // 50
RATE_OF_FALSE_ACCEPTS = 0.03


def utterances(samples):
    """Those of 1.5 to 6 s between two of the speaker's own pauses, and cut to the last word."""
    activity = LevelDetector().detect(power_spectrogram(samples))
    for first, last, spoken in runs(activity.phrases.astype(int)):
        if spoken:
            start, end = (first + np.flatnonzero(activity.speech[first:last])[[0, -1]]).tolist()
            if 1.5 <= (length_s := (end - start) / FRAMES_PER_SECOND) <= 6:
                yield cut(samples, start / FRAMES_PER_SECOND, length_s)


def in_a_room(turns):
    """Each is (samples, the pause after it). Returns audio 30 dB above a hiss, and their spans."""
    parts, spans, now_s = [np.zeros(3 * RATE)], [], 3.0
    for samples, pause_s in turns:
        spans.append((now_s, now_s + len(samples) / RATE))
        parts += [0.03 * samples / samples.std(), np.zeros(round(pause_s * RATE))]
        now_s = sum(map(len, parts)) / RATE
    joined = np.concatenate(parts)
    hiss = np.random.default_rng(len(joined)).normal(0, 0.001, len(joined))
    return (joined + hiss).clip(-1, 1), spans


def scene(voices, sounds, rng):
    """Two utterances to each sound, 2 to 3 s apart, and the truth. Nothing is said twice."""
    unsaid = {name: [said[i] for i in rng.permutation(len(said))] for name, said in voices}
    turns, names = [], {}
    for turn in range(N_TURNS):
        left = [name for name in unsaid if unsaid[name]]
        if turn % 3 == 2 or not left:
            samples = decode(sounds[rng.integers(len(sounds))]).samples
        else:
            names[turn] = left[rng.integers(len(left))]
            samples = unsaid[names[turn]].pop()
        turns.append((samples, rng.uniform(2, 3)))
    samples, spans = in_a_room(turns)
    return samples, [(*spans[turn], name) for turn, name in names.items()]


def live(service, samples, **options):
    """For each kind, (start, end, last label, when its start was first told, if it was revised)."""
    session, pcm = service.stream(events=True, **options), wav(samples)[44:]
    spans, started = {"speaker": [], "sound": []}, {}
    for at in range(CHUNK, len(samples) + 2 * CHUNK, CHUNK):
        before = time.thread_time()
        chunk = pcm[2 * (at - CHUNK) : 2 * at]
        due = session.add(chunk)
        for event in session.end() if not chunk else session.answer() if due else []:
            waiting = started.setdefault((event.kind, event.label), [])
            if event.state == "start":
                told_s = at / RATE + time.thread_time() - before
                told_s = spans[event.kind].pop()[3] if event.revised else told_s
                waiting.append((event.seconds, told_s, event.revised))
            else:
                start_s, *more = waiting.pop()
                spans[event.kind].append((start_s, event.seconds, event.label, *more))
    return spans


def overlapping(span, others):
    return [other for other in others if min(span[1], other[1]) > max(span[0], other[0])]


def matched(spans, others):
    """Whether each overlaps one of the others that has its label."""
    return [span[2] in [other[2] for other in overlapping(span, others)] for span in spans]


def cause(span, said, found, timeline):
    """Why the stream and the timeline disagree about a speaker's span."""
    if not (truths := overlapping(span, said)):
        return "a sound was taken for a voice"
    truth, voices = truths[0], [(turn.start, turn.end, turn.voice) for turn in timeline.speakers]
    own = {turn[2] for turn in overlapping(truth, voices)}
    turns = [turn for turn in voices if turn[2] in own]
    if len({each[2] for turn in turns for each in overlapping(turn, said)}) > 1:
        return "the timeline took two people for one"
    told = {each[2] for each in overlapping(truth, found)}
    if told == {truth[2]}:
        return "only the stream was right"
    if told != {None}:
        return "the stream split, missed or misnamed an utterance"
    if truth == next(each for each in said if each[2] == truth[2]):
        return "the stream left a member's first utterance unnamed"
    return "the stream left a later utterance unnamed"


def homes(service, speakers, sounds, rng):
    agreed = {"speaker": [], "sound": []}
    right, right_offline, guests_named, speaker_delays, sound_delays = [], [], [], [], []
    revised, causes = [], Counter()
    material = {name: list(utterances(sessions[1])) for name, sessions in speakers.items()}
    for number in range(N_HOMES):
        cast = rng.choice([n for n in speakers if material[n]], N_MEMBERS + 1, False).tolist()
        options = {"gallery": str(number), "false_accept_rate": RATE_OF_FALSE_ACCEPTS}
        for name in cast[1:]:
            service.enroll(name, wav(cut(speakers[name][0], 0, 20)), gallery=str(number))
        voices = [(None if name == cast[0] else name, material[name]) for name in cast]
        samples, said = scene(voices, sounds, rng)
        found, timeline = (
            live(service, samples, **options),
            service.timeline(wav(samples), **options),
        )
        turns = [(turn.start, turn.end, turn.speaker) for turn in timeline.speakers]
        events = [(event.start, event.end, event.label) for event in timeline.events]
        for kind, offline in (("speaker", turns), ("sound", events)):
            agreed[kind] += matched(found[kind], offline) + matched(offline, found[kind])
        for spans, others in ((found["speaker"], turns), (turns, found["speaker"])):
            for span in compress(spans, np.logical_not(matched(spans, others))):
                causes[cause(span, said, found["speaker"], timeline)] += 1
        right += matched(said, found["speaker"])
        right_offline += matched(said, turns)
        for span in said:
            told = overlapping(span, found["speaker"])
            speaker_delays.append(min((each[3] for each in told), default=np.inf) - span[1])
            guests_named += [] if span[2] else [any(each[2] for each in told)]
        revised += [span[4] for span in found["sound"]]
        sound_delays += [span[3] - span[0] for span in found["sound"]]
    for kind, outcomes in {**agreed, "all": agreed["speaker"] + agreed["sound"]}.items():
        print(
            f"Events, live or in the timeline, that the other has too, {kind}:", percent(outcomes)
        )
    for what, count in causes.most_common():
        print(f"  {count} where {what}")
    print("Utterances with the right answer:", percent(right), "timeline:", percent(right_offline))
    print("Guests' utterances with a name:", percent(guests_named))
    print("Sounds whose first label was revised:", percent(revised))
    for what, delays, limit_s in (("Speaker", speaker_delays, 0.2), ("Sound", sound_delays, 1.5)):
        median, most = np.quantile(delays, [0.5, 0.95], method="nearest")
        within = percent(np.less_equal(delays, limit_s))
        print(f"{what} told within {limit_s} s: {within}; median {median:.2f}, 95% {most:.2f} s")


def quick_replies(service, title, speakers, rng):
    """Guests answer members after 0.2 to 1 s, which is mostly too soon to end an utterance."""
    talk = {name: without_long_pauses(np.concatenate(s[1:])) for name, s in speakers.items()}
    guests_named, named_as_clips, members_covered = [], [], []
    for visit in range(N_VISITS):
        cast = rng.choice(list(speakers), N_MEMBERS + N_GUESTS, False).tolist()
        gallery, used_s, turns, names = f"{title.lower()}-{visit}", Counter(), [], []
        for name in cast[N_GUESTS:]:
            service.enroll(name, wav(cut(speakers[name][0], 0, 20)), gallery=gallery)
        for _ in range(N_REPLIES):
            names.append(str(rng.choice(cast[N_GUESTS:])))
            for name, pause_s in (
                (names[-1], rng.uniform(0.2, 1)),
                (rng.choice(cast[:N_GUESTS]), 1.5),
            ):
                rest, length_s = np.roll(talk[name], -round(used_s[name] * RATE)), rng.uniform(2, 4)
                used_s[name] += length_s
                turns.append((cut(rest, 0, length_s), pause_s))
        samples, spans = in_a_room(turns)
        told = live(service, samples, gallery=gallery, false_accept_rate=RATE_OF_FALSE_ACCEPTS)
        named = [span for span in told["speaker"] if span[2]]
        guests_named += [covered_s(span, named) > 0.5 for span in spans[1::2]]
        for start_s, end_s in spans[1::2]:
            reply = wav(cut(samples, start_s, end_s - start_s))
            named_as_clips.append(is_named(service, reply, gallery))
        for span, name in zip(spans[::2], names, strict=True):
            own = [each for each in named if each[2] == name]
            members_covered.append(covered_s(span, own) / (span[1] - span[0]))
    print(
        f"{title}: quick replies by guests with over 0.5 s under a name: {percent(guests_named)};",
        f"named by /identify, as clips: {percent(named_as_clips)};",
        f"members' time under their own: {np.mean(members_covered):.0%}",
    )


def is_named(service, audio, gallery):
    with suppress(UnusableAudioError):
        found = service.identify(audio, gallery=gallery, false_accept_rate=RATE_OF_FALSE_ACCEPTS)
        return bool(found.speaker)
    return False


def covered_s(span, others):
    return sum(min(span[1], o[1]) - max(span[0], o[0]) for o in overlapping(span, others))


def cost(speakers):
    with tempfile.TemporaryDirectory() as store, Server(store, threads=1) as server:
        for name, sessions in speakers.items():
            server.send("/enroll", wav(cut(sessions[0], 0, 20)), speaker=name).raise_for_status()
        streams(server, speakers, "events=true", 60)


async def proxy(service, speakers):
    """From `audio-stop` to the transcript, with a server that takes no time to hide behind."""

    async def wait_ms(port, samples):
        *audio, stop = request(samples)
        async with AsyncTcpClient("127.0.0.1", port) as client:
            server.events.clear()
            await send(client, audio)
            while len(server.events) < len(audio):  # As it has when it is sent while spoken.
                await asyncio.sleep(0.001)
            before = np.array([time.perf_counter(), time.process_time()])
            await send(client, [stop])
            await replies(client)
            return 1000 * ([time.perf_counter(), time.process_time()] - before)

    for name in list(speakers)[:N_MEMBERS]:
        service.enroll(name, wav(cut(speakers[name][0], 0, 20)), gallery="proxy")
    async with SpeechToText() as server:
        front = await Proxy(server.url, Commands(service, gallery="proxy")).start("127.0.0.1", 0)
        port, added = front.sockets[0].getsockname()[1], []
        for sessions in (2 * list(speakers.values()))[:N_COMMANDS]:
            samples = cut(sessions[1], 1, 3)
            added.append(await wait_ms(port, samples) - await wait_ms(server.port, samples))
        front.close()
    for clock, times in zip(
        ("on the clock", "of processor time"), np.transpose(added), strict=True
    ):
        median, most = np.quantile(times, [0.5, 0.95])
        print(f"The proxy adds to a 3 s command, {clock}: median {median:.0f}, 95% {most:.0f} ms")


if __name__ == "__main__":
    data, chosen = Path(sys.argv[1]), sys.argv[2:] or ["homes", "replies", "proxy", "cost"]
    people = unheard_speakers(data)
    with fresh_store() as earmark, threadpool_limits(1):
        earmark.preload()
        if "homes" in chosen:
            homes(earmark, people, audio_files([data / "sounds"]), np.random.default_rng(0))
        if "replies" in chosen:
            quick_replies(earmark, "Readers", people, np.random.default_rng(0))
            for kind in ("household", "emotions"):
                group = wild_speakers(data / "dev-wild" / kind / "speakers")
                quick_replies(earmark, kind.title(), group, np.random.default_rng(0))
        if "proxy" in chosen:
            asyncio.run(proxy(earmark, people))
    if "cost" in chosen:
        cost(people)
