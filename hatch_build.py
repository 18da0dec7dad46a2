"""Compiles the core when a wheel is built, or the package is installed for editing.

Only a missing compiler leaves the core uncompiled. Any other failure fails the build.
"""

import os
import shlex
import shutil
import sysconfig
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CORE = Path("abductor", "core")
SHARED = "abductor.core._cython"  # Cython's own support code, compiled once for all modules.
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


def has_compiler() -> bool:
    """Return whether a C compiler is there, with Python's headers for it."""
    if os.name == "nt":
        installer = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio")
        return installer.is_dir()
    command = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    return has_headers and shutil.which(command[0]) is not None


def compile_core(folder: Path) -> list[Path]:
    """Compile each module of the core that imports Cython, and return the files made in `folder`."""
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension

    sources = [path for path in sorted(CORE.glob("*.py")) if "\nimport cython\n" in path.read_text()]
    flags = [] if os.name == "nt" else ["-O3", "-g0", "-ffp-contract=off"]
    extensions = [
        Extension(f"abductor.core.{path.stem}", [str(path)], extra_compile_args=flags)
        for path in sources
    ]
    extensions.append(Extension(SHARED, [str(folder / "_cython.c")], extra_compile_args=flags[1:]))
    modules = cythonize(
        extensions,
        build_dir=str(folder / "c"),
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
        quiet=True,
    )
    command = Distribution({"ext_modules": modules}).get_command_obj("build_ext")
    command.build_lib, command.build_temp = str(folder / "lib"), str(folder / "objects")
    command.parallel = os.process_cpu_count()
    command.ensure_finalized()
    command.run()
    return [Path(path) for path in command.get_outputs()]


class CoreHook(BuildHookInterface):
    """Puts the compiled modules in the wheel or, for editing, beside their sources."""

    def initialize(self, version: str, build_data: dict) -> None:
        self._folder = tempfile.TemporaryDirectory()
        is_editable = version == "editable"
        for stale in [*CORE.glob("*.so"), *CORE.glob("*.pyd")] if is_editable else []:
            stale.unlink()
        if not has_compiler():
            self.app.display_warning("No C compiler was found, so abductor will run slowly.")
            return
        for built in compile_core(Path(self._folder.name)):
            if is_editable:
                shutil.copy(built, CORE)
            else:
                build_data["force_include"][str(built)] = (CORE / built.name).as_posix()
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict, artifact_path: str) -> None:
        self._folder.cleanup()
