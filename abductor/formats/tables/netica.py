"""Netica's case files, which have comments and may align their columns with spaces."""

import re
from collections.abc import Iterator
from functools import partial

from abductor.formats.tables.delimited import DelimitedTable, Lines
from abductor.formats.tables.table import IsHeading
from abductor.formats.text import LineError

SIGNATURE = "~->[CASE-1]->~"
"""It may stand in a comment in the first three lines."""

_COMMENT = re.compile(r'("[^"]*+")|//.*+|/\*.*?(?:\*/|(?P<unclosed>$))')
_SET = r"~?\{[^{}]*+\}|~?\[[^][]*+\]"
_WORD = re.compile(rf'"[^"]*+"|{_SET}|\S++')


class NeticaTable(DelimitedTable):
    def __init__(self, lines: Lines, is_heading: IsHeading) -> None:
        super().__init__(partial(_delimited, lines), is_heading)


def _delimited(lines: Lines) -> Iterator[str]:
    """Yield the same lines without comments, and with one tab for each run of spaces and tabs."""
    width, has_commas = 0, False
    for line in _without_comments(lines()):
        words = _WORD.findall(line)
        if words and not width:
            width, has_commas = len(words), "," in line
        if has_commas:
            yield re.sub(rf'("[^"]*+")|{_SET}', lambda match: match[1] or f'"{match[0]}"', line)
        elif words and len(words) != width and "\t" in line:  # A cell is blank, or has spaces.
            yield line
        else:
            yield "\t".join(words)


def _without_comments(lines: Iterator[str]) -> Iterator[str]:
    opened_on = None
    for number, line in enumerate(lines, 1):
        text = ("/*" if opened_on else "") + line.rstrip("\n")
        is_open = any(match["unclosed"] is not None for match in _COMMENT.finditer(text))
        opened_on = (opened_on or number) if is_open else None
        yield _COMMENT.sub(lambda match: match[1] or " ", text)
    if opened_on:
        raise LineError("'/*' opens here and is never closed", opened_on)
