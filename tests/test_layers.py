"""Imports point one way, and heavy libraries stay behind one door each."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "abductor"
LAYERS = [
    {"core"},
    {"model"},
    {"inference", "formats"},
    {"search"},
    {"genetic"},
    {"engine"},
    {"batch"},
    {"experiments"},
    {"diagnosis"},
    {"api"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}
DOORS = {"click": "cli/", "rich": "cli/", "pgmpy": "formats/networks/pgmpy_bridge.py"}


def imports():
    """Each file's place in the package with each module that it imports, late ones too."""
    for path in PACKAGE.rglob("*.py"):
        place = path.relative_to(PACKAGE).as_posix()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((place, [*node.module.split("."), alias.name]) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((place, alias.name.split(".")) for alias in node.names)


def test_each_part_imports_only_from_below():
    for place, (library, *inside) in imports():
        part = place.split("/")[0].removesuffix(".py")
        if library == "abductor" and inside and inside[0] != part:
            assert HEIGHT.get(inside[0], HEIGHT["__init__"]) < HEIGHT[part], (
                f"{place} imports {inside}"
            )


def test_heavy_libraries_stay_behind_their_doors():
    for place, (library, *_) in imports():
        assert place.startswith(DOORS.get(library, "")), f"{place} imports {library}"
