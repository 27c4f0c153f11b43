"""Every operation through every interface: python -m benchmarks.operations DATA [--quick]

Prints a Markdown table. A run of all the operations also writes it to operations.md, beside this.
"""

import argparse
import compileall
import gc
import os
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from tests.servers import Server

import earmark
from benchmarks.cases import SLOW, WITH_AUDIO, WITHOUT_AUDIO, Bench
from benchmarks.timing import forget_peak, memory_mb, run_command

KINDS = ("wav", "mp3", "webm")
REPEAT_WITHIN_S, MOST_REPEATS = 0.5, 9
COLUMNS = [
    "Operation, usual input",
    "Format",
    "HTTP",
    "Python",
    "CLI",
    "CLI's peak",
    "Server's rise",
]
HEADING = """# Every operation

Written by `python -m benchmarks.operations DATA{flags}`, on {n_cores} cores ({processor}),
with 25 speakers enrolled and one worker. Each cell has the usual input, then one ten times as
large, which `--quick` leaves out for the slowest operations. The HTTP client is httpx.
`train speakers` is GMM-only here. The server's rise is above the memory that it already held.

"""


def repeated(case, measure):
    """The median of as many runs as fit in a moment."""
    deadline, results = time.perf_counter() + REPEAT_WITHIN_S, []
    while len(results) < MOST_REPEATS and time.perf_counter() < deadline:
        case.before()
        results.append(measure())
    return np.median(results, axis=0)


def within(pid, work):
    """The time, and how far the process's memory rose."""
    gc.collect()
    forget_peak(pid)
    before_mb, started = memory_mb(pid), time.perf_counter()
    work()
    return time.perf_counter() - started, memory_mb(pid, "VmHWM") - before_mb


def measured(case, server):
    """Seconds over HTTP, from Python and as a command; the command's peak; the server's rise."""
    nothing = np.nan, np.nan
    http_s, rise_mb = (
        repeated(case, lambda: within(server.process.pid, case.http)) if case.http else nothing
    )
    python_s, _ = (
        repeated(case, lambda: within(os.getpid(), case.python)) if case.python else nothing
    )
    command_s, _, peak_mb = (
        repeated(case, lambda: run_command(*case.command)) if case.command else [np.nan] * 3
    )
    return http_s, python_s, command_s, peak_mb, rise_mb


def cell(values, unit):
    if np.isnan(values[0]):
        return ""
    if unit == "s" and values[0] < 0.1:
        values, unit = 1000 * values, "ms"
    figures = (f"{v:.1f}" if v < 10 and unit != "MB" else f"{v:.0f}" for v in values)
    return f"{', '.join(figures)} {unit}"


def rows(options, folder):
    yield COLUMNS
    yield ["---"] * len(COLUMNS)
    with Server(folder / "store") as server, earmark.Earmark(server.store) as service:
        bench = Bench(options.data, folder, server, service)
        for name in options.only or (*WITH_AUDIO, *WITHOUT_AUDIO):
            make = getattr(bench, name)
            title = f"{name.replace('_', ' ').capitalize()}: {make.__doc__}"
            scales = [1] if options.quick and name in SLOW else [1, 10]
            for kind in [""] if name in WITHOUT_AUDIO else KINDS[: 1 if options.quick else None]:
                figures = np.transpose([measured(make(scale, kind), server) for scale in scales])
                yield [title, kind.upper(), *map(cell, figures, ("s", "s", "s", "MB", "MB"))]
                title = ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=(*WITH_AUDIO, *WITHOUT_AUDIO))
    parser.add_argument("--quick", action="store_true", help="WAV alone, and fewer large inputs")
    chosen, table = parser.parse_args(), ""
    compileall.compile_dir(Path(earmark.__file__).parent, quiet=1)  # As installing it does.
    with tempfile.TemporaryDirectory() as scratch:
        for cells in rows(chosen, Path(scratch)):
            print(line := f"| {' | '.join(cells)} |", flush=True)
            table += f"{line}\n"
    if not chosen.only:
        named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        heading = HEADING.format(
            flags=" --quick" * chosen.quick,
            n_cores=len(os.sched_getaffinity(0)),
            processor=named[1] if named else "unnamed processor",
        )
        Path(__file__).with_suffix(".md").write_text(heading + table)
