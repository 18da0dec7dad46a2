"""JSON and YAML as plain data: every scalar stays text, and a repeated key is not lost.

The usual loaders turn the state `no` into False and `01` into 1, and keep only the last of two
equal keys. Errors are `LineError`s: `text.naming` adds the file.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from abductor.formats import limits
from abductor.formats.text import UNDECODED, LineError, excerpt

_YAML_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_QUOTE_IT = "put quotes round a value that begins with a sign such as >, !, * or &"


class Null(str):
    """A null as it was spelled: `null`, `~` or nothing at all."""

    __slots__ = ()


class Entry(NamedTuple):
    key: str
    value: Document
    line: int | None = None
    """Of the key. JSON does not tell."""


@dataclass(frozen=True, slots=True)
class Entries:
    """A mapping, in the order written and with its repeated keys."""

    entries: tuple[Entry, ...]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{key!r}: {value!r}" for key, value, _ in self) + "}"

    def by_key(self) -> dict[str, Entry]:
        """For a mapping in which a repeated key is a mistake."""
        unique: dict[str, Entry] = {}
        for entry in self:
            if unique.setdefault(entry.key, entry) is not entry:
                raise LineError(f"{excerpt(entry.key)} is given twice; keep one", entry.line)
        return unique


type Document = str | list[Document] | Entries


def parse_json(text: str) -> Document:
    try:
        loaded = json.loads(
            text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple
        )
    except json.JSONDecodeError as error:
        message = f"not valid JSON at column {error.colno}: {error.msg}"
        raise LineError(message, error.lineno) from None
    except RecursionError:
        raise _too_deep() from None
    return _from_json(loaded, depth=0)


def parse_yaml(text: str) -> Document:
    """The one document in `text`; a `Null` if there is none."""
    import yaml

    text = text.replace(":\N{NO-BREAK SPACE}", ": ")  # As pasted from a web page.
    text = UNDECODED.sub("\ufffd", text)  # The parser would refuse them even in a comment.
    try:
        events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        documents = _YamlComposer(events).values_until("StreamEndEvent", depth=0)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        advice = f"indent with spaces, and {_QUOTE_IT}"
        raise LineError(f"not valid YAML: {error.problem}; {advice}", line) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise LineError(f"not valid YAML: {str(error).splitlines()[0]}") from None
    written = [(value, line) for value, line in documents if not isinstance(value, Null)]
    if len(written) > 1:
        raise LineError("a second YAML document starts here; keep one", written[1][1])
    return written[0][0] if written else Null()


def _from_json(value: Any, depth: int) -> Document:
    if isinstance(value, str):
        return value
    if value is None:
        return Null("null")
    if isinstance(value, bool):
        return json.dumps(value)
    if depth >= limits.NESTING:
        raise _too_deep()
    if isinstance(value, list):
        return [_from_json(item, depth + 1) for item in value]
    return Entries(tuple(Entry(key, _from_json(item, depth + 1)) for key, item in value))


class _YamlComposer:
    """Builds documents from the parser's events, so it can stop before a bomb goes off."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Document, int]] = {}
        self._values = 0
        """So far, were every alias written out."""
        self._aliased = 0

    def values_until(self, end: str, depth: int) -> list[tuple[Document, int]]:
        """Each value before the event `end`, with its line."""
        values = []
        while (kind := type(event := next(self._events)).__name__) != end:
            line = event.start_mark.line + 1
            if kind == "AliasEvent":
                values.append((self._alias(event.anchor, line), line))
            elif not kind.startswith(("Stream", "Document")):
                before = self._values
                value = self._value(kind, event, line, depth)
                self._values += 1
                if event.anchor:
                    self._anchors[event.anchor] = value, self._values - before
                values.append((value, line))
        return values

    def _value(self, kind: str, event: Any, line: int, depth: int) -> Document:
        if kind == "ScalarEvent":
            return _scalar(event, line)
        if event.tag:
            raise LineError(f"the YAML tag {excerpt(event.tag)} is not read; {_QUOTE_IT}", line)
        if depth >= limits.NESTING:
            raise _too_deep(line)
        items = self.values_until(kind.replace("Start", "End"), depth + 1)
        if kind == "SequenceStartEvent":
            return [value for value, _ in items]
        entries = []
        for (key, key_line), (value, _) in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key, str):
                raise LineError("a key must be text; put quotes round it", key_line)
            entries.append(Entry(str(key), value, key_line))
        return Entries(tuple(entries))

    def _alias(self, anchor: str, line: int) -> Document:
        if anchor not in self._anchors:
            raise LineError(f"the alias *{anchor} has no anchor before it; {_QUOTE_IT}", line)
        value, size = self._anchors[anchor]
        self._values += size
        self._aliased += size
        if self._aliased > limits.ALIASED_VALUES:
            limit = f"the limit of {limits.ALIASED_VALUES:,} values"
            raise LineError(f"the aliases stand for more than {limit}", line)
        return value


def _scalar(event: Any, line: int) -> str:
    text: str = event.value
    if event.tag and event.tag.startswith("!="):  # To YAML, an exclusion looks like a tag.
        return f"{event.tag} {text}".rstrip()
    if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
        raise LineError(f"the YAML tag {excerpt(event.tag)} is not read; {_QUOTE_IT}", line)
    if not text and (event.style in (">", "|") or event.anchor):  # `>5` opens an empty block.
        raise LineError(f"YAML reads this value as empty; {_QUOTE_IT}", line)
    return Null(text) if text in _YAML_NULLS and not event.style and not event.tag else text


def _too_deep(line: int | None = None) -> LineError:
    return LineError(f"the values are nested deeper than the limit of {limits.NESTING}", line)
