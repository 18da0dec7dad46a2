"""Timing one call in a new process, as a user meets it. Loading the network is never timed."""

import os
import pickle
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import abductor
from benchmarks.workloads import Workload, load

SECONDS, GIGABYTES = 10, 4


class Answer(NamedTuple):
    seconds: float
    log_scores: list[float]
    is_proved: bool = True
    log_evidence: float | None = None


def call(function: Callable, *arguments, checkout: Path | None = None, **options):
    """`function`'s value from a new process, or None if that fails or takes far too long.

    With a `checkout`, the process imports abductor from there.
    """
    root = Path(__file__).parents[1]
    start = f"import sys; sys.path[0] = {str(checkout or root)!r}; import abductor; "
    start += f"sys.path[0] = {str(root)!r}; from benchmarks.fresh_process import serve; serve()"
    task = pickle.dumps((function, arguments, options))
    try:
        done = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", start],
            input=task,
            capture_output=True,
            timeout=2 * SECONDS,
        )
    except subprocess.TimeoutExpired:
        return None
    return None if done.returncode else pickle.loads(done.stdout)


def serve() -> None:
    function, arguments, options = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # Some peers print.
        resource.setrlimit(resource.RLIMIT_AS, ((GIGABYTES + 4) * 2**30,) * 2)
        pickle.dump(function(*arguments, **options), answer)


def ours(work: Workload, **options) -> Answer:
    network = load(work.path)
    start = time.perf_counter()
    try:
        result = abductor.kmpe(network, work.evidence, work.explain, work.k, **options)
    except abductor.ImpossibleEvidenceError:  # It is proved that the filter admits none.
        return Answer(time.perf_counter() - start, [])
    seconds = time.perf_counter() - start
    is_proved = result.proved == len(result.log_joints) and not result.stopped_by
    return Answer(seconds, result.log_joints.tolist(), is_proved, result.log_evidence)


def genetic_runs(work: Workload, method: str, seeds: range, evaluations: int) -> list[tuple]:
    """For each seed, the seconds and the logarithm of the mass that was found."""
    network, runs = load(work.path), []
    options = {"method": method, "max_evaluations": evaluations, "joint_only": True}
    for seed in seeds:
        start = time.perf_counter()
        result = abductor.kmpe(network, work.evidence, work.explain, work.k, seed=seed, **options)
        runs.append((time.perf_counter() - start, np.logaddexp.reduce(result.log_joints)))
    return runs


def seconds_a_case(path: Path, explain, k, cases) -> tuple[float, list[float]]:
    network = load(path)
    start = time.perf_counter()
    results = list(map(abductor.compile(network, explain, k), cases))
    return (time.perf_counter() - start) / len(cases), [r.log_joints[-1] for r in results]
