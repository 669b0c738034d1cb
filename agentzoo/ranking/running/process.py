"""A worker process. It stays warm between calls, and can crash or hang without harm to others.

It is a new interpreter, not a fork, and unlike `multiprocessing` it does not run the user's script
again, and can be started by a Dask worker.
"""

import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from typing import IO

import cloudpickle
import psutil

from agentzoo.stopwatch import COMPILING

_SECONDS_TO_START = _SECONDS_TO_COMPILE = 600
_SECONDS_BETWEEN_BEATS = 0.1
_THREAD_LIMITS = ("OMP", "MKL", "OPENBLAS", "NUMBA")
_BEAT = b""


class WorkerLostError(Exception):
    """The process died, or was killed for its silence."""


class Process:
    def __init__(self) -> None:
        environment = os.environ | {f"{name}_NUM_THREADS": "1" for name in _THREAD_LIMITS}
        environment["PYTHONPATH"] = os.pathsep.join(path or os.curdir for path in sys.path)
        # torch unpacks each compiled update into TMPDIR, and a killed process cannot clear it.
        self._scratch = tempfile.TemporaryDirectory(prefix="agentzoo-", ignore_cleanup_errors=True)
        command = f"from {__name__} import serve; serve({self._scratch.name!r})"
        # In a session of its own, Ctrl-C does not reach it, and so is not taken for a crash.
        self._child = psutil.Popen(
            [sys.executable, "-P", "-c", command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        self._replies = _listen(self._child.stdout)

    def call(self, request: bytes, timeout: float) -> bytes:
        """`timeout` is the longest silence that is allowed after the call's first `beat`."""
        with suppress(BrokenPipeError):
            _send(self._child.stdin, request)
        try:
            reply = self._replies.get(timeout=_SECONDS_TO_START + timeout)
            while reply == _BEAT:
                reply = self._replies.get(timeout=timeout + _SECONDS_BETWEEN_BEATS)
        except queue.Empty:
            self.kill()
            raise WorkerLostError(f"It hung: no progress for {timeout:g} s.") from None
        if reply is None:
            raise WorkerLostError(f"Its process died, with exit status {self.kill()}.")
        return reply

    def kill(self) -> int | None:
        with suppress(psutil.NoSuchProcess):
            for process in [*self._child.children(recursive=True), self._child]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        with suppress(BrokenPipeError):
            self._child.stdin.close()
        status = self._child.wait()
        self._scratch.cleanup()
        return None if status is None else int(status)


class _Pulse:
    channel: IO[bytes] | None = None
    last = -math.inf
    lock = threading.Lock()


def beat() -> None:
    """Tell the parent, if this is a worker, that the call is making progress."""
    if _Pulse.channel and (now := time.monotonic()) - _Pulse.last > _SECONDS_BETWEEN_BEATS:
        _Pulse.last = now
        with _Pulse.lock:
            _send(_Pulse.channel, _BEAT)


def _beat_while_compiling() -> None:
    """A cold cache can cost a minute, which is no fault of the run that meets it."""
    began = time.monotonic()
    while True:
        time.sleep(_SECONDS_BETWEEN_BEATS)
        if not COMPILING.active:
            began = time.monotonic()
        elif time.monotonic() - began < _SECONDS_TO_COMPILE:
            beat()


def serve(scratch: str) -> None:
    """The child's side. Whatever an algorithm or an env prints goes to standard error."""
    tempfile.gettempdir()  # Python keeps this answer, so the compiler's own cache stays shared.
    os.environ["TMPDIR"] = scratch
    incoming, _Pulse.channel = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # A batch system signals every process. This one ends with its parent, so no crash is recorded.
    signal.signal(signal.SIGTERM, lambda *_: None)
    requests = _listen(incoming, exit_at_end=True)
    threading.Thread(target=_beat_while_compiling, daemon=True).start()
    # While the parent is still planning.
    import agentzoo.ranking.running.protocol  # noqa: F401
    from agentzoo.ranking.running.jobs import call

    installed = None
    while request := requests.get():
        _Pulse.last = -math.inf
        try:
            registrations, arguments = pickle.loads(request)
            if registrations != installed:
                pickle.loads(registrations).install()
                installed = registrations
            reply = cloudpickle.dumps((call(*pickle.loads(arguments)), None))
        except Exception as error:
            error.add_note(f"In the worker:\n{traceback.format_exc()}")
            reply = cloudpickle.dumps((None, error))
        sys.stdout.flush()
        with _Pulse.lock:
            _send(_Pulse.channel, reply)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _listen(pipe: IO[bytes], exit_at_end: bool = False) -> "queue.SimpleQueue[bytes | None]":
    """The pipe's messages, and then None."""
    messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def forward() -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
        if exit_at_end:  # The parent is gone, perhaps in the middle of a long run.
            os._exit(0)
        messages.put(None)

    threading.Thread(target=forward, daemon=True).start()
    return messages
