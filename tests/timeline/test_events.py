import numpy as np
import pytest

from earmark import Earmark
from earmark.sounds.recipe import Recipe
from earmark.timeline.events import EventDetector, SoundEvent, find_events
from earmark.timeline.interludes import with_interludes
from earmark.training.sounds.classifier import train_classifier
from earmark.training.sounds.examples import prepare_example
from tests.signals import RATE, clip, enrolment, hiss, silence, sound, tone, wav

PLAN = [(3.13, "beep"), (8.4, "knock"), (12.77, "wind")]


@pytest.fixture(scope="module")
def model():
    examples = [
        prepare_example(f"{label}{seed}", label, f"{label}{seed}", sound(label, seed))
        for _, label in PLAN
        for seed in range(5)
    ]
    return train_classifier(examples, Recipe(), np.random.default_rng(0))[0]


def scene(background, plan=PLAN, above_db=18):
    samples = background.copy()
    for start_s, label in plan:
        event = sound(label, 99, 1.5)
        gain = 10 ** (above_db / 20) * background.std() / event.std()
        part = samples[int(start_s * RATE) :][: len(event)]
        part += gain * event[: len(part)]
    return samples


def hum(seconds=17):
    return hiss(seconds, 0.002, seed=1) + tone(100, seconds, 0.005)


def test_events_are_found_with_their_labels_and_times(model):
    events = find_events([scene(hum())], model)
    assert [event.label for event in events] == [label for _, label in PLAN]
    starts = np.array([start_s for start_s, _ in PLAN])
    assert [event.start_s for event in events] == pytest.approx(starts, abs=0.1)
    assert [event.end_s for event in events] == pytest.approx(starts + 1.5, abs=0.4)


def test_streamed_equals_offline_and_a_start_is_told_promptly(model):
    samples, offline, streamed = scene(hum()), EventDetector(model), EventDetector(model)
    told, heard = [], 0
    for block in np.split(samples, np.sort(np.random.default_rng(0).integers(0, 17 * RATE, 900))):
        heard += len(block)
        told += [(event, heard / RATE) for event in streamed.feed(block)]
    assert [event for event, _ in told] == offline.feed(samples)
    assert [event.end_s is None for event, _ in told] == [True, False] * len(PLAN)
    assert all(at_s - event.start_s < 1.5 for event, at_s in told[::2])


@pytest.mark.parametrize("name", ["speech", "music"])
def test_an_event_is_found_during(model, name):
    background = np.resize(enrolment("voice-a") if name == "speech" else clip("music"), 17 * RATE)
    events = find_events([scene(background, [(12.3, "beep")], above_db=15)], model)
    [beep] = [event for event in events if event.label == "beep"]
    assert beep.start_s == pytest.approx(12.3, abs=0.2)


def test_an_event_may_lie_within_another(model):
    background = hum()
    background[2 * RATE : 14 * RATE] += 0.3 * sound("wind", 99, 12)
    wind, beep = find_events([scene(background, [(8, "beep")], above_db=15)], model)
    assert [wind.start_s, beep.start_s, beep.end_s, wind.end_s] == pytest.approx(
        [2, 8, 9.5, 14], abs=0.25
    )
    assert beep.label == "beep"


def test_a_background_has_no_events_though_it_swells(model):
    swelling = hum(60) * np.geomspace(1, 10, 60 * RATE, dtype="f")
    assert find_events([swelling], model) == []
    assert find_events([np.zeros(5 * RATE, "f")], model) == []


def test_a_sound_that_stays_becomes_background(model):
    samples = hum(50)
    samples[2 * RATE :] += 0.3 * sound("wind", 99, 48)
    [wind] = find_events([samples], model)
    assert (wind.label, wind.end_s) == ("wind", pytest.approx(32, abs=0.5))


def test_a_timeline_has_events_at_the_times_of_the_media(store):
    with Earmark(store) as service:
        events = service.timeline(wav(scene(hum(14), PLAN[1:])), start=5).events
    assert [event.start for event in events] == pytest.approx([8.4, 12.77], abs=0.1)
    assert events[-1].end == pytest.approx(14, abs=0.1)


@pytest.mark.parametrize("pause_s", [0.1, 2])
def test_a_beep_between_utterances_is_an_event_though_it_is_no_louder(store, pause_s):
    first, pause = clip("voice-a"), silence(pause_s)
    talk = np.concatenate([first, pause, tone(1000, 0.5, first.std()), pause, clip("stranger")])
    with Earmark(store) as service:
        [beep] = service.timeline(wav(talk + np.resize(hiss(level=5e-4), len(talk)))).events
    start_s = len(first) / RATE + pause_s
    assert [beep.start, beep.end] == pytest.approx([start_s, start_s + 0.5], abs=0.15)


def test_an_interlude_is_reported_once_and_not_hidden_by_speech(model):
    events = [SoundEvent(0, 9, "speech", 1), SoundEvent(10, 20, "wind", 1)]
    interludes = [SoundEvent(start_s, start_s + 1, "beep", 1) for start_s in (4, 9.5, 15, 20)]
    assert [e.start_s for e in with_interludes(events, interludes, model)] == [4, 10, 20]
