"""The same source without its extensions: it answers alike, and says why it is slow."""

import os
import subprocess
import sys

import pytest

import abductor
import hatch_build
from tests.core.uncompiled import ROOT, copy_package, guarded


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Return a function that runs Python on the uncompiled copy."""
    folder = tmp_path_factory.mktemp("uncompiled")
    copy_package(folder, hatch_build.sources())
    abductor.load("asia")  # The copy then finds it in the cache.

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(ROOT)}  # The working folder comes first.
        options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, *arguments], **options)

    return run


def test_properties_hold_where_every_index_is_checked(python):
    outcome = python("-m", "tests.core.uncompiled")
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize("line", ["row[at]", "row[at] = 1", "row[at:]", "{(0, -1): 1}[0, at]"])
def test_the_copy_refuses_a_negative_index(line):
    with pytest.raises(IndexError, match="negative"):
        exec(guarded(line), {"row": [0], "at": -1})


def test_the_version_says_so(python):
    assert "(uncompiled core" in python("-m", "abductor", "--version").stdout


@pytest.mark.parametrize(
    ("slow_seconds", "time_limit", "count"), [(600, 600, 0), (600, 1e-9, 1), (0, 600, 1)]
)
def test_only_a_slow_run_says_why_and_only_once(python, slow_seconds, time_limit, count):
    start = f"from abductor.model import compiled; compiled._SLOW_SECONDS = {slow_seconds}\n"
    program = start + "from abductor.cli import program; program()"
    command = python("-c", program, "kmpe", "asia", "--time-limit", str(time_limit))
    assert command.stderr.count("Note: abductor's core is not compiled") == count
    assert command.stderr.count("Install a C compiler") == count
    calls = (
        "import abductor, contextlib\n"
        "for _ in range(2):\n"
        "    with contextlib.suppress(abductor.LimitError):\n"
        f"        abductor.kmpe('asia', time_limit={time_limit})"
    )
    library = python("-W", "always", "-c", start + calls)
    assert library.returncode == 0
    assert library.stderr.count("<string>:5: UserWarning: abductor's core is not") == count
