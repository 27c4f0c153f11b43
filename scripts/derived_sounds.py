"""More takes, made from those that prepare_sounds.py has written. Each keeps its fold and source.

Game effects are short and dry, while ESC-10 is recorded in the field. Without these, a classifier
learns that difference, and gives any field recording a label.
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.audio.decode import decode
from earmark.training.augment import Augmenter, Rng, equalise, lossy, telephone
from earmark.training.sounds.synthesis import TIME_S, between, scatter

# Played far too fast or slow, these are no longer themselves. Rain and waves would be.
SPEEDS = {
    "baby-cry": (0.4, 0.55),
    "chainsaw": (0.25,),
    "clock-tick": (0.2,),
    "dog-bark": (0.35, 3),
    "fire-crackling": (0.2,),
    "helicopter": (4,),
    "person-sneeze": (0.35, 2.8),
    "rooster": (0.35, 2.6),
}
# Classes that are mostly heard through a telephone or a monitor: every nth take, so many times.
BY_TELEPHONE = {"baby-cry": (1, 3), "music": (3, 1), "speech": (5, 1)}


def at_speed(samples: Floats, speed: float) -> Floats:
    return soxr.resample(samples, SAMPLE_RATE_HZ * speed, SAMPLE_RATE_HZ)


def save(samples: Floats, like: Path, folder: Path, take: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    scaled = 0.5 * samples / (np.abs(samples).max() + 1e-9)
    soundfile.write(folder / f"{like.stem}-altered{take}.wav", scaled, SAMPLE_RATE_HZ)


def in_the_field(samples: Floats, augmenter: Augmenter, rng: Rng) -> Floats:
    """Five seconds in which the sound recurs, never quite the same, in a room."""
    samples = at_speed(samples, between(0.7, 1.4, rng))
    repeats = [at_speed(samples, rng.uniform(0.93, 1.07)) for _ in range(2)]
    gaps_s = len(samples) / SAMPLE_RATE_HZ * rng.uniform(0.7, 1) + rng.exponential(0.4, 20)
    track = scatter(repeats, np.cumsum(gaps_s) - gaps_s[0], rng)
    return augmenter.disturb(equalise(track, rng), rng, room=0.5, noise=0.5)


def write_derived(out: Path, rng: Rng) -> None:
    augmenter = Augmenter.simulate([], rng, size=30)
    for path in sorted(out.glob("other/*/*")):
        if "synthetic" not in path.name and "-altered" not in path.name:
            samples = decode(path).samples
            if len(samples) > 0.7 * SAMPLE_RATE_HZ:
                save(in_the_field(samples, augmenter, rng), path, out / "other" / "field", 0)
    for label, speeds in SPEEDS.items():
        for path in sorted(out.glob(f"classes/{label}/*.opus")):
            samples = decode(path).samples
            for take, speed in enumerate(speeds):
                changed = at_speed(samples, speed * rng.uniform(0.9, 1.1))
                first = max(0, int(np.abs(changed).argmax()) - len(TIME_S) // 2)
                save(changed[first:][: len(TIME_S)], path, out / "other" / "off-speed", take)
    for label, (every, n_takes) in BY_TELEPHONE.items():
        paths = sorted((out / "classes" / label).iterdir())
        for path in [path for path in paths if "-coded" not in path.name][::every]:
            for take in range(n_takes):
                samples = at_speed(decode(path).samples, between(0.9, 1.2, rng))
                samples = telephone(augmenter.disturb(samples, rng, room=0.5, noise=0.5), rng)
                save(lossy(samples, rng) if take else samples, path, path.parent, take)
