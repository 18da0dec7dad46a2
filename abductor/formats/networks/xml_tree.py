"""XML as a tree that knows its lines, and ignores namespaces and the letter case of tags."""

import codecs
import re
from dataclasses import dataclass, field
from functools import lru_cache
from xml.parsers import expat

from abductor.formats import limits
from abductor.formats.text import UNDECODED, LineError, decode, is_decoded

_DECLARED_ENCODING = re.compile(rb"""\s*+<\?xml[^>]*?encoding\s*+=\s*+["']([\w.:-]++)""", re.I)
_DECLARATION = re.compile(r"\s*+<\?xml\s[^>]*+>", re.IGNORECASE)


@dataclass(slots=True)
class Element:
    tag: str
    """In lower case and without a prefix, like the keys of `attributes`."""
    attributes: dict[str, str]
    line: int
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def only(self, tag: str, owner: str) -> Element:
        found = self.all(tag)
        if len(found) != 1:
            raise LineError(f"{owner} needs one <{tag}> element but has {len(found)}", self.line)
        return found[0]


def xml_text(data: bytes, encoding: str | None) -> str:
    """The text after the XML declaration. `encoding` is for a file with none, or a wrong one."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = decode(data, "UTF-16")
    elif data.startswith(codecs.BOM_UTF8):
        text = decode(data)
    elif declared := _DECLARED_ENCODING.match(data):
        text = decode(data, declared[1].decode(), "correct the encoding in its XML declaration")
        if encoding and not is_decoded(text):
            text = decode(data, encoding)
    else:
        text = decode(data, encoding)
    text = text if text.isascii() else UNDECODED.sub("\N{REPLACEMENT CHARACTER}", text)
    # JavaBayes spells the declaration in capitals, which no XML parser accepts.
    declaration = _DECLARATION.match(text)
    return "\n" * declaration[0].count("\n") + text[declaration.end() :] if declaration else text


def parse_xml(text: str) -> Element:
    """The root element. Nothing is fetched, and a file that defines entities is refused."""
    parser = expat.ParserCreate()
    path = [Element("", {}, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(path) > limits.NESTING:
            message = f"the elements are nested deeper than the limit of {limits.NESTING}"
            raise LineError(message, parser.CurrentLineNumber)
        if attributes:
            attributes = {_plain(key): value.strip() for key, value in attributes.items()}
        element = Element(_plain(tag), attributes, parser.CurrentLineNumber)
        path[-1].children.append(element)
        path.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        message = f"the XML entity {name} is not expanded; write out the text that it stands for"
        raise LineError(message, parser.CurrentLineNumber)

    parser.buffer_text = True
    parser.specified_attributes = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: path.pop()
    parser.CharacterDataHandler = lambda piece: path[-1].pieces.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        inside = f" inside <{path[-1].tag}>" if len(path) > 1 else ""
        message = f"not valid XML{inside}: {expat.ErrorString(error.code)}"
        raise LineError(message, error.lineno) from None
    return path[0].children.pop()  # The handlers and the parser hold each other, and `path`.


@lru_cache
def _plain(name: str) -> str:
    return name.rpartition(":")[2].lower()
