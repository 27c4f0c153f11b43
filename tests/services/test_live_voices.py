import pytest

from earmark.bundles.archive import read_model
from earmark.services.models.registry import BUILTIN_FOLDER
from earmark.services.timelines.live_voices import RecentVoices
from earmark.speakers.model import MIN_PROBE_S, SpeakerModel
from tests.signals import RATE, enrolment


@pytest.mark.parametrize("bundle", ["speakers", "speakers-gmm"])
def test_only_recent_speech_of_the_same_voice_is_pooled(bundle):
    model = read_model((BUILTIN_FOLDER / f"{bundle}.earmark").read_bytes(), SpeakerModel)
    speech = enrolment("voice-a")
    earlier, probe, both, other = (
        model.extract(samples, MIN_PROBE_S)
        for samples in (
            speech[: 4 * RATE],
            speech[4 * RATE : 6 * RATE],
            speech[: 6 * RATE],
            enrolment("voice-b")[: 3 * RATE],
        )
    )
    recent = RecentVoices()
    recent.add(other, 0)
    assert recent.pooled_with(probe, 10, 1) is None
    recent.add(earlier, 5)
    assert recent.pooled_with(probe, 3600, 1) is None
    pooled = recent.pooled_with(probe, 10, 1)
    assert pooled.seconds == pytest.approx(earlier.seconds + probe.seconds)
    alone, together, joined = (
        model.back_ends[probe.band].direction(each.in_band(probe.band))
        for each in (probe, pooled, both)
    )
    assert together @ joined > max(0.8, alone @ joined)
