"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import abductor
from abductor.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "networks" / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(None)}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for folder in "docs", "networks", "configs":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


def output_of(line):
    program, *arguments = shlex.split(line)
    outcome = CliRunner().invoke(main, arguments, env={"COLUMNS": "80"})
    assert (program, outcome.exit_code) == ("abductor", 0), f"{line}\n{outcome.output}"
    return outcome.stdout


@every_page
def test_the_examples_run(page, clone):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    for language, text in blocks:
        if language == "sh":
            for line in text.splitlines():
                if not line.startswith("#"):
                    output_of(line)
        elif language == "console":
            line, shown = text.removeprefix("$ ").split("\n", 1)
            assert output_of(line) == shown
        elif language == "python":
            exec(text, {})


@every_page
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_in_the_manual(name):
    assert f"abductor {name}" in COMMANDS[name].help
    assert f"abductor {name}" in MANUAL
    for option in COMMANDS[name].params:
        if isinstance(option, click.Option):
            assert re.search(rf"`{option.opts[-1]}[` ]", MANUAL), option.opts


@pytest.mark.parametrize("name", ["kmpe", "next", "inspect", "compare"])
def test_the_examples_in_the_help_run(name):
    lines = re.findall(r"^\s+(abductor .*)", COMMANDS[name].help, re.M)
    assert lines
    for line in lines:
        assert output_of(f"{line} --runs 2" if name == "compare" else line)


def test_every_public_name_is_on_the_python_page():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in abductor.__all__ if f"`{name}" not in page] == []


def test_the_examples_in_docstrings_hold():
    failed, attempted = doctest.testmod(abductor.api)
    assert failed == 0 < attempted
