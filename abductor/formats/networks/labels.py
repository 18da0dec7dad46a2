"""What the editors' files say about a variable beside its names: captions and numeric ranges."""

import math
from collections.abc import Sequence
from itertools import pairwise

from abductor.formats.text import LineError, excerpt, is_decoded
from abductor.model.intervals import Interval


def caption(text: str, name: str) -> str:
    """On one line. Nothing if it only repeats the name, or holds bytes of another encoding."""
    text = " ".join(text.split())
    return text if text != name and is_decoded(text) else ""


def captions(texts: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    found = tuple(map(caption, texts, names, strict=False)) if any(texts) else ()
    return found if any(found) and len(found) == len(names) else ()


def intervals(
    borders: Sequence[str], owner: str, line: int, *, are_half_open: bool = True
) -> tuple[Interval, ...]:
    """The ranges between rising or falling borders.

    A border given twice is a state of its own. Otherwise it belongs to the range above it if the
    ranges `are_half_open`, and else the file leaves open where it belongs.
    """
    values = numbers(borders, owner, line)
    if sorted(values) not in (values, values[::-1]):
        raise LineError(f"the borders of {owner}'s intervals are out of order", line)
    ranges = [sorted(pair) for pair in pairwise(values)]
    singles = {low for low, high in ranges if low == high}
    ends = {*values[:1], *values[-1:]}

    def holds(border: float, is_low: bool) -> bool | None:
        if border in singles:
            return False
        return True if border in ends else is_low if are_half_open else None

    return tuple(
        Interval(low, high, low == high or holds(low, True), low == high or holds(high, False))
        for low, high in ranges
    )


def points(words: Sequence[str], owner: str, line: int) -> tuple[Interval, ...]:
    """For states that each stand for one number. Nothing if two stand for the same."""
    values = numbers(words, owner, line)
    if len(set(values)) < len(values):
        return ()
    return tuple(Interval(value, value, True, True) for value in values)


def numbers(words: Sequence[str], owner: str, line: int) -> list[float]:
    values = []
    for word in words:
        try:
            values.append(float(word))
        except ValueError:
            values.append(math.nan)
        if math.isnan(values[-1]):
            raise LineError(f"{owner} has the value {excerpt(word)}, which is not a number", line)
    return values
