"""After any stop the same command finishes the output, and no other command touches it."""

import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from abductor.api import run_batch
from abductor.batch.journal import journal_of
from abductor.engine import solver
from tests.batch.helpers import (
    PATIENCE,
    invoke,
    lines_in,
    objects,
    start,
    timeless,
    wait_until,
    write_cases,
)

each_layout = pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])


def running_in_session(session):
    """The command lines of the live processes that a command started, itself included."""
    psutil = pytest.importorskip("psutil")
    found = {}
    for process in psutil.process_iter(["status", "cmdline"]):
        try:
            if os.getsid(process.pid) == session and process.info["status"] != "zombie":
                found[process] = " ".join(process.info["cmdline"] or [])
        except ProcessLookupError:
            continue
    return found


@each_layout
@pytest.mark.parametrize("shard", [[], ["--shard", "1/2"]], ids=["whole", "shard"])
def test_an_output_may_be_cut_anywhere(batch, tmp_path, name, shard):
    out = tmp_path / name
    invoke(*batch, *shard, "-o", out)
    content, log = out.read_bytes(), journal_of(out).read_bytes()
    rng = np.random.default_rng(0)
    line_ends = [i + 1 for i, byte in enumerate(content) if byte == ord("\n")]
    cuts = [
        0,
        3,
        200,
        *line_ends[:3],
        line_ends[-2],
        len(content) - 1,
        *rng.integers(len(content), size=3),
    ]
    damaged = [(content[:cut], log) for cut in cuts]
    damaged += [(content[:5000] + bytes(4096), log), (bytes(100), log)]
    clean = timeless(out)
    for output_left, log_left in damaged:
        out.write_bytes(output_left)
        journal_of(out).write_bytes(log_left)
        invoke(*batch, *shard, "-o", out)
        assert timeless(out) == clean


def test_a_finished_output_is_not_solved_again(batch, tmp_path, monkeypatch):
    out = tmp_path / "out.jsonl"
    invoke(*batch, "-o", out)
    content = out.read_bytes()
    monkeypatch.delattr(solver.Solver, "together")
    assert "(100 from an earlier run): 100 proved" in invoke(*batch, "-o", out)
    assert out.read_bytes() == content


@pytest.mark.parametrize(
    "other",
    [
        ["-k", 4],
        ["-x", "CVP"],
        ["-e", "CVP=LOW"],
        ["--seed", 1],
        ["--shard", "0/2"],
        ["--keep", "BP"],
    ],
    ids=str,
)
def test_another_query_is_refused_until_asked_for(batch, tmp_path, other):
    out = tmp_path / "out.jsonl"
    invoke(*batch, "-o", out)
    content = out.read_bytes()
    assert "--overwrite" in invoke(*batch, *other, "-o", out, code=2)
    assert out.read_bytes() == content
    invoke(*batch, *other, "-o", out, "--overwrite")
    invoke(*batch, *other, "-o", tmp_path / "clean.jsonl")
    assert timeless(out) == timeless(tmp_path / "clean.jsonl")
    out.unlink()
    invoke(*batch, "-o", out)
    assert len(objects(out)) == 100


def test_other_cases_networks_and_versions_are_refused(tmp_path):
    def run(weight, cases, code):
        (tmp_path / "net.uai").write_text(f"MARKOV 2 2 2 1 2 0 1 4 1 1 1 {weight}")
        return invoke("batch", tmp_path / "net.uai", "-", "-o", out, stdin=cases, code=code)

    out = tmp_path / "out.csv"
    run(2, "0\n1\n", 0)
    assert "another network" in run(3, "0\n1\n", 2)
    assert "another file of cases" in run(2, "0\n0\n", 2)
    log = journal_of(out)
    log.write_text(log.read_text().replace('"version": 3', '"version": 99'))
    assert "format version 99" in run(2, "0\n1\n", 2)


@each_layout
def test_a_file_that_the_batch_did_not_write_is_left_alone(batch, tmp_path, name):
    out = tmp_path / name
    out.write_text("precious")
    assert "no journal" in invoke(*batch, "-o", out, code=2)
    invoke(*batch, "-o", out, "--overwrite")
    content = out.read_bytes()
    for changed in b"precious", content.replace(b"T50", b"mine"), content + b"my note\n":
        out.write_bytes(changed)
        assert "was changed" in invoke(*batch, "-o", out, code=2)
        assert out.read_bytes() == changed


def test_rows_finished_behind_an_open_one_are_saved_too(asia, tmp_path, monkeypatch):
    def leaving_the_first(network, queries, *rest):
        return [None, *solve_block(network, queries, *rest)[1:]]

    def interrupt(*_):
        raise KeyboardInterrupt

    def run():
        return run_batch(asia, cases, out, id="ticket", jobs=1)

    solve_block = solver.solve_block
    cases = write_cases(tmp_path / "cases.csv", [{"xray": "yes"}, {"xray": "no"}] * 2)
    out = tmp_path / "out.jsonl"
    with monkeypatch.context() as patch:
        patch.setattr(solver, "solve_block", leaving_the_first)
        patch.setattr(solver, "solve", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run()
    assert not out.read_bytes()
    monkeypatch.setattr(solver, "solve_block", lambda _, queries, *rest: [None] * len(queries))
    monkeypatch.setattr(solver.Solver, "alone", lambda *_: solver.LimitError("solved again"))
    assert run().proved == 1
    assert objects(out)[1]["evidence"] == {"xray": "no"}


@pytest.mark.parametrize(
    ("number", "jobs", "code"),
    [
        (signal.SIGINT, 2, 130),
        (signal.SIGTERM, 1, 143),
        (signal.SIGUSR1, 2, 143),
        (signal.SIGKILL, 2, -signal.SIGKILL),
    ],
)
def test_a_signal_loses_nothing_and_leaves_no_worker(long_batch, tmp_path, number, jobs, code):
    (arguments, clean), out = long_batch, tmp_path / "out.jsonl"
    with start(*arguments, "--jobs", jobs, "-o", out) as process:
        wait_until(lambda: lines_in(out))
        # As a terminal or Slurm does, signal the whole group; a kill hits the command alone.
        (os.kill if number == signal.SIGKILL else os.killpg)(process.pid, number)
        told = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == code
    assert "Traceback" not in told
    wait_until(lambda: not running_in_session(process.pid))
    saved = out.read_bytes()
    assert number == signal.SIGKILL or f"Stopped with {len(objects(out))} of 120" in told
    invoke(*arguments, "--jobs", 1, "-o", out)
    assert out.read_bytes().startswith(saved[: saved.rindex(b"\n")])
    assert timeless(out) == clean


def test_a_second_run_is_kept_out_and_a_killed_worker_reported(long_batch, tmp_path):
    (arguments, clean), out = long_batch, tmp_path / "out.jsonl"
    with start(*arguments, "--jobs", 2, "-o", out) as process:
        wait_until(lambda: lines_in(out))
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another run is writing" in invoke(*arguments, "-o", out, "--overwrite", code=2)
            workers = [
                p for p, line in running_in_session(process.pid).items() if "LokyProcess" in line
            ]
            assert [worker.environ()["OPENBLAS_NUM_THREADS"] for worker in workers] == ["1", "1"]
            # pgmpy would bring pandas with it.
            assert not any("pandas" in part.path for w in workers for part in w.memory_maps())
            workers[0].kill()
        finally:
            process.send_signal(signal.SIGCONT)
        assert "a worker was killed" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 2
    invoke(*arguments, "--jobs", 2, "-o", out)
    assert timeless(out) == clean


def test_a_full_disk_is_an_error_that_can_be_resumed(batch, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    out = tmp_path / "out.jsonl"
    with start(*batch, "-o", out, preexec_fn=limit_files) as process:
        assert "make room, then run the same command" in process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, out.stat().st_size) == (2, 30_000)
    assert "from an earlier run" in invoke(*batch, "-o", out)
    invoke(*batch, "-o", tmp_path / "clean.jsonl")
    assert timeless(out) == timeless(tmp_path / "clean.jsonl")
    if Path("/dev/full").exists():
        assert "No space left" in invoke(*batch, "-o", "/dev/full", code=2)
