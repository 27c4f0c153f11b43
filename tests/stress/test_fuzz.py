import json
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from earmark import EarmarkError
from tests.servers import Server
from tests.signals import RATE, clip, media, wav
from tests.stress import sized

VOICE = clip("voice-a")[: 3 * RATE // 2]


def mutated(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 2, 8])):
        at = chance.randrange(min(len(content), chance.choice([64, 400, 10**9])) or 1)
        edit = chance.random()
        if edit < 0.5:
            content[at : at + 1] = chance.randbytes(1)
        elif edit < 0.8:
            content[at : at + 4] = chance.choice(
                [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f"]
            )
        elif edit < 0.9:
            content[at : at + chance.randrange(200)] = chance.randbytes(chance.randrange(200))
        else:
            del content[-at - 1 :]
    return bytes(content)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_mutated_files_are_answered_or_refused(enrolled):
    originals = [
        *(wav(VOICE, 8000, subtype) for subtype in ("PCM_16", "FLOAT", "IMA_ADPCM", "GSM610")),
        *(wav(VOICE, container=container) for container in ("AIFF", "FLAC", "RF64", "CAF")),
        *(
            media(VOICE, *pair)
            for pair in (("mp3", "mp3"), ("ogg", "libopus"), ("webm", "libopus"), ("ipod", "aac"))
        ),
    ]
    chance, outcomes, slowest_s = random.Random(0), Counter(), 0
    for _ in range(sized(400, 10_000)):
        content, started = mutated(chance.choice(originals), chance), time.monotonic()
        try:
            answer = chance.choice([enrolled.identify, enrolled.classify])(content)
            json.dumps(answer.model_dump(), allow_nan=False)
            outcomes["answered"] += 1
        except EarmarkError as error:
            outcomes[error.code] += 1
        slowest_s = max(slowest_s, time.monotonic() - started)
    print(dict(outcomes), f"slowest {slowest_s:.2f} s")
    assert {"answered", "not_audio", "damaged_audio"} <= outcomes.keys()


def test_schemathesis_finds_no_server_error_or_schema_violation(store, tmp_path):
    conformance = [
        f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")
    ]
    checks = ",".join(["not_a_server_error", *conformance])
    with Server(store) as server:
        server.send("/enroll", wav(VOICE), speaker="speaker-1").raise_for_status()
        server.send("/classifiers/home/examples", wav(VOICE), label="doorbell").raise_for_status()
        server.finished(server.send("/timeline", wav(VOICE)).json())
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
        ]
        command += ["--checks", checks, "--seed", "0", "--max-examples", str(sized(4, 100))]
        command += [
            "--phases",
            sized("fuzzing", "examples,coverage,fuzzing"),
            "--suppress-health-check",
            "all",
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        print(result.stdout[-3000:])
        assert result.returncode == 0
