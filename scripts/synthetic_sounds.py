"""Sounds that are simple enough to synthesise, for classes with few free recordings."""

from collections.abc import Callable

import numpy as np
from scipy import signal

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.training.augment import Rng, coloured_noise, mix, pick
from earmark.training.sounds.synthesis import (
    TIME_S,
    between,
    clatter,
    drift,
    resonate,
    ring,
    rustle,
    scatter,
)


def _tone(pitch_hz: Floats, rng: Rng) -> Floats:
    """From a pure tone to a buzz, without aliases."""
    phase = (2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE_HZ).astype(np.float32)
    falloff, even = rng.uniform(0.5, 3), pick([0.05, 1], rng)
    return sum(
        (1 if k % 2 else even) * between(0.3, 1, rng) / k**falloff * np.sin(k * phase)
        for k in range(1, min(12, int(7800 / pitch_hz.max())) + 1)
    )


def alarm_beep(rng: Rng) -> Floats:
    """Smoke alarms, timers and alarm clocks: one pitch, switched in a fixed pattern."""
    period_s, in_group = between(0.09, 1.1, rng), rng.integers(2, 6)
    beats = TIME_S / period_s
    rests = rng.integers(0, 8 if period_s < 0.3 else 2)
    gate = (beats % 1 < rng.uniform(0.2, 0.7)) & (beats % (in_group + rests) < in_group)
    pitch_hz = pick([2048, 3150, 4096, between(700, 3500, rng)], rng) * rng.uniform(0.9, 1.1)
    edge = between(0.01, 0.5, rng)
    return _tone(np.full(len(gate), pitch_hz), rng) * signal.lfilter([edge], [1, edge - 1], gate)


def siren(rng: Rng) -> Floats:
    """A wail, a yelp or two alternating notes."""
    kind = rng.integers(3)
    period_s = between(*[(2, 16), (0.16, 0.7), (0.7, 1.8)][kind], rng)
    cycle = (TIME_S / period_s + rng.random()) % 1
    if kind == 2:
        pitch_hz = between(380, 800, rng) * rng.uniform(1.15, 1.4) ** (cycle < 0.5)
    else:
        sweep = np.interp(cycle, [0, rng.uniform(0.3, 0.9), 1], [0, 1, 0]) ** rng.uniform(0.5, 1)
        pitch_hz = between(400, 900, rng) * (1 + rng.uniform(0.5, 1.4) * sweep)
    return _tone(pitch_hz, rng) * np.exp(0.3 * drift(2, rng))


def mechanical_siren(rng: Rng) -> Floats:
    """A rotor that winds up or coasts down, often with two rows of ports, over traffic."""
    start, goal = rng.uniform(0.2, 1, 2)
    speed = goal + (start - goal) * np.exp(-TIME_S / between(1, 6, rng))
    speed = speed * np.exp(
        rng.choice([-0.4, 0.4]) * TIME_S / TIME_S[-1] * (abs(start - goal) < 0.3)
    )
    pitch_hz = between(600, 1500, rng) * speed
    sound = _tone(pitch_hz, rng) + pick([0, 0.7], rng) * _tone(
        pick([0.75, 0.83], rng) * pitch_hz, rng
    )
    return mix(sound * np.exp(0.3 * drift(2, rng)), coloured_noise(rng), rng.uniform(5, 30))


def car_alarm(rng: Rng) -> Floats:
    """Quick, high sweeps from a small horn."""
    cycle = (TIME_S / between(0.15, 0.7, rng) + rng.random()) % 1
    sweep = np.interp(cycle, [0, pick([0.05, 0.5, 0.95], rng), 1], [0, 1, 0])
    return _tone(between(700, 2200, rng) * (1 + rng.uniform(0.25, 1) * sweep), rng)


def _cricket(pitch_hz: float, rng: Rng) -> Floats:
    """Each stroke of the wings is a pulse that falls in pitch. A few make a chirp."""
    strokes_hz, chirp_s = between(20, 70, rng), between(0.25, 1.2, rng)
    since_s = (TIME_S + 0.03 * drift(2, rng) + rng.random()) % chirp_s
    stroke = since_s * strokes_hz % 1
    sounding = since_s * strokes_hz < pick([3, 4, 5, 8, np.inf], rng)
    level = sounding * np.sin(np.pi * np.minimum(stroke / rng.uniform(0.5, 0.9), 1))
    return level * _tone(pitch_hz * (1 - rng.uniform(0.01, 0.1) * stroke), rng)


def crickets(rng: Rng) -> Floats:
    """One near, and perhaps others further off, in the noise of the night."""
    pitch_hz = between(2400, 6000, rng)
    sound = _cricket(pitch_hz, rng)
    for _ in range(pick([0, 0, 2, 6], rng)):
        sound += between(0.1, 0.7, rng) * _cricket(pitch_hz * rng.uniform(0.9, 1.1), rng)
    return mix(sound, coloured_noise(rng), rng.uniform(0, 40))


def doorbell(rng: Rng) -> Floats:
    """Two struck bars, the second a third lower."""
    pitch_hz, decay_s = between(500, 1300, rng), between(0.25, 0.9, rng)
    ratios = np.array(pick([(1, 2.76, 5.4, 8.93), (1, 3, 5, 7), (1, 2, 3, 4)], rng))
    ding, dong = (
        ring(ratios * pitch_hz * step, decay_s / ratios ** rng.uniform(0.3, 1), rng)
        for step in (1, pick([0.79, 0.84], rng))
    )
    presses_s = np.arange(rng.integers(1, 3)) * rng.uniform(1.5, 3)
    return scatter([ding], presses_s, rng) + scatter(
        [dong], presses_s + between(0.25, 0.9, rng), rng
    )


def knock(rng: Rng) -> Floats:
    """Runs of raps on a panel, whose low modes ring longest."""
    modes_hz = between(70, 220, rng) * np.exp(rng.uniform(0, rng.uniform(2.3, 3.8), 40))
    decays_s = between(0.012, 0.05, rng) * (150 / modes_hz) ** rng.uniform(0.3, 0.7)
    raps = [ring(modes_hz, decays_s, rng) for _ in range(3)]
    run_s = np.cumsum(between(0.13, 0.35, rng) * rng.lognormal(0, 0.06, rng.integers(3, 7)))
    runs_s = np.arange(rng.integers(1, 4)) * (run_s[-1] + rng.uniform(0.4, 1.5))
    return scatter(raps, np.add.outer(runs_s, run_s).ravel(), rng)


def glass_breaking(rng: Rng) -> Floats:
    """A crack, and shards that ring as they fall."""
    shards = [
        ring(between(1800, 6000, rng) * np.exp(rng.uniform(0, 0.9, 5)), np.full(5, decay_s), rng)
        for decay_s in np.exp(rng.uniform(np.log(0.004), np.log(0.06), 30))
    ]
    fall_s = between(0.12, 0.5, rng)
    falling = scatter(shards, rng.exponential(fall_s, rng.integers(30, 200)), rng)
    falling = falling * np.exp(-TIME_S / (3 * fall_s))
    hiss = signal.lfilter([1, -rng.uniform(0, 0.9)], 1, rng.standard_normal(len(TIME_S)))
    crack = hiss * np.exp(0.7 * drift(60, rng) - TIME_S / between(0.03, 0.25, rng))
    return mix(falling, crack, rng.uniform(-5, 10))


def room_tone(rng: Rng) -> Floats:
    return coloured_noise(rng)


def rattle(rng: Rng) -> Floats:
    """Pulses through a resonant body: steady as a motor, or wandering as a creak."""
    wander = between(0.005, 0.6, rng)
    rate_hz = between(25, 300, rng) * np.exp(wander * drift(between(1, 8, rng), rng))
    pulses = np.diff(np.floor(np.cumsum(rate_hz) / SAMPLE_RATE_HZ), prepend=0)
    body = resonate(pulses * np.exp(3 * wander * drift(3, rng)), rng)
    return mix(body, coloured_noise(rng), rng.uniform(0, 30))


SYNTHESISERS: dict[str, list[Callable[[Rng], Floats]]] = {
    "alarm-beep": [alarm_beep],
    "crickets": [crickets],
    "doorbell": [doorbell],
    "glass-breaking": [glass_breaking],
    "knock": [knock],
    "siren": [siren, mechanical_siren, car_alarm],
    "other": [room_tone, room_tone, rustle, rattle, clatter],
}
