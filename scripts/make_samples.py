"""Synthesise the sample voices and clips. Needs `pip install piper-tts huggingface_hub`."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from earmark.samples import SAMPLES

RATE_HZ = 16_000
VOICES = {
    "voice-a": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "voice-b": "en/en_US/john/medium/en_US-john-medium",
    "stranger": "en/en_GB/cori/high/en_GB-cori-high",
}
ENROLMENT = (
    "The morning ferry leaves the harbour at a quarter past six, whatever the weather. "
    "Most passengers bring coffee and a newspaper, and a few just watch the gulls. "
    "By the time we reach the island, the bakery on the square has opened its shutters. "
    "Fresh bread usually sells out before noon, so it pays to walk up the hill quickly. "
    "In the evening the tide turns, and the journey home takes nearly twice as long."
)
PROBES = {
    "voice-a": "Please switch on the kitchen lights, and remind me to water the plants at seven.",
    "voice-b": "Could you check whether the late train to the coast is still running tonight?",
    "stranger": "Good afternoon, I am calling about a parcel that should have arrived on Tuesday.",
}


def speak(voice: PiperVoice, text: str) -> np.ndarray:
    pause = np.zeros(voice.config.sample_rate // 5, np.float32)
    parts = [part for chunk in voice.synthesize(text) for part in (chunk.audio_float_array, pause)]
    return soxr.resample(np.concatenate(parts), voice.config.sample_rate, RATE_HZ)


def music() -> np.ndarray:
    """Plucked arpeggios over a held bass note."""
    time_s = np.arange(2 * RATE_HZ) / RATE_HZ
    track = np.zeros(10 * RATE_HZ)

    def play(note: int, start_s: float, decay: float) -> None:
        phase = 2 * np.pi * 440 * 2 ** ((note - 69) / 12) * time_s
        tone = sum(np.sin(k * phase) * np.exp(-decay * k**0.5 * time_s) / k for k in range(1, 9))
        start = round(start_s * RATE_HZ)
        track[start : start + len(tone)] += tone * np.minimum(
            1, 100 * np.minimum(time_s, 2 - time_s)
        )

    for bar, chord in enumerate([(57, 60, 64), (53, 57, 60), (55, 60, 64), (55, 59, 62)]):
        play(chord[0] - 12, 2 * bar, 0.5)
        for beat, degree in enumerate((0, 1, 2, 1, 2, 0, 2, 1)):
            play(chord[degree] + 12 * (beat % 3 == 2), 2 * bar + beat / 4, 2)
    return track[: 8 * RATE_HZ]


def save(path: Path, samples: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.6 * samples / np.abs(samples).max(), RATE_HZ, "OPUS", format="OGG")


def main() -> None:
    for name, model in VOICES.items():
        files = [
            hf_hub_download("rhasspy/piper-voices", model + s) for s in (".onnx", ".onnx.json")
        ]
        voice = PiperVoice.load(*files)
        save(SAMPLES / "clips" / f"{name}.opus", speak(voice, PROBES[name]))
        if name != "stranger":
            save(SAMPLES / "voices" / name / "enrolment.opus", speak(voice, ENROLMENT))
    save(SAMPLES / "clips" / "music.opus", music())


if __name__ == "__main__":
    main()
