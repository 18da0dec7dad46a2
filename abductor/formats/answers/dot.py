"""A network in Graphviz's DOT language, with the evidence and the best explanation marked."""

from collections.abc import Iterator
from itertools import combinations
from textwrap import wrap

from abductor.model.printable import printable
from abductor.model.query import Normal
from abductor.model.result import Result

_LINE_LENGTH = 90
_OBSERVED = 'fillcolor="#c6dbef", shape=box, style=filled'
_EXPLAINED = 'fillcolor="#fff3d6"'
_FAULT = 'fillcolor="#fdae6b", penwidth=2'
_SUMMED = 'color="#999999", fontcolor="#666666"'


def draw(result: Result, normal: Normal) -> Iterator[str]:
    """Faults stand out, as far as `normal` tells them. Any posteriors stand under the states."""
    network, evidence = result.network, result.query.evidence
    best = dict(zip(result.query.explain, result.states[0].tolist(), strict=True))
    title = f"{network.name}: the best explanation" + (
        "" if result.proved else " found, not proved"
    )
    if result.probabilities is not None:
        title += f", with probability {result.probabilities[0]:.3g}"
    key = "Blue box: observed.  Cream: explained."
    if normal:
        key += "  Orange: explained, and a fault."
    heading = _label(title, key, *wrap(result.query.assumption(network), _LINE_LENGTH))
    yield f"{'digraph' if network.is_bayesian else 'graph'} {{\n"
    yield f'  graph [fontname="Helvetica", labelloc=t, label={heading}];\n'
    yield '  node [fontname="Helvetica", style=filled, fillcolor=white];\n'
    yield '  edge [color="#777777"];\n'
    for number, variable in enumerate(network.variables):
        lines, look = [variable.name], _SUMMED
        if number in evidence:
            lines.append(evidence[number].text.removeprefix(variable.name).removeprefix("="))
            look = _OBSERVED
        if number in best and (number not in evidence or evidence[number].state is None):
            lines.append(variable.states[best[number]])
            if result.marginals:
                posterior = zip(variable.states, result.marginals[number].tolist(), strict=True)
                lines.append(", ".join(f"{state} {chance:.3g}" for state, chance in posterior))
            look = _FAULT if number in normal and not normal[number][best[number]] else _EXPLAINED
            look += ", shape=box" if number in evidence else ""
        yield f"  {number} [label={_label(*lines)}, {look}];\n"
    if network.is_bayesian:
        for child in range(len(network.variables)):
            yield from (f"  {parent} -> {child};\n" for parent in network.parents(child))
    else:
        pairs = {
            pair for factor in network.factors for pair in combinations(sorted(factor.scope), 2)
        }
        yield from (f"  {a} -- {b};\n" for a, b in sorted(pairs))
    yield "}\n"


def _label(*lines: str) -> str:
    """Graphviz gives backslashes and HTML entities a meaning even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
