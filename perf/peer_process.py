"""Runs the peers that have no build for Python 3.15 in a Python 3.14 process, which times them."""

import atexit
import functools
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).parent.parent


@functools.cache
def _start_process():
    if "FASTMC_PEER_PYTHON" not in os.environ:
        raise RuntimeError("FASTMC_PEER_PYTHON must name the peers' interpreter; see `make bench`")
    command = [os.environ["FASTMC_PEER_PYTHON"], "-c", f"import {__name__} as m; m.serve_calls()"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=_ROOT)
    atexit.register(process.communicate)
    return process


def call_in_peer_process(function, *args):
    """Return `function(*args)`. The function's module must not import fastmc."""
    process = _start_process()
    pickle.dump((function, args), process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def serve_calls():
    """Answer the calls on standard input until it is closed."""
    requests, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    while requests.peek(1):
        function, args = pickle.load(requests)
        pickle.dump(function(*args), replies)
        replies.flush()


class PeerContender:
    """The function that `create_run(*args)` returns in the peer process."""

    def __init__(self, create_run, *args):
        self._definition = create_run, *args

    def __call__(self):
        return call_in_peer_process(_run_contender, *self._definition)

    def measure_seconds(self):
        """Return the time of one call, without the communication."""
        return call_in_peer_process(_time_contender, *self._definition)


@functools.cache
def _get_contender(create_run, *args):
    return create_run(*args)


def _run_contender(*definition):
    return _get_contender(*definition)()


@functools.cache
def _load_timer():
    """By its path, since the package around it needs Python 3.15."""
    return runpy.run_path(str(_ROOT / "fastmc/bench/timing.py"))["race"]


def _time_contender(*definition):
    return _load_timer()({"peer": _get_contender(*definition)}, 1)["peer"]
