"""This release: its version, and where its networks and configurations are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the two folders inside the package; a checkout has them beside it.
_HOME = _PACKAGE if (_PACKAGE / "networks").is_dir() else _PACKAGE.parent

NETWORKS = _HOME / "networks"
CONFIGS = _HOME / "configs"
VERSION = "0.2.0"
SOURCE_PREFIX = f"{_PACKAGE}{os.sep}"
"""The path of each of our modules starts with this."""


def extra_advice(extra: str) -> str:
    """Return the advice for a user whose installation lacks this extra."""
    return (
        f"install abductor again with its extra `{extra}`, as in "
        f"`uv tool install --python 3.14 '.[{extra}]'` or `pip install '.[{extra}]'` in a clone"
    )
