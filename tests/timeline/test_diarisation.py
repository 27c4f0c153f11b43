from itertools import product

import numpy as np
import pytest

from earmark.bundles.archive import read_model
from earmark.evaluation.diarisation import diarise, errors_of
from earmark.services.models.registry import BUILTIN_FOLDER
from earmark.speakers.model import SpeakerModel
from earmark.timeline import parts, tape
from earmark.timeline.channels import MIXED, strands_of
from earmark.timeline.linking import linked
from earmark.timeline.smoothing import forward_backward
from earmark.timeline.space import Space, space_of
from earmark.timeline.turns import turns_of
from earmark.timeline.vbx import vbx
from earmark.timeline.windows import WINDOW, Overlap, hear
from earmark.training.corpus import without_long_pauses
from tests.signals import RATE, clip, enrolment, hiss, silence, wav


def builtin(name):
    return read_model((BUILTIN_FOLDER / f"{name}.earmark").read_bytes(), SpeakerModel)


@pytest.fixture
def model(enrolled):
    return enrolled._recognition.model


def scene(*turns, seconds):
    """Each is a start, samples, and their gain in each channel."""
    channels = np.zeros((seconds * RATE, len(turns[0][2])), "f")
    for start_s, samples, gains in turns:
        channels[start_s * RATE :][: len(samples)] += np.outer(samples, gains)
    return channels


@pytest.mark.parametrize("name", ["speakers", "speakers-gmm"])
def test_a_voice_has_one_label_in_every_part(name, monkeypatch):
    monkeypatch.setattr(parts, "_PART_S", 9)
    monkeypatch.setattr(tape, "_IN_MEMORY_BYTES", 1000)
    pieces = [enrolment("voice-a"), enrolment("voice-b"), clip("voice-a"), clip("voice-b")]
    edges = np.cumsum([0, *map(len, pieces)]) / RATE
    found = diarise([piece[:, None] for piece in pieces], builtin(name))
    assert [turn.voice for turn in found] == [0, 1, 0, 1]
    errors = errors_of(list(zip(edges, edges[1:], "abab", strict=False)), found)
    assert errors.figures()["der"] < 6


@pytest.mark.parametrize("change_s", [5.3, 6.1, 6.9])
def test_a_change_without_a_pause_is_placed_within_its_window(model, change_s):
    first, second = (without_long_pauses(enrolment(name)) for name in ("voice-a", "voice-b"))
    second *= first.std() / second.std()
    joined = np.concatenate([first[: round(change_s * RATE)], second[RATE // 2 : 7 * RATE]])
    before, after = diarise([joined[:, None]], model)
    assert [before.end_s, after.start_s] == pytest.approx([change_s] * 2, abs=0.2)


def test_what_the_gallery_hears_as_two_people_is_not_linked(model, monkeypatch):
    """Here one voice, so that nothing but the gallery can part its halves, and only if sure."""
    monkeypatch.setattr("earmark.timeline.linking._LEAST_AGREEMENT", 1e-9)
    [part] = parts.parts_of([enrolment("voice-a")[: 8 * RATE, None]])
    windows, embeddings, audio, *_ = hear(part, model)
    space = space_of(windows, np.array(embeddings), model)
    halves = np.array_split(np.arange(len(windows)), 2)

    def n_voices(*answers):
        def audio_of(rows):
            return np.concatenate([audio[row] for row in rows])

        left = list(answers)
        return len(linked(halves, windows, space, model, audio_of, lambda _: left.pop())[0])

    assert n_voices({None: 1}, {None: 1}) == 1
    assert n_voices({1: 0.5, None: 0.5}, {1: 0.5, None: 0.5}) == 1
    assert n_voices({1: 1, None: 0}, {2: 1, None: 0}) == 2


@pytest.mark.parametrize("leak", [0, 0.1])
def test_people_on_their_own_channels_are_heard_at_once(enrolled, leak):
    call = scene((0, clip("voice-a"), [1, leak]), (3, clip("voice-b"), [leak, 1]), seconds=8)
    a, b = enrolled.timeline(wav(call)).speakers
    assert (a.speaker, b.speaker) == ("voice-a", "voice-b")
    assert [a.start, a.end, b.start, b.end] == pytest.approx([0, 4.8, 3, 7.2], abs=0.5)


@pytest.mark.parametrize("gains", [([1, 1], [1, 1]), ([1, 0.6], [0.6, 1]), ([1, 0.1], [1, 0.2])])
def test_channels_that_hear_everyone_are_mixed(gains):
    room = scene((0, clip("voice-a"), gains[0]), (5, clip("voice-b"), gains[1]), seconds=10)
    [part] = parts.parts_of([room])
    assert [strand.channel for strand in strands_of(part)] == [MIXED]


def test_a_stated_number_is_kept_to_and_no_name_is_given_twice(enrolled):
    alone = wav(enrolment("voice-a"))
    assert len(enrolled.timeline(alone).voices) == 1
    voices = enrolled.timeline(alone, min_speakers=2).voices
    assert sorted(str(voice.speaker) for voice in voices) == ["None", "voice-a"]
    both = wav(np.concatenate([clip("voice-a"), clip("voice-b")]))
    assert len(enrolled.timeline(both, num_speakers=1).voices) == 1


def test_faint_talk_is_background_unless_there_is_much_of_it(model):
    for faint, n_voices in ((clip("voice-b")[: 3 * RATE], 1), (enrolment("voice-b"), 2)):
        gain = 0.05 * clip("voice-a").std() / faint.std()
        samples = np.concatenate([clip("voice-a"), silence(2), gain * faint])
        samples += hiss(len(samples) / RATE + 1, 0.006 * clip("voice-a").std())[: len(samples)]
        assert len({turn.voice for turn in diarise([samples[:, None]], model)}) == n_voices


def test_nobody_speaks_in_music_or_silence(model):
    assert diarise([clip("music")[:, None]], model) == diarise([silence(2)[:, None]], model) == []


def test_turns_bridge_pauses_absorb_scraps_and_overlap():
    spans = [(0, 2), (3, 5), (5, 5.4), (5.4, 7), (7, 10), (20, 20.5)]
    windows = np.zeros(len(spans), WINDOW)
    windows["start_s"], windows["end_s"], windows["channel"] = *np.transpose(spans), MIXED
    overlaps = [Overlap(1, 1.3), Overlap(6.5, 7.5)]
    found = turns_of(windows, np.array([0, 0, 2, 0, 1, 2]), overlaps, 1)
    assert found == [(0, 7.5, 0), (6.5, 10, 1), (20, 20.5, 2)]


def test_vbx_moves_changes_to_their_places_and_drops_clusters(rng):
    truth = np.repeat([0, 1, 0, 2, 1], [12, 9, 14, 11, 8])
    points = rng.normal(size=(3, 100))[truth] + rng.normal(size=(len(truth), 100))
    space = Space(points, np.ones(len(truth)), np.ones(100))
    found = vbx(space, np.arange(len(truth)) // 5, np.full(len(truth), 0.1))
    assert len(set(zip(found, truth, strict=True))) == len(set(found)) < 8


def test_forward_backward_sums_over_all_paths(rng):
    scores, switching, priors = rng.normal(size=(5, 3)), rng.random(5), rng.dirichlet([1] * 3)
    expected = np.zeros((5, 3))
    for path in product(range(3), repeat=5):
        moves = switching[1:] * priors[list(path[1:])] + (1 - switching[1:]) * (np.diff(path) == 0)
        expected[range(5), path] += (
            priors[path[0]] * moves.prod() * np.exp(scores[range(5), path].sum())
        )
    assert np.allclose(forward_backward(scores, switching, priors), expected / expected[0].sum())
