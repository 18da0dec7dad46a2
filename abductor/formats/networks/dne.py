"""Netica's DNET-1 text format: discrete and discretised nature nodes."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from abductor.formats.networks import labels
from abductor.formats.networks.draft import Declaration, Draft, check_state_count, not_modelled
from abductor.formats.networks.scanner import Scanner
from abductor.formats.text import LineError, decode, excerpt
from abductor.model.arrays import Floats
from abductor.model.network import Network
from abductor.model.variable import Variable

_HIDDEN = re.compile(
    r'//[^\n]*+|/\*.*?\*/|(?P<string>"(?:[^"\\]++|\\.)*+")|(?P<unclosed>"|/\*)', re.DOTALL
)
_FIELD = re.compile(r"(\w++)\s*+=([^;={}]*+)(?:;|(?=\}))")
_OPEN = re.compile(
    r"(?:\w++\s*+=\s*+)?(?P<define>define\s++)?(?P<kind>\w++)\s*+(?P<name>\w*+)\s*+"
    r"(?:\((?P<bases>[^(){};]*+)\)\s*+)?\{"
)
_CLOSE = re.compile(r"\}\s*+;?")
_ESCAPE = re.compile(r"\\(?:\n\s*+|(?P<byte>[0-9A-Fa-f]{2})|(?P<sign>.))")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_UTF_16_MARKS = ("\\FF\\FE", "\\FE\\FF")
_FINDINGS = ("evidence", "value", "likelihood")
_READ = frozenset(
    {"kind", "discrete", "title", "states", "statetitles", "numstates", "levels"}
    | {"parents", "delays", "probs", "functable", "equation", *_FINDINGS}
)
_LEFT_OUT = ("constant", "assume", "utility", "disconnected")
_UNDEFINED = frozenset({"*", "@undef"})


@dataclass(slots=True)
class _Node:
    name: str
    line: int
    fields: dict[str, str] = field(default_factory=dict)
    bases: list[_Node] = field(default_factory=list)
    inherited: dict[str, str] = field(default_factory=dict)

    def get(self, key: str) -> str:
        """The node's own value of a field, or else the one that it inherits."""
        return self.fields.get(key) or self.inherited.get(key, "")

    def inherit(self) -> None:
        """Once the node's own fields are known."""
        for base in self.bases:
            for key, value in (base.inherited | base.fields).items():
                if self.inherited.setdefault(key, value) != value and key not in self.fields:
                    problem = f"inherits two values of `{key}`; give it its own"
                    raise LineError(f"{self.name} {problem}", self.line)

    def items(self, key: str) -> list[str]:
        """A list's items in order, however it is nested."""
        flat = self.get(key).replace("(", " ").replace(")", " ")
        return [item.strip() for item in flat.split(",")] if flat.strip() else []

    @property
    def kind(self) -> str:
        return self.get("kind").lower() or "nature"


def parse(data: bytes, encoding: str | None) -> Network:
    scanner = Scanner(decode(data, encoding), _HIDDEN, _unescape)
    everything = _nodes(scanner)
    nodes = [node for node in everything if node.kind not in _LEFT_OUT]
    _check_parents(nodes, everything)
    declarations, state_count = [], 0
    for node in nodes:
        declarations.append(_declaration(scanner, node))
        state_count += len(declarations[-1].variable.states)
        check_state_count(state_count)  # At once, for a few bytes can inherit any number.
    draft = Draft(declarations)
    draft.note_utilities([node.name for node in everything if node.kind == "utility"])
    draft.note_findings([node.name for node in nodes if any(map(node.get, _FINDINGS))])
    for node in nodes:
        draft.open_table(node.name, node.items("parents"), node.line)
    for variable, node in enumerate(nodes):
        draft.fill(variable, _numbers(scanner, draft, variable, node))
    return draft.build()


def _unescape(string: str) -> str:
    """Return the text of a string, on one line. A backslash at the end of a line continues it.

    Netica writes a byte as two hex digits: of Windows' Western encoding or, after a byte-order
    mark, of UTF-16.
    """
    is_utf_16 = string[:6].upper() in _UTF_16_MARKS

    def character(escape: re.Match[str]) -> str:
        if escape["byte"]:
            return bytes.fromhex(escape["byte"]).decode(
                "latin-1" if is_utf_16 else "cp1252", "replace"
            )
        return _CONTROLS.get(escape["sign"], escape["sign"] or "")

    text = _ESCAPE.sub(character, string)
    if is_utf_16:
        text = text.encode("latin-1", "replace").decode("utf-16", "replace")
    return re.sub("[\n\r\t]", " ", text.rstrip("\0"))


def _nodes(scanner: Scanner) -> list[_Node]:
    """Those of the one `bnet` block. All other blocks are stepped over."""
    nodes: list[_Node] = []
    known: dict[str, _Node] = {}
    path: list[_Node | None] = []
    network_count = 0
    while path or not scanner.is_at_end:
        if path and (match := scanner.take(_FIELD)):
            if (node := path[-1]) and (key := match[1].lower()) in _READ:
                if key in node.fields:
                    message = f"`{key}` is given twice in the node {node.name}; keep one"
                    raise LineError(message, scanner.line)
                node.fields[key] = match[2].strip()
        elif match := scanner.take(_OPEN):
            path.append(None)
            network_count += match["kind"].lower() == "bnet"
            if network_count > 1:
                raise LineError("the file holds several networks; save each apart", scanner.line)
            if match["kind"].lower() == "param":  # What is left of a parent that was cut off.
                nodes.append(_Node(match["name"], scanner.line, {"kind": "disconnected"}))
            elif match["kind"].lower() == "node":
                path[-1] = node = _Node(match["name"], scanner.line)
                for base in (match["bases"] or "").replace(",", " ").split():
                    if base not in known:
                        problem = f"inherits from {base}, which is not defined above it"
                        raise LineError(f"{node.name} {problem}", node.line)
                    node.bases.append(known[base])
                nodes += [] if match["define"] else [node]
        elif path and scanner.take(_CLOSE):
            if node := path.pop():
                node.inherit()
                known[node.name] = node
        else:
            raise scanner.unexpected("`name = value;`, a block or }" if path else "Netica's bnet")
    return nodes


def _check_parents(nodes: list[_Node], everything: list[_Node]) -> None:
    """Refuse a link from anything that is left out of the network."""
    kinds = {node.name: node.kind for node in (*everything, *nodes)}
    for node in nodes:
        for parent in node.items("parents"):
            if (kind := kinds.get(parent)) in _LEFT_OUT:
                advice = "connect that link to a nature node in Netica, or delete it"
                raise LineError(f"{node.name} has the {kind} parent {parent}; {advice}", node.line)


def _declaration(scanner: Scanner, node: _Node) -> Declaration:
    name, line, levels = node.name, node.line, node.items("levels")
    if node.kind != "nature":
        raise not_modelled(name, node.kind, line)
    if any(delay.strip("0.") for delay in node.items("delays")):
        raise LineError(f"the network is dynamic ({name} has a delay); expand it in Netica", line)
    states = [scanner.unquote(state) for state in node.items("states")]
    titles = [scanner.unquote(title).strip() for title in node.items("statetitles")]
    if node.get("discrete").upper() != "FALSE":
        intervals, values = labels.points(levels, name, line), levels
    elif levels:
        intervals = labels.intervals(levels, name, line)
        values = [a if a == b else f"{a} to {b}" for a, b in pairwise(levels)]
    else:
        raise not_modelled(name, "continuous", line)
    given = node.get("numstates")
    count = int(given) if re.fullmatch(r"\d{1,6}", given) else len(values or titles)
    # Netica shows states that have no names by their titles, or else by their values.
    namings = [names for names in (titles, values) if all(names) and len(set(names)) == len(names)]
    states = states or next(filter(None, namings), []) or [str(state) for state in range(count)]
    if values and len(values) != len(states):
        raise LineError(f"{name} has {len(states)} states but levels for {len(values)}", line)
    title = labels.caption(scanner.unquote(node.get("title")), name)
    variable = Variable(name, tuple(states), title, labels.captions(titles, states), intervals)
    return Declaration(variable, line)


def _numbers(scanner: Scanner, draft: Draft, variable: int, node: _Node) -> Floats:
    # What the node gives itself comes before the other kind of table that it may inherit.
    fields = node.fields if {"probs", "functable"} & node.fields.keys() else node.inherited
    is_function = "probs" not in fields
    items = node.items("functable" if is_function else "probs")
    if not items or not _UNDEFINED.isdisjoint(items):
        way = "convert its equation to a table" if node.get("equation") else "fill it in"
        raise draft.fault(variable, f"is {'incomplete' if items else 'missing'}; {way} in Netica")
    if not is_function:
        return draft.parse_numbers(variable, " ".join(items).replace("@imposs", "0"))
    *parent_cards, card = draft.shapes[variable]
    if len(items) != (rows := math.prod(parent_cards)):
        raise draft.fault(variable, f"has {len(items)} results but needs {rows}")
    states = {}
    for item in {*items} - {"@imposs"}:
        if (state := _result(scanner, draft.variables[variable], node, item)) is None:
            shown = excerpt(scanner.unquote(item))
            raise draft.fault(variable, f"results in {shown}, which is not its state")
        states[item] = state
    results = np.array([states.get(item, -1) for item in items])
    return np.asarray(results[:, np.newaxis] == np.arange(card), dtype=np.float64)


def _result(scanner: Scanner, variable: Variable, node: _Node, item: str) -> int | None:
    """Return the state that a `functable` gives by its name, as `#position` or as a value.

    A value goes by the levels, whatever the states are titled. Without levels it is a position.
    """
    has_levels = bool(node.get("levels").strip("() "))
    if re.fullmatch(r"#\d{1,9}" if has_levels else r"#?\d{1,9}", item):
        position = int(item.removeprefix("#"))
        return position if position < len(variable.states) else None
    if (name := scanner.unquote(item)) != item or (
        item.isidentifier() and name in variable.state_names
    ):
        return variable.state_names.find(name)
    try:
        value = float(item)
    except ValueError:
        return variable.state_names.find(item)
    holders = (state for state, span in enumerate(variable.intervals) if span.holds(value))
    return next(holders, None)
