"""GeNIe's XDSL: nodes with tables, deterministic nodes and noisy-MAX nodes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from abductor.formats import unread
from abductor.formats.networks import labels
from abductor.formats.networks.draft import (
    Declaration,
    Draft,
    not_modelled,
    order_matters,
)
from abductor.formats.networks.xml_tree import Element, parse_xml, xml_text
from abductor.formats.text import LineError, excerpt, listed
from abductor.model.network import Network
from abductor.model.variable import Variable

_AGRUM_SIGNATURE = re.compile(r"created by (?:pyAgrum|aGrUM)|app=.(?:pyAgrum|aGrUM)")
_SERIAL_LABEL = re.compile(r"\AF\d+\Z")
"""What GeNIe labels a state of a diagnostic model with until its author gives it a label."""
_KIND_OF_TAG = {"noisyadder": "noisy-adder"}
_UTILITIES = ("utility", "mau")


def parse(data: bytes, encoding: str | None) -> Network:
    text = xml_text(data, encoding)
    return read(parse_xml(text), text)


def read(root: Element, text: str) -> Network:
    if root.tag != "smile":
        unread.refuse_xml(root.tag, root.attributes.get("version", ""))
        raise LineError(f"an XDSL file begins with <smile>, not <{root.tag}>", root.line)
    everything = root.only("nodes", "an XDSL file")
    nodes = [node for node in everything.children if node.tag not in _UTILITIES]
    captions = dict(_captions(root.all("extensions")))
    costs = dict(_costs(root))
    draft = Draft([_declaration(node, captions, costs) for node in nodes])
    draft.note_utilities([node.attributes.get("id", "") for node in everything.all(*_UTILITIES)])
    if varying := [name for name, cost in costs.items() if cost is None]:
        draft.notices.append(f"costs that depend on other nodes are not read: {listed(varying)}")
    for section in root.all("dynamic"):
        if section.children:
            raise _dynamic("it has arcs between time slices", section.line)
    is_agrum = bool(_AGRUM_SIGNATURE.search(text))
    for node, declared in zip(nodes, draft.variables, strict=True):
        parents = [name for element in node.all("parents") for name in element.text.split()]
        variable = draft.open_table(
            declared.name, parents, node.line, is_noisy=node.tag == "noisymax"
        )
        if is_agrum and order_matters(draft.shapes[variable]):
            raise draft.fault(
                variable,
                "is ambiguous: aGrUM wrote the file, and it orders a table with several parents "
                "differently from GeNIe. Export the network as BIF instead",
            )
    for variable, node in enumerate(nodes):
        _READERS[node.tag](draft, variable, node)
    return draft.build()


def _captions(holders: list[Element]) -> Iterator[tuple[str, str]]:
    """Each node's id and its caption, from GeNIe's drawing, in which submodels may nest."""
    for holder in holders:
        for node in holder.all("node"):
            yield from ((node.attributes.get("id", ""), name.text) for name in node.all("name"))
        yield from _captions(holder.all("genie", "submodel"))


def _costs(root: Element) -> Iterator[tuple[str, float | None]]:
    """None for a cost that varies with other nodes. A negative one is too low to count."""
    for section in root.all("observationcost"):
        for node in section.all("node"):
            name = node.attributes.get("id", "")
            words = (node.all("cost") or [node])[0].text.split()
            costs = set(labels.numbers(words, f"the cost of {name}", node.line))
            yield name, max(costs.pop(), 0.0) if len(costs) == 1 else None


def _declaration(
    node: Element, captions: dict[str, str], costs: dict[str, float | None]
) -> Declaration:
    name = node.attributes.get("id", "")
    if node.tag not in _READERS:
        raise not_modelled(name, _KIND_OF_TAG.get(node.tag, node.tag), node.line)
    if "dynamic" in node.attributes:
        raise _dynamic(f"{name} belongs to a time slice", node.line)
    marks = [state.attributes for state in node.all("state")]
    states = tuple([mark.get("id", "") for mark in marks])
    role = node.attributes.get("diagtype")
    defaults = _marked(marks, "default") if role == "observation" else ()
    if len(defaults) > 1:
        raise LineError(f"{name} has {len(defaults)} default states; keep one", node.line)
    variable = Variable(
        name,
        states,
        labels.caption(captions.get(name, ""), name),
        labels.captions([_SERIAL_LABEL.sub("", mark.get("label", "")) for mark in marks], states),
        faults=_marked(marks, "fault"),
        is_target=role in ("target", "fault"),
        cost=costs.get(name),
        is_observation=role == "observation",
        default_state=defaults[0] if defaults else None,
    )
    for element in node.all("intervals"):
        variable = _with_intervals(variable, element.text.split(), node.line)
    return Declaration(variable, node.line)


def _marked(states: list[dict[str, str]], flag: str) -> tuple[int, ...]:
    """Return the positions of the states whose attributes set this flag."""
    return tuple(i for i, state in enumerate(states) if state.get(flag) in ("true", "1"))


def _with_intervals(variable: Variable, borders: list[str], line: int) -> Variable:
    """States that have intervals need no ids."""
    name, states = variable.name, variable.states
    ranges = [low if low == high else f"{low} - {high}" for low, high in pairwise(borders)]
    if states and len(states) != len(ranges):
        raise LineError(f"{name} has {len(states)} states but {len(ranges)} intervals", line)
    return replace(
        variable,
        states=tuple(state or own for state, own in zip(states or ranges, ranges, strict=True)),
        intervals=labels.intervals(borders, name, line, are_half_open=False),
    )


def _dynamic(sign: str, line: int) -> LineError:
    return LineError(f"the network is dynamic ({sign}); unroll it in GeNIe and save that", line)


def _text(node: Element, tag: str) -> str:
    return node.only(tag, node.attributes["id"]).text


def _probabilities(draft: Draft, variable: int, node: Element) -> None:
    draft.fill(variable, draft.parse_numbers(variable, _text(node, "probabilities")))


def _deterministic(draft: Draft, variable: int, node: Element) -> None:
    """The file names the one resulting state of each combination of parent states."""
    own = draft.variables[variable]
    results = _text(node, "resultingstates").split()
    rows = int(np.prod(draft.shapes[variable][:-1]))
    if len(results) != rows:
        raise draft.fault(variable, f"has {len(results)} resulting states but needs {rows}")
    table = np.zeros((rows, len(own.states)))
    for row, result in enumerate(results):
        if (state := own.state_names.find(result)) is None:
            raise draft.fault(variable, f"results in {excerpt(result)}, which is not its state")
        table[row, state] = 1
    draft.fill(variable, table)


def _noisy_max(draft: Draft, variable: int, node: Element) -> None:
    """The parameters list each parent's states in the order of `strengths`, if there is one."""
    parent_cards = draft.shapes[variable][:-1]
    order: list[int] = []
    if parent_cards and node.all("strengths"):
        strengths = _text(node, "strengths").split()
        if len(strengths) != (needed := sum(parent_cards)):
            raise draft.fault(variable, f"has {len(strengths)} strengths but needs {needed}")
        for card in parent_cards:
            start = len(order)
            rows = {state: row for row, state in enumerate(strengths[start : start + card], start)}
            order += [rows.get(str(state), -1) for state in range(card)]
        if -1 in order:
            raise draft.fault(variable, "has strengths that do not list each parent state once")
        order.append(needed)  # The leak's row.
    draft.fill_noisy(variable, draft.parse_numbers(variable, _text(node, "parameters")), order)


_READERS: dict[str, Callable[[Draft, int, Element], None]] = {
    "cpt": _probabilities,
    "deterministic": _deterministic,
    "noisymax": _noisy_max,
}
