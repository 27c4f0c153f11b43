import json
import os
import subprocess
import sys

import pytest

from tests.stores import A, B


@pytest.mark.parametrize(("command", "n_files"), [("identify", 10), ("timeline", 3)])
def test_several_processes_answer_as_one_does(
    run, enrolled, tmp_path, monkeypatch, command, n_files
):
    (tmp_path / "in").mkdir()
    for number in range(n_files):
        (tmp_path / "in" / f"{number}.wav").write_bytes((A, b"no audio", B)[number % 3])
    arguments = [command, "in", "--json", "--store", enrolled.settings.store]
    several = subprocess.run(
        [sys.executable, "-m", "earmark", *arguments],
        env=os.environ | {"EARMARK_WORKERS": "2", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    monkeypatch.setenv("EARMARK_WORKERS", "1")
    assert (several.returncode, json.loads(several.stdout)) == (1, run(*arguments, status=1))
    assert "voice-b" in several.stdout
    assert "1.wav: This is not audio" in several.stderr
