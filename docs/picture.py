"""Draws the README's picture from the real output of the command in it."""

import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

WIDTH = 90
QUERY = "kmpe engine -e Starting=hard,Idle=rough,Power=poor -k 5"

docs = Path(__file__).parent
terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(WIDTH)}
command = [sys.executable, "-m", "abductor", *QUERY.split()]
output = subprocess.check_output(command, cwd=docs.parent, env=terminal, encoding="utf-8")
console = Console(record=True, width=WIDTH + 1)
console.print(Text(f"$ abductor {QUERY}", "bold"), Text.from_ansi(output), sep="\n")
picture = console.export_svg(title="abductor", unique_id="demo")
picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
# Leave out the web fonts, so that viewing the picture fetches nothing.
start, stop = picture.index("@font-face"), picture.index(".demo-matrix")
(docs / "demo.svg").write_text(picture[:start] + picture[stop:], encoding="utf-8")
