"""Programs as forks of a process that has done their imports, which are most of a start."""

import gc
import multiprocessing
import os
import runpy
import sys
from multiprocessing import forkserver
from unittest import mock

_IMPORTED = [
    *("earmark.cli.main", "earmark.api.server", "earmark.training.sounds.classifier"),
    *("earmark.storage.postgresql", "alembic.command", "onnxruntime", "scipy.cluster.hierarchy"),
]


def fork_context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_IMPORTED)
    with mock.patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"):
        forkserver.ensure_running()
    return context


class Fork:
    """Like `Popen` of `python -m module`. It may start no processes of its own."""

    def __init__(self, module, *arguments, out=None, errors=None, env=None):
        """`out` and `errors` are paths to append to."""
        task = module, list(map(str, arguments)), {1: out, 2: errors}, os.environ | (env or {})
        self._process = fork_context().Process(target=_run, args=task, daemon=True)
        self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=60):
        self._process.join(timeout)
        assert self.poll() is not None, "it is still running"
        return self.poll()


def _run(module, arguments, outputs, env):
    gc.freeze()  # Or the collector would touch, and so copy, every page.
    for number, path in outputs.items():
        os.dup2(os.open(path or os.devnull, os.O_WRONLY | os.O_APPEND | os.O_CREAT), number)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)
