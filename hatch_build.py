"""Compiles the core when a wheel is built, or the package is installed for editing.

Only a missing compiler leaves the core uncompiled. Any other failure fails the build.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HOOK = Path(__file__)
CORE = HOOK.parent / "abductor" / "core"
SHARED = "_cython"  # Cython's own support code, compiled once for all modules.
DIRECTIVES = {
    "language_level": 3,
    "infer_types": True,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "binding": False,
    "auto_pickle": False,
}
FLAGS = [] if os.name == "nt" else ["-O3", "-g0", "-ffp-contract=off"]


def sources(core: Path = CORE) -> list[Path]:
    """Return the modules that are compiled, which are those that import Cython."""
    return [path for path in sorted(core.glob("*.py")) if "\nimport cython\n" in _text(path)]


def is_up_to_date(core: Path = CORE) -> bool:
    """Return whether the extensions beside the sources are just those that a build would make."""
    suffix, modules = sysconfig.get_config_var("EXT_SUFFIX"), sources(core)
    wanted = {core / f"{name}{suffix}" for name in [SHARED, *(path.stem for path in modules)]}
    changed = max(path.stat().st_mtime for path in [HOOK, *modules])
    return set(_extensions(core)) == wanted and all(
        path.stat().st_mtime >= changed for path in wanted
    )


def has_compiler() -> bool:
    """Return whether a C compiler is there, with Python's headers for it."""
    if os.name == "nt":
        return Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio").is_dir()
    command = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")
    if not shutil.which(command[0]) or not Path(sysconfig.get_path("include"), "Python.h").exists():
        return False
    # macOS has a `cc` even without its developer tools, which only says how to get them.
    return subprocess.run([*command, "--version"], capture_output=True).returncode == 0


def translate(source: Path, folder: Path) -> Path:
    """Turn a module into a C file in `folder`, and return that."""
    target = folder / f"{source.stem}.c"
    directives = ",".join(f"{name}={value}" for name, value in DIRECTIVES.items())
    _cython("-X", directives, "--shared", f"abductor.core.{SHARED}", "-o", target, source)
    return target


def compile_core(folder: Path) -> list[Path]:
    """Compile the core in `folder`, on all cores, and return the extensions."""
    from setuptools import Distribution, Extension

    shared, cores = folder / f"{SHARED}.c", os.process_cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        generating = pool.submit(_cython, "generate-shared", shared)
        files = list(pool.map(lambda source: translate(source, folder), sources()))
        generating.result()
    extensions = [
        Extension(f"abductor.core.{path.stem}", [str(path)], extra_compile_args=FLAGS)
        for path in sorted([shared, *files], key=lambda path: -path.stat().st_size)
    ]
    command = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
    command.build_lib, command.build_temp = str(folder / "lib"), str(folder / "objects")
    command.parallel = cores
    command.ensure_finalized()
    command.run()
    return [Path(path) for path in command.get_outputs()]


def _cython(*arguments: str | Path) -> None:
    """Run Cython. A performance hint is an error, since it marks a loop that calls Python."""
    run = subprocess.run([sys.executable, "-m", "cython", *arguments], capture_output=True)
    messages = run.stderr.decode(errors="replace")
    if run.returncode or "performance hint:" in messages:
        raise RuntimeError(f"Cython did not compile {arguments[-1]} cleanly:\n{messages}")
    sys.stderr.write(messages)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _extensions(core: Path) -> list[Path]:
    return [*core.glob("*.so"), *core.glob("*.pyd")]


class CoreHook(BuildHookInterface):
    """Puts the compiled modules in the wheel or, for editing, beside their sources."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder, start = tempfile.TemporaryDirectory(), time.time()
        is_editable = version == "editable"
        if is_editable:
            if is_up_to_date():
                return
            for stale in _extensions(CORE):
                stale.unlink()
        if not has_compiler():
            self.app.display_warning("No C compiler was found, so abductor will run slowly.")
            return
        for built in compile_core(Path(self._folder.name)):
            if is_editable:
                # It is dated from the start, so that an edit during the build leaves it stale.
                os.utime(shutil.copy(built, CORE), (start, start))
            else:
                build_data["force_include"][str(built)] = f"abductor/core/{built.name}"
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
