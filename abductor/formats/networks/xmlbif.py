"""XMLBIF 0.2 and 0.3: finds the names and tables, so that pgmpy gets the file in a tidy form."""

import re

from abductor.formats import unread
from abductor.formats.networks import xdsl
from abductor.formats.networks.draft import (
    ROUNDING,
    Declaration,
    Draft,
    not_modelled,
    order_matters,
    row_errors,
)
from abductor.formats.networks.rows import Row, words_child_slowest
from abductor.formats.networks.xml_tree import Element, parse_xml, xml_text
from abductor.formats.text import LineError
from abductor.model.network import Network
from abductor.model.variable import Variable

_CHANCE_TYPES = frozenset({"", "nature", "chance", "discrete"})
_JAVABAYES = re.compile(rb"<\?XML VERSION|Produced by JavaBayes")


def parse(data: bytes, encoding: str | None) -> Network:
    """The root tells the format, for `.xml` and `.bif` are the extensions of several."""
    text = xml_text(data, encoding)
    root = parse_xml(text)
    if root.tag == "smile":
        return xdsl.read(root, text)
    version = root.attributes.get("version", "")
    unread.refuse_xml(root.tag, version)
    if root.tag not in ("bif", "network") and not root.all("network"):
        raise LineError(
            f"the file is XML whose root is <{root.tag}>, which is neither XMLBIF (<bif>) nor "
            "XDSL (<smile>); export the network as one of those, BIF or Hugin NET",
            root.line,
        )
    network = root if root.tag == "network" else root.only("network", "an XMLBIF file")
    variables = network.all("variable")
    draft = Draft([_declaration(element) for element in variables])
    draft.note_findings(
        [own.name for own, e in zip(draft.variables, variables, strict=True) if _is_observed(e)]
    )
    opened = {}
    for element in network.all("definition", "probability"):
        child = element.only("for", "a table").text
        parents = [given.text for given in element.all("given")]
        opened[draft.open_table(child, parents, element.line)] = element
    is_old_agrum = "<!-- Variables -->" in text and not network.all("name")
    is_signed = bool(version or _JAVABAYES.search(data))
    tables = {}
    for variable, element in opened.items():
        is_child_fastest = version == "0.3" or element.tag == "definition"
        tables[variable] = " ".join(_table_words(draft, variable, element, is_child_fastest))
        if is_old_agrum and order_matters(draft.shapes[variable]):
            raise draft.fault(
                variable,
                "is ambiguous: an early aGrUM seems to have written the file, and it lists a "
                "table's parents in another order than its numbers follow. Export BIF instead",
            )
        if not (is_signed or is_child_fastest) and _is_ambiguous(draft, variable, element):
            raise draft.fault(
                variable,
                "is ambiguous: the file states no version, and its writers order a table's "
                "numbers in different ways. Export XMLBIF 0.3 or BIF instead",
            )
    draft.check_complete()

    from abductor.formats.networks.pgmpy_bridge import read_xmlbif

    return read_xmlbif(draft, tables)


def _is_observed(variable: Element) -> bool:
    return any(note.text.lower().split()[:1] == ["observed"] for note in variable.all("property"))


def _is_ambiguous(draft: Draft, variable: int, element: Element) -> bool:
    """Whether a flat table would be another one, as well formed, in another order."""
    shape, tables = draft.shapes[variable], element.all("table")
    if not tables or order_matters(shape):
        return bool(tables)
    numbers = draft.parse_numbers(variable, tables[0].text.replace(",", " "))
    is_same = (numbers.reshape(-1, shape[-1]) == numbers.reshape(shape[-1], -1).T).all()
    fastest, slowest = row_errors(numbers, shape[-1])
    return not is_same and fastest <= min(ROUNDING, slowest + 1e-9)


def _declaration(element: Element) -> Declaration:
    name = element.only("name", "a variable").text
    for kind in (element.attributes.get("type", ""), *(t.text for t in element.all("type"))):
        if kind.lower() not in _CHANCE_TYPES:
            raise not_modelled(name, kind.lower(), element.line)
    states = tuple([state.text for state in element.all("outcome", "value")])
    return Declaration(Variable(name, states), element.line)


def _table_words(
    draft: Draft, variable: int, element: Element, is_child_fastest: bool
) -> list[str]:
    """With the child fastest, as version 0.3 has it; version 0.2 has it slowest."""

    def words_in(holder: Element) -> list[str]:
        table = holder.only("table", f"the definition of {draft.variables[variable].name}")
        return table.text.replace(",", " ").split()

    if entries := element.all("entry", "default"):
        if element.all("table"):
            raise draft.fault(variable, "has a <table> beside other rows; keep one form")
        rows = (Row(_parent_states(entry), words_in(entry), entry.line) for entry in entries)
        words = words_child_slowest(draft, variable, rows)
    else:
        words = words_in(element)
        draft.check_count(variable, len(words))
        if is_child_fastest:
            return words
    row_count = len(words) // draft.shapes[variable][-1]
    return [word for row in range(row_count) for word in words[row::row_count]]


def _parent_states(entry: Element) -> list[str] | None:
    return [value.text for value in entry.all("value")] if entry.tag == "entry" else None
