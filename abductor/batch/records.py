"""What an output holds for one row, and what its rows add up to."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from abductor.model.result import Result

CHUNK_BYTES = 2**18

Outcome = Literal["proved", "unproved", "failed"]
"""A row is proved when its result is complete."""


class Record(NamedTuple):
    """All that the output holds for one row."""

    number: int
    outcome: Outcome
    marks: str
    """How it compares with the truth: see `score`."""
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


def score(result: Result, truth: Mapping[int, int], asked: Sequence[int]) -> tuple[int | None, str]:
    """The first rank that agrees with a row's true states, and the row's marks.

    The first mark is 1 for rank 1, k for a later one, or 0 for none. Then each variable of `asked`
    has + or - for whether rank 1 has it right, or ? if the row does not say.
    """
    if not truth:
        return None, ""
    columns = [result.query.explain.index(variable) for variable in truth]
    agrees = np.equal(result.states.take(columns, axis=1), list(truth.values()))
    rank = int(whole.argmax()) + 1 if (whole := agrees.all(axis=1)).any() else None
    signs = {v: "-+"[is_right] for v, is_right in zip(truth, agrees[0].tolist(), strict=True)}
    first = "0" if rank is None else "1" if rank == 1 else "k"
    return rank, first + "".join([signs.get(variable, "?") for variable in asked])


@dataclass(frozen=True, slots=True)
class Accuracy:
    """Counts over the rows that have an answer and at least one true state."""

    rows: int
    first: int
    """How many have the truth at rank 1."""
    listed: int
    """How many have it at any rank."""
    variables: dict[str, tuple[int, int]]
    """For each, how often rank 1 has it right, and how many rows give its true state."""

    @classmethod
    def of(cls, marks: Counter[str], names: Sequence[str]) -> Accuracy:
        def count(place: int, signs: str) -> int:
            return sum(rows for own, rows in marks.items() if own and own[place] in signs)

        variables = {name: (count(i, "+"), count(i, "+-")) for i, name in enumerate(names, 1)}
        return cls(count(0, "1k0"), count(0, "1"), count(0, "1k"), variables)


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
