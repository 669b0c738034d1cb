"""Where jobs run: in worker processes on this machine, or in such processes under Dask."""

import functools
import pickle
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Self

import cloudpickle

from agentzoo.errors import UsageError
from agentzoo.ranking.records import Outcome
from agentzoo.ranking.running.jobs import Job, Registrations
from agentzoo.ranking.running.process import Process, WorkerLostError
from agentzoo.system import usable_cores

MOST_JOBS = 1024
_SECONDS_TO_CONNECT = 10


class Workers:
    """A context in which jobs can be submitted. Leaving it ends every process that it started."""

    def __init__(
        self, jobs: int | None, cluster: str | None, registrations: Registrations, timeout: float
    ) -> None:
        if jobs is not None and not 1 <= jobs <= MOST_JOBS:
            raise UsageError(f"--jobs must be from 1 to {MOST_JOBS}, but it is {jobs}.")
        self.jobs, self.cluster, self.timeout = jobs or usable_cores(), cluster, timeout
        self._jobs_were_given = jobs is not None
        self._registrations = cloudpickle.dumps(registrations)
        self._local, self._cleanup = _Processes(), ExitStack()
        self._executor: Executor
        self._call: Callable[[bytes, float], bytes] = self._local.call

    def __enter__(self) -> Self:
        if self.cluster is None:
            self._executor = self._cleanup.enter_context(ThreadPoolExecutor(self.jobs))
            self._cleanup.callback(self._executor.shutdown, wait=False, cancel_futures=True)
        else:
            self._connect(self.cluster)
        self._cleanup.callback(self._local.close)
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def warm_up(self, runs: int) -> None:
        """Start processes for this many runs, so that all do their imports at once."""
        if self.cluster is None:
            self._local.start(min(runs, self.jobs))

    def prepare(self, function: str, *arguments: Any) -> Any:
        """Call `module:name` in a process on this machine, where the user's files are."""
        try:
            return _result(self._local.call(self._request(function, *arguments), self.timeout))
        except WorkerLostError as error:
            raise UsageError(f"Loading the envs and algorithms failed. {error}") from None

    def submit(self, job: Job) -> Future[bytes]:
        """Give the finished future to `outcome`."""
        request = self._request("agentzoo.ranking.running.protocol:perform", job)
        return self._executor.submit(self._call, request, self.timeout)

    @staticmethod
    def outcome(future: Future[bytes]) -> Outcome:
        try:
            outcome: Outcome = _result(future.result())
        except WorkerLostError as error:
            return Outcome(status="failed", error=str(error))
        return outcome

    def _request(self, *call: Any) -> bytes:
        return pickle.dumps((self._registrations, cloudpickle.dumps(call)))

    def _connect(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise missing_extra("--cluster", "cluster") from error
        try:
            client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        owner = uuid.uuid4().hex
        self._cleanup.enter_context(client)
        self._cleanup.callback(client.run, _close_on_cluster, owner, on_error="ignore")
        self._executor = client.get_executor(pure=False)
        self._cleanup.callback(self._executor.shutdown, wait=False)
        self._call = functools.partial(_call_on_cluster, owner)
        if not self._jobs_were_given:
            self.jobs = sum(client.nthreads().values()) or self.jobs


def missing_extra(user: str, extra: str) -> UsageError:
    return UsageError(
        f'{user} needs the {extra!r} extra. In a clone of agentzoo, run: pip install ".[{extra}]"'
    )


def _result(reply: bytes) -> Any:
    result, error = pickle.loads(reply)
    if error is not None:
        raise error
    return result


class _Processes:
    """Gives each thread that calls an idle process, or a new one."""

    def __init__(self) -> None:
        self._all: list[Process] = []
        self._idle: list[Process] = []
        self._lock, self._closed = threading.RLock(), False

    def start(self, count: int) -> None:
        with self._lock:
            if self._closed:
                raise WorkerLostError("The workers were closed.")
            for _ in range(count - len(self._idle)):
                self._all.append(Process())
                self._idle.append(self._all[-1])

    def call(self, request: bytes, timeout: float) -> bytes:
        with self._lock:
            self.start(1)
            process = self._idle.pop()
        reply = process.call(request, timeout)
        self._idle.append(process)
        return reply

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._all:
                process.kill()


_ON_CLUSTER: dict[str, _Processes] = {}
"""In a Dask worker: the processes of each client."""


def _call_on_cluster(owner: str, request: bytes, timeout: float) -> bytes:
    return _ON_CLUSTER.setdefault(owner, _Processes()).call(request, timeout)


def _close_on_cluster(owner: str) -> None:
    _ON_CLUSTER.setdefault(owner, _Processes()).close()
