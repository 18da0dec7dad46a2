"""Ctrl-C is heard in every phase of a batch, and closed streams cost no answer."""

import signal
import socket
import subprocess

import pytest

from abductor.batch import journal, parquet, truth
from tests.batch.helpers import COMMAND, PATIENCE, invoke, objects, start, write_cases


def pressing_ctrl_c(function):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return function(*arguments)

    return interrupted


@pytest.mark.parametrize(
    ("module", "step"), [(parquet, "pack"), (parquet, "unpack"), (journal, "recover")]
)
def test_ctrl_c_stops_the_work_before_and_after_the_rows(batch, tmp_path, module, step):
    out = tmp_path / "out.parquet"
    if step != "pack":
        invoke(*batch, "-j", 1, "-o", out)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, step, pressing_ctrl_c(getattr(module, step)))
        invoke(*batch, "-j", 1, "-o", out, code=130)
    assert out.exists() == (step != "pack")
    assert "(100 from an earlier run): 100 proved" in invoke(*batch, "-o", out)


def test_no_row_is_saved_without_the_figures_that_ctrl_c_cut_off(tmp_path):
    cases = write_cases(tmp_path / "cases.csv", [{"xray": "yes", "lung": "yes"}])
    out = tmp_path / "out.jsonl"
    command = "batch", "asia", cases, "--id", "ticket", "--truth", "lung", "-k", 1, "-o", out
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(truth.TruthScorer, "scores", pressing_ctrl_c(truth.TruthScorer.scores))
        assert "Stopped with 0 of 1" in invoke(*command, code=130)
    invoke(*command)
    assert objects(out)[0]["truth_probability"] == pytest.approx(0.055 * 0.98 / 0.11029004)


def test_ctrl_c_ends_the_wait_for_a_scheduler(batch, tmp_path):
    pytest.importorskip("distributed")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        process = start(*batch, "--scheduler", address, "-o", tmp_path / "out.csv")
        with silent.accept()[0]:
            process.send_signal(signal.SIGINT)
            told = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 130
    assert "Stopped with 0 of 100" in told


@pytest.mark.parametrize("rest", ["-j 1 2>/dev/full", "-j 2 <&- >&- 2>&-"])
def test_closed_and_full_streams_cost_no_answer(batch, tmp_path, rest):
    command = [*COMMAND, *map(str, batch), "-o", tmp_path / "out.jsonl"]
    subprocess.run(["sh", "-c", f'"$@" {rest}', "sh", *command], check=True, timeout=PATIENCE)
    assert len(objects(tmp_path / "out.jsonl")) == 100
