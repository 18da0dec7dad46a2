"""The build hook: what it refuses, and when it takes the extensions for stale."""

import os
import sysconfig

import pytest

import hatch_build

HEADER = '"""A module."""\n\nimport cython\n\n'
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
SLOW_LOOP = """
@cython.cfunc
@cython.nogil
def step() -> cython.void:
    pass

def loop():
    with cython.nogil:
        step()
"""


@pytest.mark.parametrize(
    ("code", "message"), [("print(unknown)", "undeclared name"), (SLOW_LOOP, "performance hint")]
)
def test_an_error_or_a_performance_hint_fails_the_build(tmp_path, code, message):
    (source := tmp_path / "module.py").write_text(HEADER + code)
    with pytest.raises(RuntimeError, match=message):
        hatch_build.translate(source, tmp_path)


def test_a_compiler_that_is_not_there_is_missed(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", str(tmp_path / "cc"))
    assert not hatch_build.has_compiler()


def test_extensions_are_stale_if_one_is_missing_or_left_over_or_older_than_a_source(tmp_path):
    (source := tmp_path / "loops.py").write_text(HEADER)
    (tmp_path / f"{hatch_build.SHARED}{SUFFIX}").touch()
    assert not hatch_build.is_up_to_date(tmp_path)
    (tmp_path / f"loops{SUFFIX}").touch()
    assert hatch_build.is_up_to_date(tmp_path)
    (left_over := tmp_path / f"gone{SUFFIX}").touch()
    assert not hatch_build.is_up_to_date(tmp_path)
    left_over.unlink()
    os.utime(source, (later := source.stat().st_mtime + 60, later))
    assert not hatch_build.is_up_to_date(tmp_path)
