"""The program as a whole."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

import abductor
from abductor.cli import main
from tests.cli.helpers import ALARM, run


def test_a_repeated_query_imports_nothing_heavy():
    abductor.load("alarm")
    command = [sys.executable, "-X", "importtime", "-m", "abductor", *ALARM]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " numpy\n" in imports
    assert not any(f" {name}\n" in imports for name in ("pgmpy", "yaml", "joblib", "scipy"))


@pytest.mark.parametrize("command", main.list_commands(None))
def test_help_has_an_example(command):
    assert f"  abductor {command} " in run(command, "--help").stdout


def test_version_and_shell_completion():
    assert run("--version").stdout == f"abductor, version {abductor.__version__} (compiled core)\n"
    shell = {"_ABDUCTOR_COMPLETE": "bash_complete", "COMP_WORDS": "abductor kmpe --me"}
    completed = CliRunner(env=shell | {"COMP_CWORD": "2"}).invoke(main, prog_name="abductor")
    assert completed.stdout.split() == ["plain,--memory-limit", "plain,--method"]


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'kmpe'?" in CliRunner().invoke(main, ["kmep"]).stderr
