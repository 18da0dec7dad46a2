"""What an output holds for one row, and what its rows add up to."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

from abductor.batch.truth import Accuracy

CHUNK_BYTES = 2**18

Outcome = Literal["proved", "unproved", "failed"]
"""A row is proved when its result is complete."""


class Record(NamedTuple):
    """All that the output holds for one row."""

    number: int
    outcome: Outcome
    marks: str
    """How it compares with the truth: see `Score`."""
    text: bytes
    packed: tuple[bytes, ...] = ()
    """What comes before `text` in a long record, compressed: its few names repeat endlessly."""

    @classmethod
    def pack(cls, number: int, outcome: Outcome, marks: str, pieces: Iterable[bytes]) -> Record:
        """A record that takes a small part of its size in memory, even while it is made."""
        packed, text = [], bytearray()
        for piece in pieces:
            text += piece
            while len(text) > 2 * CHUNK_BYTES:
                packed.append(zlib.compress(text[:CHUNK_BYTES], 1))
                del text[:CHUNK_BYTES]
        return cls(number, outcome, marks, bytes(text), tuple(packed))

    def chunks(self) -> Iterable[bytes]:
        return chain(map(zlib.decompress, self.packed), [self.text]) if self.packed else [self.text]

    @property
    def held_bytes(self) -> int:
        return sum(map(len, self.packed), len(self.text))


@dataclass(frozen=True, slots=True)
class Summary:
    """How far an output has come. The counts include the rows of earlier runs."""

    rows: int
    """How many it has when it is finished."""
    proved: int
    """How many are complete: all that was asked for is listed and proved."""
    unproved: int
    failed: int
    resumed: int
    """How many an earlier run had written."""
    accuracy: Accuracy | None = None
    """Of a finished output, where the cases give the truth."""

    @property
    def written(self) -> int:
        return self.proved + self.unproved + self.failed

    @property
    def is_finished(self) -> bool:
        return self.written == self.rows
