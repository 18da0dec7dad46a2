"""Finding a variable, a state or a column by the name or the pattern that a user typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from fnmatch import translate
from functools import cached_property

from abductor.model.errors import InputError

_MOST_LISTED = 20
_ESCAPE = r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|[tnr])"
_WILDCARD = r"[*?]|\[!?+\]?+[^]]*\]"


def fold(name: str) -> str:
    """`name` without what users do not mean: letter case, spacing, how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def unescaped(cell: str) -> str:
    """A name as it was before our CSV made it safe for spreadsheets and terminals."""
    if "\\" in cell:
        cell = re.sub(_ESCAPE, lambda match: match[0].encode().decode("unicode_escape"), cell)
    return cell.removeprefix("'")


def as_names(given: object, known: Container[str] = ()) -> list[str]:
    """One name or several, as text. A Python model's may be numbers, or tuples that are `known`."""
    is_one = isinstance(given, str) or (isinstance(given, tuple) and str(given) in known)
    return [*map(str, given)] if isinstance(given, Iterable) and not is_one else [str(given)]


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


class Names:
    """Positions by name: an exact match, then a folded one, then a caption, where unambiguous."""

    def __init__(
        self, names: Iterable[str], owner: str, kind: str, captions: Sequence[str] = ()
    ) -> None:
        """Errors read "`owner` has no `kind` ..."."""
        self._names = list(names)
        self._positions = {name: position for position, name in enumerate(self._names)}
        self._owner, self._kind, self._captions = owner, kind, captions

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def exact(self, name: str) -> int | None:
        position = self._positions.get(name)
        return self._positions.get(name.strip()) if position is None else position

    def spelled(self, name: str) -> int | None:
        """As `find`, but by names alone."""
        position = self.exact(name)
        if position is None and len(alike := self._by_fold.get(fold(name), [])) == 1:
            return alike[0]
        return position

    def find(self, name: str) -> int | None:
        """The position of `name`, or None when it is unknown or ambiguous."""
        if (position := self._positions.get(name)) is not None:
            return position
        if (position := self.spelled(name)) is not None:
            return position
        if len(alike := self._alike(name)) == 1:
            return alike[0]
        return self.exact(unescaped(name))

    def index(self, name: str) -> int:
        """The position of `name`, or an error that offers what was probably meant."""
        position = self.find(name)
        if position is None:
            shown = name if len(name) <= 80 else name[:80] + "..."
            raise InputError(f"{self._owner} has no {self._kind} {shown!r}; {self._advice(name)}")
        return position

    def matching(self, pattern: str) -> list[int]:
        """The position of that name or, failing that, those that match it as a glob pattern."""
        if not is_pattern(pattern) or self.find(pattern) is not None:
            return [self.index(pattern)]
        found = self._globs.matching(pattern.strip()) or self._folded_globs.matching(fold(pattern))
        if not found:
            raise InputError(f"no {self._kind} of {self._owner} matches {pattern!r}")
        return found

    def split(self, text: str) -> list[str]:
        """The names and patterns of a comma-separated list. A name may hold commas itself."""

        def checked(item: str) -> str:
            self.matching(item)
            return item

        return split_list(text, ",", self.most_commas, checked)

    @cached_property
    def most_commas(self) -> int:
        return max((name.count(",") for name in (*self._names, *self._captions)), default=0)

    def nearest(self, name: str) -> str | None:
        from difflib import get_close_matches

        spellings = self._by_caption | self._by_fold
        nearest = get_close_matches(fold(name), spellings, n=1)
        return self._names[spellings[nearest[0]][0]] if nearest else None

    def choices(self) -> str:
        choices = f"choose from {', '.join(self._names[:_MOST_LISTED])}"
        if len(self._names) > _MOST_LISTED:
            more = "" if self._kind == "column" else ": `abductor inspect` lists them"
            choices += f", ... ({len(self._names)} in all{more})"
        return choices

    def _advice(self, name: str) -> str:
        if alike := self._alike(name):
            return (
                f"it could mean {' or '.join(self._names[p] for p in alike)}, so spell it exactly"
            )
        if (nearest := self.nearest(name)) is None:
            return self.choices()
        guess = f"did you mean {nearest}?"
        return f"{guess} Or {self.choices()}" if len(self._names) <= _MOST_LISTED else guess

    def _alike(self, name: str) -> list[int]:
        return self._by_fold.get(folded := fold(name)) or self._by_caption.get(folded, [])

    @cached_property
    def _by_fold(self) -> dict[str, list[int]]:
        return _grouped(self._positions.items())

    @cached_property
    def _by_caption(self) -> dict[str, list[int]]:
        return _grouped((text, p) for p, text in enumerate(self._captions) if text.strip())

    @cached_property
    def _globs(self) -> _Globs:
        return _Globs([name.strip() for name in self._names])

    @cached_property
    def _folded_globs(self) -> _Globs:
        return _Globs([fold(name) for name in self._names])


class _Globs:
    """Matches glob patterns. Past a few, an index of the names' short runs narrows the field."""

    _UNINDEXED = 16
    _RUN = 3

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._matches: dict[str, list[int]] = {}

    def matching(self, pattern: str) -> list[int]:
        if pattern not in self._matches:
            match = re.compile(translate(pattern)).match
            self._matches[pattern] = [p for p in self._field(pattern) if match(self._names[p])]
        return self._matches[pattern]

    def _field(self, pattern: str) -> Iterable[int]:
        if len(self._matches) < self._UNINDEXED:
            return range(len(self._names))
        pieces = [piece for piece in re.split(_WILDCARD, f"^{pattern}$") if piece]
        runs = {p[i : i + self._RUN] for p in pieces for i in range(max(len(p) - self._RUN, 0) + 1)}
        rarest, *others = sorted((self._holders.get(run, set()) for run in runs), key=len)
        return sorted(rarest.intersection(*others))

    @cached_property
    def _holders(self) -> dict[str, set[int]]:
        holders = defaultdict(set)
        for position, name in enumerate(f"^{name}$" for name in self._names):
            for size in range(1, self._RUN + 1):
                for start in range(len(name) - size + 1):
                    holders[name[start : start + size]].add(position)
        return holders


def _grouped(positions: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for name, position in positions:
        groups.setdefault(fold(name), []).append(position)
    return groups


def split_list[T](
    text: str, separator: str, most_inside: int, parse: Callable[[str], T]
) -> list[T]:
    """Parse the items of a list in which an item may hold up to `most_inside` separators.

    The longest run of pieces that `parse` accepts is the next item. Blank items are skipped.
    """
    pieces = text.split(separator)
    items = []
    start = 0
    while start < len(pieces):
        for stop in range(min(start + most_inside + 1, len(pieces)), start + 1, -1):
            try:
                items.append(parse(separator.join(pieces[start:stop])))
                break
            except InputError:
                continue
        else:
            stop = start + 1
            if pieces[start].strip():
                items.append(parse(pieces[start]))
        start = stop
    return items
