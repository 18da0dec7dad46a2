"""Which of two records of one row a retry keeps."""

import json
import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from abductor.batch.layouts import cells_of, table_lines
from abductor.batch.records import Record
from abductor.model.result import TIE

_MERIT = {"failed": 0, "unproved": 1, "proved": 2}
_LOG_JOINT = re.compile(rb'"log_joint": ([^,"{]+), "probability"')
_PROVED = re.compile(rb'"proved": (\d+), (?:"complete": \w+, )?"log_bound": ([^,]+),')


@dataclass(slots=True)
class _Standing:
    """What the text of an unproved record shows of its worth."""

    proved: int = 0
    log_joints: array[float] = field(default_factory=lambda: array("d"))
    blanks: int = 0
    """How many of its figures are missing, as those that were out of reach are."""
    log_bound: float = math.inf


def better(earlier: Record, later: Record, layout: str, header: bytes) -> Record:
    """Return the record that says more, or the later one if neither does.

    Unproved ones go by their proved ranks, then by their scores from rank 1 down, and then by how
    many explanations and figures they hold.
    """
    if earlier.outcome != "unproved" or later.outcome != "unproved":
        return earlier if _MERIT[earlier.outcome] > _MERIT[later.outcome] else later
    old, new = (_standing(record, layout, header) for record in (earlier, later))
    if old.proved != new.proved:
        return earlier if old.proved > new.proved else later
    shared = min(len(old.log_joints), len(new.log_joints))
    losses = np.subtract(old.log_joints[:shared], new.log_joints[:shared])
    if len(changes := losses[abs(losses) > TIE]):
        return earlier if changes[0] > 0 else later
    before, after = ((len(s.log_joints), -s.blanks, -s.log_bound) for s in (old, new))
    return earlier if before > after else later


def _standing(record: Record, layout: str, header: bytes) -> _Standing:
    standing = _Standing()
    if layout == "json":
        for piece in _pieces(record, b"}"):
            standing.log_joints.extend(map(float, _LOG_JOINT.findall(piece)))
            standing.blanks += piece.count(b'": null')
        proved, bound = _PROVED.findall(record.text)[-1]
        standing.proved = int(proved)
        standing.log_bound = math.inf if bound == b"null" else float(bound)
        return standing
    if layout == "csv":
        headings = [cell.decode() for cell in cells_of(header)]
        rows = map(cells_of, table_lines(_pieces(record, b"\n")))
    else:
        headings = [name for name, _ in json.loads(header)]
        rows = map(json.loads, _pieces(record, b"\n"))
    score_at, proved_at = headings.index("log_joint"), headings.index("proved")
    for cells in rows:
        standing.log_joints.append(float(cells[score_at]))
        standing.proved += cells[proved_at] in (b"true", True)
        standing.blanks += sum(cell in (b"", None) for cell in cells)
    return standing


def _pieces(record: Record, end: bytes) -> Iterator[bytes]:
    """Yield the text up to each `end`. A long record is never whole in memory."""
    rest = b""
    for chunk in record.chunks():
        *pieces, rest = (rest + chunk).split(end)
        yield from (piece + end for piece in pieces)
