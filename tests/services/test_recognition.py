import numpy as np
import pytest
import soxr
from cachetools import LRUCache, cached

from earmark.audio.decode import Selection, decode
from earmark.calibration import gaussian_threshold
from earmark.errors import UnusableAudioError
from earmark.services.speakers import comparison
from earmark.speakers.model import SpeakerModel
from tests.errors import refused
from tests.signals import RATE, clip, enrolment, hiss, silence, sound, tone, wav, write_voices

A, B, STRANGER = (wav(clip(name)) for name in ("voice-a", "voice-b", "stranger"))


def codes(result):
    return [warning.code for warning in result.warnings]


def llrs(result):
    return {candidate.speaker: candidate.llr for candidate in result.candidates}


def test_voices_are_named_and_a_stranger_is_not(enrolled):
    assert [enrolled.identify(audio).speaker for audio in (A, B, STRANGER)] == [
        "voice-a",
        "voice-b",
        None,
    ]
    assert [enrolled.verify("voice-a", audio).accepted for audio in (A, B, STRANGER)] == [
        True,
        False,
        False,
    ]
    assert enrolled.identify(STRANGER, among=["voice-a"]).speaker is None


def test_posteriors_agree_with_the_threshold(enrolled):
    result = enrolled.identify(STRANGER, top_k=1)
    lift = result.threshold - gaussian_threshold(0.03, 2)
    odds = np.exp(np.array(list(llrs(enrolled.identify(STRANGER)).values())) - lift) / 2
    found = [result.candidates[0].posterior, result.unlisted_posterior, result.unknown_posterior]
    assert found == pytest.approx([*odds, 1] / (1 + odds.sum()))


def test_llr_does_not_depend_on_who_else_is_enrolled(enrolled):
    among_both = llrs(enrolled.identify(A))["voice-b"]
    assert enrolled.verify("voice-b", A).llr == pytest.approx(among_both, abs=1e-3)


def test_a_closed_set_always_names_someone(enrolled):
    result = enrolled.identify(STRANGER, closed_set=True)
    assert (result.speaker, result.unknown_posterior) == (result.candidates[0].speaker, 0)


def test_the_rate_sets_the_threshold(enrolled, unique):
    enrolled.enroll("a", wav(enrolment("voice-a")), gallery=unique)
    usual = enrolled.identify(A, gallery=unique).threshold
    enrolled.galleries.update(unique, false_accept_rate=1e-4)
    assert enrolled.identify(A, gallery=unique).threshold > usual + 3
    assert enrolled.identify(A, gallery=unique, false_accept_rate=0.03).threshold == usual


def test_a_gallery_may_mix_methods_and_bands(enrolled, unique):
    voice = enrolment("voice-a")
    enrolled.enroll("map", wav(voice), gallery=unique, method="MAP")
    enrolled.enroll("vb", wav(voice), gallery=unique, method="vb")
    call = enrolled.enroll("call", wav(voice, 8000, "ULAW"), gallery=unique)
    assert "narrow_band" in codes(call)
    found = llrs(enrolled.identify(A, gallery=unique))
    assert len(set(found.values())) == 3
    assert min(found.values()) > 3
    for name, llr in found.items():
        assert enrolled.verify(name, A, gallery=unique).llr == pytest.approx(llr, abs=1e-3)
    assert enrolled.enroll("map", A, gallery=unique).method == "map"
    assert enrolled.enroll("map", A, gallery=unique, method="vb").method == "vb"


@pytest.mark.parametrize(
    "samples",
    [
        silence(4),
        hiss(4),
        tone(50, 4) + tone(150, 4, 0.2),
        clip("music"),
        sound("beep", 0, 4),
        sound("knock", 0, 4),
    ],
    ids=["silence", "hiss", "hum", "music", "beeps", "knocks"],
)
def test_other_sounds_are_neither_named_nor_enrolled(enrolled, samples):
    with refused("no_speech"):
        enrolled.identify(wav(samples))
    with refused("no_speech"):
        enrolled.enroll("noise", wav(samples))


def test_real_sounds_are_never_named(enrolled, corpus, unique):
    for folder in sorted((corpus / "dev" / "speakers").iterdir())[:10]:
        enrolled.enroll(folder.name, min(folder.iterdir()), gallery=unique, end=10)
    for path in corpus.glob("sounds/*/5-*"):
        try:
            assert enrolled.identify(path, gallery=unique).speaker is None, path
        except UnusableAudioError:
            continue


def test_strangers_who_say_the_same_words_are_not_named(enrolled, corpus, unique):
    """Everyone in AN4 spells letters and digits, as everyone in a home says one wake word."""
    paths = sorted(corpus.glob("background/an4-*/*"))
    for path in paths[:10]:
        enrolled.enroll(path.parent.name, path, gallery=unique, end=10)
    answers = [enrolled.identify(path, gallery=unique, start=10, end=14) for path in paths[10:70]]
    assert np.mean([answer.speaker is not None for answer in answers]) < 0.07


@pytest.mark.parametrize("size", [1, 10])
def test_strangers_who_say_the_same_words_are_not_verified(
    enrolled, corpus, unique, size, monkeypatch
):
    paths, passed = sorted(corpus.glob("background/an4-*/*")), []
    for index, path in enumerate(paths[:10]):
        enrolled.enroll(str(index), path, gallery=f"{unique} {index // size}", end=10)
    once = cached(LRUCache(1), lambda _, samples, __: samples.tobytes())  # For all ten speakers.
    monkeypatch.setattr(SpeakerModel, "extract", once(SpeakerModel.extract))
    for path in paths[10:50]:
        probe = wav(decode(path, Selection(start=10, end=14)).samples)
        passed += [
            enrolled.verify(str(index), probe, gallery=f"{unique} {index // size}").accepted
            for index in range(10)
        ]
    assert np.mean(passed) < 0.025


def test_half_a_second_identifies_but_does_not_enrol(enrolled):
    word = wav(enrolment("voice-a")[RATE // 2 : RATE * 13 // 10])
    assert enrolled.identify(word).candidates[0].speaker == "voice-a"
    with refused("too_short"):
        enrolled.enroll("voice-a", word)


def test_a_call_needs_a_channel(enrolled, unique):
    a, b = clip("voice-a"), clip("voice-b")
    call = wav(np.column_stack([np.concatenate([a, 0 * b]), np.concatenate([0 * a, b])]))
    with refused("several_speakers", "channel"):
        enrolled.enroll("x", call, gallery=unique)
    with refused("several_speakers"):
        enrolled.verify("voice-a", call)
    assert "several_speakers" in codes(enrolled.identify(call))
    assert enrolled.identify(call, channel=1).speaker == "voice-b"
    two_microphones = wav(
        np.column_stack([a, np.roll(a, 37) + hiss(len(a) / RATE + 1, 0.003)[: len(a)]])
    )
    assert enrolled.verify("voice-a", two_microphones).accepted


def test_two_people_in_one_channel_are_not_enrolled(enrolled, unique):
    a, b = (enrolment(name)[: 9 * RATE] for name in ("voice-a", "voice-b"))
    turns = np.concatenate([a[: 5 * RATE], b, a[5 * RATE :]])
    with refused("several_speakers", "start"):
        enrolled.enroll("x", wav(turns), gallery=unique)
    assert enrolled.enroll("x", wav(turns), gallery=unique, end=5).speaker == "x"


def test_two_recordings_are_compared_as_in_a_gallery_of_one(enrolled, unique):
    long = wav(enrolment("voice-a"))
    enrolled.enroll("a", long, gallery=unique)
    for probe, same in ((A, True), (B, False), (STRANGER, False)):
        match, verdict = enrolled.compare(probe, long), enrolled.verify("a", probe, gallery=unique)
        assert match.same == same
        assert (match.llr, match.posterior) == pytest.approx((verdict.llr, verdict.posterior))
        assert enrolled.compare(long, probe).llr == match.llr
    with refused("no_speech", "File 2"):
        enrolled.compare(A, wav(silence(3)))


def test_enrolment_gives_feedback(enrolled, unique):
    def enrol(name, samples):
        return enrolled.enroll(name, wav(samples), gallery=unique)

    voice = enrolment("voice-a")
    first = enrol("a", voice[: 8 * RATE])
    assert (codes(first), first.speech_seconds + first.remaining_speech_seconds) == (
        [],
        pytest.approx(20),
    )
    again = enrol("a", voice[: 8 * RATE])
    assert (codes(again), again.recordings) == (["duplicate_recording"], first.recordings)
    assert codes(enrol("alias", clip("voice-a"))) == ["similar_speaker"]
    enrolled.enroll("alias", wav(voice[: 8 * RATE]), gallery=unique, if_exists="replace")
    assert codes(enrolled.identify(A, gallery=unique)) == ["similar_speaker"]
    enrolled.speakers.delete("alias", gallery=unique)
    assert codes(enrol("a", np.clip(6 * voice[8 * RATE : 12 * RATE], -1, 1))) == ["clipped"]
    assert codes(enrol("a", voice[12 * RATE : 16 * RATE] + hiss(4, 0.04))) == ["noisy"]
    assert codes(enrol("a", clip("voice-b"))) == ["inconsistent_recording"]


def test_a_shortlist_finds_what_exhaustive_scoring_does(enrolled, unique, monkeypatch):
    for voice in ("voice-a", "voice-b"):
        for speed in np.linspace(0.7, 1.3, 7):
            samples = soxr.resample(enrolment(voice)[: 6 * RATE], RATE * speed, RATE)
            enrolled.enroll(f"{voice} {speed:.1f}", wav(samples), gallery=unique)
    exhaustive = enrolled.identify(A, gallery=unique, top_k=1)
    monkeypatch.setattr(comparison, "SHORTLIST", 3)
    shortlisted = enrolled.identify(A, gallery=unique, top_k=1)
    assert shortlisted.speaker == exhaustive.speaker == "voice-a 1.0"
    assert llrs(shortlisted) == pytest.approx(llrs(exhaustive), abs=1e-3)
    assert shortlisted.unlisted_posterior != exhaustive.unlisted_posterior
    # Speakers heard only by telephone are screened in that band, and a changed one as they now are.
    enrolled.enroll(
        "voice-b 1.0", wav(enrolment("voice-a"), 8000), gallery=unique, if_exists="replace"
    )
    enrolled.speakers.delete("voice-a 1.0", gallery=unique)
    assert enrolled.identify(A, gallery=unique, top_k=1).speaker == "voice-b 1.0"


def test_a_gallery_is_calibrated_on_other_recordings_than_its_own(enrolled, unique, tmp_path):
    for folder in write_voices(tmp_path / "voices").iterdir():
        enrolled.enroll(folder.name, folder / "0.wav", gallery=unique)
    before = enrolled.verify("voice-a-1", A, gallery=unique).llr
    fit = enrolled.calibrate(tmp_path / "voices", gallery=unique)
    assert (fit.scale, fit.shift) != (1, 0)
    assert enrolled.verify("voice-a-1", A, gallery=unique).llr == pytest.approx(
        before * fit.scale + fit.shift
    )
    assert enrolled.galleries.get(unique).calibration == fit
    assert enrolled.galleries.forget_calibration(unique).calibration is None
    assert enrolled.verify("voice-a-1", A, gallery=unique).llr == pytest.approx(before)
    for path in tmp_path.glob("voices/*/1.wav"):
        path.unlink()
    with refused("too_few_recordings"):
        enrolled.calibrate(tmp_path / "voices", gallery=unique)
