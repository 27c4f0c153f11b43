import json

import numpy as np
import pytest

from earmark import Earmark
from earmark.speakers.extractor import VOICE_LENIENCE, Extractor
from tests.signals import RATE, clip, enrolment, hiss, silence, sound, wav


def room(*parts):
    """The parts one after another, over a faint hiss."""
    samples = np.concatenate([silence(p) if isinstance(p, float | int) else p for p in parts])
    return samples + hiss(len(samples) / RATE + 1, 0.0005)[: len(samples)]


def heard(service, samples, block=RATE // 10, **options):
    """Each event, with the seconds of audio that had been sent when it came."""
    session, told = service.stream(events=True, **options), []
    for start in range(0, len(samples), block):
        if session.add(samples[start : start + block]):
            told += [(event, (start + block) / RATE) for event in session.answer()]
    return told + [(event, len(samples) / RATE) for event in session.end()]


def speakers(told):
    return [(event.state, event.label) for event, _ in told if event.kind == "speaker"]


def turns(*names):
    return [(state, name) for name in names for state in ("start", "end")]


def merged(pairs):
    """A pause between sentences may end an utterance, and the same speaker start the next."""
    names = [name for state, name in pairs if state == "start"]
    assert pairs == turns(*names)
    return [name for index, name in enumerate(names) if not index or names[index - 1] != name]


def test_each_utterance_gets_one_answer_whatever_the_chunks(enrolled):
    first, second = (enrolment(name)[: 4 * RATE] for name in ("voice-a", "voice-b"))
    samples = room(1, first, 1.5, clip("stranger"), 1.5, second, 1.5)
    told = heard(enrolled, samples)
    assert merged(speakers(told)) == ["voice-a", None, "voice-b"]
    whole = heard(enrolled, samples, len(samples))
    for kind in ("speaker", "sound"):
        small, large = (
            [(e.state, e.label, e.seconds) for e, _ in run if e.kind == kind]
            for run in (told, whole)
        )
        assert small == large


def test_a_speaker_is_named_by_the_time_that_they_have_stopped(enrolled):
    told = heard(enrolled, room(1, enrolment("voice-b")[: 2 * RATE], 2), RATE // 50)
    (start, named_at_s), (end, _) = [pair for pair in told if pair[0].kind == "speaker"]
    assert (start.label, end.label) == ("voice-b", "voice-b")
    assert [start.seconds, end.seconds] == pytest.approx([1, 3], abs=0.4)
    assert named_at_s <= 3.2


def test_a_change_of_voice_needs_no_pause(enrolled):
    samples = room(*(enrolment(name)[: 6 * RATE] for name in ("voice-a", "voice-b")))
    names = merged(speakers(heard(enrolled, samples)))
    assert (names[0], names[-1]) == ("voice-a", "voice-b")


def test_a_guest_who_answers_at_once_is_not_under_the_name(enrolled):
    samples = room(1, enrolment("voice-a")[: 4 * RATE], 0.3, clip("stranger")[: 3 * RATE], 1)
    told = heard(enrolled, samples)
    assert merged(speakers(told)) == ["voice-a", None]
    assert max(event.seconds for event, _ in told if event.label == "voice-a") < 5.3


def test_the_analysis_is_woken_a_few_times_a_second_and_misses_nothing(enrolled):
    samples = room(1, enrolment("voice-a")[: 3 * RATE], 2)
    session, n_woken = enrolled.stream(events=True), 0
    for chunk in np.split(samples, 150):
        if session.add(chunk):
            n_woken += 1
            session.answer()
        else:
            assert session.answer() == []
    assert 2 * 6 <= n_woken <= 4 * 6


def test_a_running_stream_takes_up_another_speaker_model(store):
    speech = enrolment("voice-a")
    with Earmark(store) as service:
        service.enroll("voice-a", wav(speech))
        session = service.stream(events=True)
        session.add(room(speech[: 4 * RATE], 1.5))
        before = session.answer()
        service.models.use("speakers-gmm")
        session.add(room(speech[4 * RATE : 8 * RATE]))
        for events in (before, session.end()):
            assert merged(speakers((event, 0) for event in events)) == ["voice-a"]


def test_a_short_stream_loses_nothing_and_the_next_starts_afresh(enrolled):
    session = enrolled.stream(events=True, sample_rate=48_000)
    assert session.end() == []
    for name in ("voice-a", "voice-b"):
        session.add(wav(enrolment(name)[: 2 * RATE], 48_000)[44:])
        events = [event for event in session.end() if event.kind == "speaker"]
        assert [(event.state, event.label) for event in events] == turns(name)
        assert 1.5 < events[-1].seconds <= 2


def test_sounds_are_those_of_the_timeline_and_every_start_ends(enrolled):
    samples = room(3, 0.3 * sound("beep", 0), 3, 0.3 * sound("wind", 0), 2, clip("music")[:RATE])
    told, timeline = heard(enrolled, samples), enrolled.timeline(wav(samples)).events
    assert not speakers(told)
    assert len(timeline) >= 2
    live = [(event.state, event.label, event.seconds) for event, _ in told]
    for event in timeline:
        assert {("start", event.label, event.start), ("end", event.label, event.end)} <= set(live)
    for label in {label for _, label, _ in live}:
        steps = np.cumsum([1 if s == "start" else -1 for s, own, _ in live if own == label])
        assert (steps.min(), steps[-1]) == (0, 0)
    assert told[0][1] - told[0][0].seconds <= 1.5


def test_events_take_the_place_of_partial_answers(sqlite_server):
    pcm = wav(room(clip("voice-a")))[44:]
    with sqlite_server.stream("events=true", max_queue=None) as socket:
        for start in range(0, len(pcm), 3333):
            socket.send(pcm[start : start + 3333])
        socket.send("end")
        messages = [json.loads(socket.recv(30))]
        while messages[-1]["type"] == "event":
            messages.append(json.loads(socket.recv(30)))
    *events, final = messages
    assert set(events[0]) >= {"type", "kind", "state", "seconds", "label", "posterior"}
    said = [(event["state"], event["label"]) for event in events if event["kind"] == "speaker"]
    assert merged(said) == ["voice-a"]
    assert (final["type"], final["identify"]["speaker"]) == ("final", "voice-a")


def test_a_running_stream_takes_up_a_retrained_classifier(enrolled, unique):
    def teach(*labels):
        for label in labels:
            examples = [wav(sound(label, seed)) for seed in range(3)]
            enrolled.classifiers.add_examples(unique, label, examples)
        enrolled.classifiers.train(unique)

    teach("knock", "wind")
    session = enrolled.stream(events=True, classifier=unique)
    teach("beep")
    session.add(room(13, sound("beep", 1), 2))
    last = session.end()[-1]
    assert (last.state, last.label) == ("end", "beep")
    assert last.seconds == pytest.approx(15, abs=0.4)


def test_a_sound_that_might_be_a_voice_is_scored_if_sent_but_is_no_guest(enrolled, monkeypatch):
    monkeypatch.setattr(Extractor, "voice_odds", lambda *_: VOICE_LENIENCE / 2)
    samples = room(1, clip("stranger"), 1)
    assert enrolled.identify(wav(samples)).candidates
    assert not speakers(heard(enrolled, samples))
    assert not enrolled.timeline(wav(samples)).speakers
