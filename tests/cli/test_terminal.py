"""Streams and signals."""

import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from abductor.cli import main
from tests.cli.helpers import ALARM, run, start
from tests.diagnosis.cases import FILES


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_prints_the_best_so_far(grid, monkeypatch, number, code):
    from abductor.inference.ranking import Ranking

    def offer_and_signal(*arguments, offer=Ranking.offer):
        offer(*arguments)
        os.kill(os.getpid(), number)

    monkeypatch.setattr(Ranking, "offer", offer_and_signal)
    result = run("kmpe", grid, "--method", "exact", columns=200)
    assert result.exit_code == code
    assert "Interrupted, so these are the best found so far" in result.stdout
    assert "no rank is proved" in result.stdout


def test_a_closed_pipe_ends_quietly():
    with start("kmpe", "hepar2", "-k", 20000) as process:
        assert process.stdout.readline().startswith(b"hepar2")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_closed_standard_output_is_an_error(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdout", None)
    with pytest.raises(SystemExit, match="2"):
        main(ALARM)
    assert capsys.readouterr().err == "Error: cannot write the output: standard output is closed\n"


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_useless_standard_error_costs_no_answer(redirection, tmp_path):
    def shell(arguments):
        command = f"{shlex.quote(sys.executable)} -m abductor {arguments} {redirection}"
        return subprocess.run(command, shell=True, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    shutil.copy(FILES / "default-state.xdsl", tmp_path / "noted.xdsl")
    (tmp_path / "cases.csv").write_text("Moves\nno\nyes\n")
    for arguments in "kmpe noted.xdsl", "batch noted.xdsl cases.csv -o -":
        done = shell(f"{arguments} -k 1 --format csv")
        assert done.returncode == 0
        assert done.stdout.endswith(",ok,ok\n")
        assert "Note" not in done.stdout
    assert shell("kmpe --no-such-option").returncode == 2
