"""Where tasks run: in this process, on joblib's worker processes, or on a Dask cluster."""

import io
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

from abductor.engine.memory import (
    INTERPRETER_MEMORY,
    collect_seldom,
    confine,
    machine_memory,
    memory_in_use,
)
from abductor.engine.settings import Watcher
from abductor.model.budget import never
from abductor.model.errors import InputError
from abductor.model.shipped import VERSION, extra_advice

T = TypeVar("T")
R = TypeVar("R")
Work = Callable[[Any, Watcher], Any]

WARNING_SIGNALS = (signal.SIGUSR1,) if hasattr(signal, "SIGUSR1") else ()
"""By which a cluster's scheduler says that time is nearly up."""

_TRIAL_SECONDS = 0.3
_SECONDS_FOR_WORKERS = 2.0  # With less work left than this, starting them does not pay.
_WORK_FILE = "work"
_TASKS_PER_WORKER = 2  # One to work on and the next one ready: as many as joblib's queue holds.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_CONNECT_SECONDS = 10
_DASK_SHARE = 0.75  # Of a worker's limit: Dask pauses it at 0.8, and kills it at 0.95.


class WorkersLostError(InputError):
    """The workers failed, not the work: the same tasks may be tried again."""


@dataclass(frozen=True, slots=True)
class Workers:
    """With neither set: as many processes as there are cores, if the job repays them."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("--jobs must be at least 1; leave it out to use all the cores")
        if self.jobs is not None and self.scheduler is not None:
            raise InputError("give --jobs for this machine or --scheduler for a cluster, not both")

    def run(
        self,
        work: Callable[[T, Watcher], R],
        take: Callable[[bool], T | None],
        save: Callable[[R], int],
        size: int,
        watcher: Watcher,
        notify: Callable[[str], object],
    ) -> None:
        """Do `work` on each task that `take` gives, until none is left or `watcher` interrupts.

        `work` is pickled once for each worker. `take` is told whether tasks are under way, and
        may then hold back by giving None. `save` gets the replies in any order, and says how many
        of the job's `size` units each has finished.
        """
        finished, count = 0, min(self.jobs or 1, size)

        def feed(pool: _Pool, until: Callable[[], bool] = never) -> None:
            """`until` is asked only when no task is under way."""
            running: set[Future[R]] = set()
            while not watcher.is_interrupted() and (running or not until()):
                while len(running) < pool.room() and (task := take(bool(running))) is not None:
                    running.add(pool.submit(task))
                if not running:
                    return
                done, running = wait(running, 0.1, FIRST_COMPLETED)
                collect(done)
            collect({future for future in running if future.done()})

        def collect(done: set[Future[R]]) -> None:
            """A failure is raised only after the good replies are saved."""
            nonlocal finished
            for future in sorted(done, key=lambda f: f.cancelled() or f.exception() is not None):
                finished += save(future.result())

        def are_workers_due() -> bool:
            nonlocal count
            seconds, left = time.perf_counter() - start, size - finished
            is_known = self.jobs is None and seconds >= _TRIAL_SECONDS
            if is_known and seconds * left > _SECONDS_FOR_WORKERS * finished:
                count = min(usable_workers(), left)
            return count > 1

        if self.scheduler is not None:
            if client := _connect(self.scheduler, watcher):
                with _dask_cluster(work, client, self.scheduler, notify) as pool:
                    feed(pool)
            return
        if count == 1:
            with _this_process(work, watcher) as pool:
                start = time.perf_counter()
                feed(pool, until=are_workers_due)
        if count > 1 and not watcher.is_interrupted():
            with (  # joblib flushes both streams, even where they are closed.
                redirect_stdout(sys.stdout or io.StringIO()),
                redirect_stderr(sys.stderr or io.StringIO()),
                _worker_processes(work, count, watcher) as pool,
            ):
                feed(pool)


def usable_workers() -> int:
    """One for each core that the job may use, as far as processes like this one fit in memory."""
    from joblib import cpu_count

    limits = [cpu_count(), machine_memory() / (2 * max(memory_in_use(), INTERPRETER_MEMORY))]
    if (granted := os.environ.get("SLURM_CPUS_PER_TASK", "")).isdecimal():
        limits.append(int(granted))  # Not every cluster enforces what it grants.
    return max(int(min(limits)), 1)


@dataclass(frozen=True, slots=True)
class _Pool:
    submit: Callable[[Any], Future[Any]]
    room: Callable[[], int]
    """How many tasks should be under way."""


@contextmanager
def _this_process(work: Work, watcher: Watcher) -> Iterator[_Pool]:
    """BLAS gets one thread here as in a worker, so that sums are rounded alike."""
    from threadpoolctl import get_cached_controller

    def submit(task: object) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(work(task, watcher))
        return future

    with get_cached_controller().limit(limits=1):
        yield _Pool(submit, lambda: 1)


@contextmanager
def _worker_processes(work: Work, count: int, watcher: Watcher) -> Iterator[_Pool]:
    """joblib's executor rather than `Parallel`, which takes no new tasks from finished ones."""
    from multiprocessing import resource_tracker

    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    from abductor.batch.pickling import pickled

    def submit(task: object) -> Future[Any]:
        future: Future[Any] = executor.submit(_run_and_post, folder.name, task)
        submitted.add(future)
        return future

    packed, folder = pickled(work), tempfile.TemporaryDirectory(prefix="abductor-")
    with _posting(folder.name):  # Once: a large network would cost more than each of its cases.
        Path(folder.name, _WORK_FILE).write_bytes(packed)
    submitted: WeakSet[Future[Any]] = WeakSet()
    share = (machine_memory() - INTERPRETER_MEMORY) / count
    with _signals_held():
        if os.name == "posix":
            resource_tracker.ensure_running()
        executor = ProcessPoolExecutor(
            count,
            initializer=_start_worker,
            initargs=(os.getpid(), folder.name, share),
            env=dict.fromkeys(_THREAD_VARIABLES, "1"),
        )
    try:
        with _signals_held():  # Anew, because starting a resource tracker lifts the mask.
            first = executor.submit(int)  # The first task starts the workers.
            submitted.add(first)
        yield _Pool(submit, lambda: _TASKS_PER_WORKER * count)
    except BrokenProcessPool:
        if not watcher.is_interrupted():
            cause = "a worker was killed, as happens when memory runs out"
            raise WorkersLostError(f"{cause}; fewer --jobs may help") from None
    finally:
        # Killing the workers trips joblib up while a task has yet to enter their queue.
        while not all(future.running() or future.done() for future in submitted):
            time.sleep(0.001)
        executor.shutdown(kill_workers=True)
        folder.cleanup()


def _connect(address: str, watcher: Watcher) -> Any:
    """Return a client of the Dask scheduler, or None if the wait for it is interrupted."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"--scheduler needs Dask: {extra_advice('cluster')}") from None

    def connect() -> None:
        try:
            client.set_result(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except Exception as error:
            client.set_exception(error)

    client: Future[Any] = Future()
    threading.Thread(target=connect, daemon=True).start()
    while not wait([client], 0.1).done:
        if watcher.is_interrupted():
            return None
    try:
        return client.result()
    except (OSError, ValueError) as error:
        advice = "give the address that `dask scheduler` prints"
        raise InputError(f"no Dask scheduler answers at {address} ({error}); {advice}") from None


@contextmanager
def _dask_cluster(
    work: Work, client: Any, address: str, notify: Callable[[str], object]
) -> Iterator[_Pool]:
    """Dask gives the tasks of a worker that dies to another."""
    from distributed import KilledWorker

    from abductor.batch.pickling import pickled

    @lru_cache(maxsize=1)
    def threads(second: int) -> int:
        return sum(client.nthreads().values())

    with client:
        try:
            if not threads(0):
                notify(f"waiting for workers to join {address}")
            # As a task's result, unlike scattered data, the work survives the workers that hold it.
            packed = client.submit(bytes, pickled(work), pure=False)
            executor = client.get_executor(pure=False)
            yield _Pool(
                partial(executor.submit, _run_on_cluster, VERSION, packed),
                lambda: 2 * _TASKS_PER_WORKER * max(threads(int(time.monotonic())), 1),
            )
        except ImportError as error:
            advice = f"install abductor {VERSION} for every worker"
            raise InputError(f"a Dask worker cannot run the job ({error}); {advice}") from None
        except BrokenPipeError:
            raise
        except (KilledWorker, CancelledError, OSError) as error:
            cause = str(error) or "the scheduler has gone"
            raise WorkersLostError(f"the Dask cluster failed: {cause}") from None


def _run_on_cluster(version: str, work: bytes, task: object) -> object:
    from distributed import get_worker

    if version != VERSION:
        raise ImportError(f"it has abductor {VERSION}")
    worker = get_worker()
    limit = worker.memory_manager.memory_limit or machine_memory()
    confine(_DASK_SHARE * limit / worker.state.nthreads)
    return _unpacked(work)(task, Watcher())


def _run_and_post(folder: str, task: object) -> _Posted:
    """Send the reply by file: a worker killed while filling a pipe would hang its reader."""
    reply = _work_in(folder)(task, Watcher())
    with _posting(folder), tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(reply, file)
    return _Posted(Path(file.name))


@lru_cache(maxsize=1)
def _work_in(folder: str) -> Work:
    return _unpacked(Path(folder, _WORK_FILE).read_bytes())


@contextmanager
def _posting(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WorkersLostError(f"cannot write in {folder}: {error.strerror}") from None


@dataclass(frozen=True, slots=True)
class _Posted:
    """Arrives in another process as the reply that its file holds."""

    path: Path

    def __reduce__(self) -> tuple[Callable[[Path], object], tuple[Path]]:
        return _collect, (self.path,)


def _collect(path: Path) -> object:
    reply = pickle.loads(path.read_bytes())
    path.unlink()
    return reply


@lru_cache(maxsize=1)
def _unpacked(pickled: bytes) -> Work:
    """Once for each worker, which then keeps what it has cached about the network."""
    work: Work = pickle.loads(pickled)
    return work


@contextmanager
def _signals_held() -> Iterator[None]:
    """Processes started here keep the mask, so a signal to the whole group is ours to act on."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    numbers = signal.SIGINT, signal.SIGTERM, *WARNING_SIGNALS
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _start_worker(parent: int, folder: str, share: float) -> None:
    """Keep to a `share` of the memory. End with the command, even if that is killed."""
    confine(share)
    collect_seldom()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
