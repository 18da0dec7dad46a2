"""Findings, and the one rule by which a user's value becomes one. docs/cases.md states it."""

import math
import re
import sys
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from abductor.model.arrays import Floats
from abductor.model.errors import InputError
from abductor.model.intervals import read_number
from abductor.model.names import fold, split_list
from abductor.model.network import Network
from abductor.model.variable import Variable

# What pandas reads as missing, what it writes for a missing time, and Weka's and Netica's marks.
_MISSING = frozenset({
    "", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None", "NaN", "nan",
    "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", "NaT", "?", "*",
})  # fmt: skip
_MISSING_IN_ANY_CASE = frozenset({"na", "n/a", "#n/a", "null", "nan"})
_FEW_STATES = 32
_MOST_KNOWN = 2**12  # Findings kept for one variable: measurements seldom repeat.


class Labelled(Protocol):
    """A mapping or a pandas Series."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


@dataclass(frozen=True, slots=True, eq=False)
class Finding:
    """What is known about one variable: each of its states gets a weight."""

    variable: int
    weights: Floats
    text: str
    """As one would type it, in the network's own spelling."""
    state: int | None = None
    """The state, when it was observed outright."""
    is_soft: bool = False


type Evidence = Mapping[int, Finding]
"""At most one finding a variable."""


def finding_of(
    network: Network, variable: int, value: object, decimal_mark: str = "."
) -> Finding | None:
    """What a value says about a variable; None if it says that it was not observed.

    A value is a state, `A|B`, `!=A`, `!=A|B`, a list of states or `{"likelihood": weights}`.
    """
    target = network.variables[variable]
    if isinstance(value, (str, int, float)):
        if value != value:  # NaN, even where a state is spelled so.
            return None
        known = target.known_findings
        key = variable, str(value), decimal_mark
        if (found := known.get(key, known)) is known:
            found = _text_finding(network, *key)
            if len(known) < _MOST_KNOWN:
                known[key] = found
        return found  # type: ignore[no-any-return]
    if (state := target.object_state(value)) is not None:
        return state_finding(network, variable, [state])
    if isinstance(value, Mapping):
        match [(fold(str(key)), weights) for key, weights in value.items()]:
            case [("likelihood", weights)] if not isinstance(weights, str):
                return soft_finding(network, variable, weights)
        forms = "a state, a list of states or {likelihood: [0.8, 0.2]}"
        raise InputError(f"{target.name} needs {forms}")
    if isinstance(value, list | tuple | Set) or getattr(value, "ndim", 0) == 1:
        states = [_state(target, item, decimal_mark) for item in value]  # type: ignore[attr-defined]
        return state_finding(network, variable, states)
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and pandas.isna(value) is True):
        return None
    return finding_of(network, variable, str(value), decimal_mark)


def state_finding(
    network: Network, variable: int, states: Iterable[int], is_excluded: bool = False
) -> Finding:
    """That the variable is in one of `states`, or in none. Equal findings are one object."""
    target = network.variables[variable]
    listed = tuple(sorted(set(states)))
    if (key := (variable, listed, is_excluded)) in target.known_findings:
        return target.known_findings[key]  # type: ignore[no-any-return]
    if len(listed) == 1 and not is_excluded:
        weights, state = _one_state(len(target.states), listed[0]), listed[0]
        finding = Finding(variable, weights, f"{target.name}={target.states[state]}", state)
        target.known_findings[key] = finding
        return finding
    weights = np.full(len(target.states), float(is_excluded))
    weights.put(listed, not is_excluded)
    weights.setflags(write=False)
    text = f"{target.name}{'!=' if is_excluded else '='}"
    text += "|".join(target.states[state] for state in listed)
    if len(listed) == (len(weights) if is_excluded else 0):
        raise InputError(f"{text} leaves {target.name} no state")
    finding = Finding(variable, weights, text)
    if len(target.known_findings) < _MOST_KNOWN:
        target.known_findings[key] = finding
    return finding


@lru_cache(maxsize=256)
def _one_state(card: int, state: int) -> Floats:
    """Return the weights of a state that was observed outright."""
    weights = np.zeros(card)
    weights[state] = 1
    weights.setflags(write=False)
    return weights


def soft_finding(network: Network, variable: int, weights: Any) -> Finding:
    """A likelihood: a weight for each state, under its label or else in the network's order."""
    target = network.variables[variable]
    wanted = f"one weight for each of its states ({', '.join(target.states)})"
    if hasattr(weights, "items"):
        if _is_unlabelled(weights) and read_number(target.states[0]) is None:
            # Its row numbers would pass for no and yes.
            raise InputError(f"the likelihood of {target.name} needs a list, or an index of states")
        labelled = [(target.state_of(label), weight) for label, weight in weights.items()]
        if sorted(state for state, _ in labelled) != list(range(len(target.states))):
            given = ", ".join(target.states[state] for state, _ in labelled)
            raise InputError(f"the likelihood of {target.name} needs {wanted}, not for ({given})")
        weights = [weight for _, weight in sorted(labelled)]
    try:
        if isinstance(weights, str | Set):
            raise TypeError
        numbers = [float(weight) for weight in weights]
    except TypeError, ValueError, OverflowError:
        raise InputError(f"the likelihood of {target.name} needs numbers: {wanted}") from None
    if len(numbers) != len(target.states):
        raise InputError(f"the likelihood of {target.name} needs {wanted}, not {len(numbers)}")
    if not all(0 <= number < math.inf for number in numbers) or not any(numbers):
        raise InputError(
            f"the likelihood of {target.name} needs finite weights, none negative and not all zero"
        )
    text = f"{target.name}={','.join(f'{number:g}' for number in numbers)}"
    return Finding(variable, np.array(numbers), text, is_soft=True)


def case_findings(network: Network, case: Labelled) -> list[Finding]:
    """The findings of a mapping or a Series from variables to values, as written."""
    index = network.variable_names.index
    findings = [finding_of(network, index(str(name)), value) for name, value in _items(case)]
    return [finding for finding in findings if finding]


def evidence_from(
    network: Network, evidence: Labelled | None, likelihood: Labelled | None = None
) -> Evidence:
    findings = [] if evidence is None else case_findings(network, evidence)
    if likelihood is not None:
        index = network.variable_names.index
        findings += [soft_finding(network, index(str(n)), w) for n, w in _items(likelihood)]
    return combine(network, findings)


def combine(network: Network, findings: Collection[Finding]) -> Evidence:
    """Merge the findings on each variable; ones that contradict each other are an error."""
    evidence = {finding.variable: finding for finding in findings}
    if len(evidence) == len(findings):
        return evidence
    evidence = {}
    for finding in findings:
        earlier = evidence.setdefault(finding.variable, finding)
        if earlier is finding:
            continue
        weights = earlier.weights * finding.weights
        text = finding.text if finding.text == earlier.text else f"{earlier.text}, {finding.text}"
        if not weights.any():
            name = network.variables[finding.variable].name
            raise InputError(f"the findings on {name} contradict each other: {text}")
        state = finding.state if earlier.state is None else earlier.state
        is_soft = earlier.is_soft or finding.is_soft
        evidence[finding.variable] = Finding(finding.variable, weights, text, state, is_soft)
    return evidence


def parse_findings(network: Network, text: str) -> list[Finding]:
    """Read `A=x,B=y|z,C!=w`, where the names may hold commas and signs themselves."""
    most_commas = 0
    if "," in text:
        labels = ("".join((*v.states, *v.state_captions)) for v in network.variables)
        most_commas = network.variable_names.most_commas + max(s.count(",") for s in labels)
        most_commas += any(sign in text for sign in "([]")  # A range may be named without one.

    def parse(item: str) -> Finding | None:
        variable, sign, value = _split_at_sign(network, item, "VAR=STATE, VAR=A|B or VAR!=A")
        if re.fullmatch(r"[-+\d., ]*,[\d. ]*", value):  # 1,5 is no number here.
            network.variables[variable].state_names.index(value)
        return finding_of(network, variable, "!=" + value if sign == "!=" else value)

    return [finding for finding in split_list(text, ",", most_commas, parse) if finding]


def parse_likelihood(network: Network, text: str) -> Finding:
    """Read `VAR=0.8,0.2`."""
    variable, sign, weights = _split_at_sign(network, text, "VAR=0.8,0.2")
    if sign != "=":
        raise InputError(f"{text!r} is not of the form VAR=0.8,0.2")
    return soft_finding(network, variable, weights.split(","))


def _split_at_sign(network: Network, text: str, form: str) -> tuple[int, str, str]:
    """Split at the first `=` or `!=` that has a variable's name before it."""
    splits = [
        (text[: match.start()], match[1], text[match.end(1) :])
        for match in re.finditer("(?=(!?=))", text)
    ]
    if not splits:
        raise InputError(f"{text.strip()!r} is not of the form {form}")
    names = network.variable_names
    name, sign, value = next((s for s in splits if names.find(s[0]) is not None), splits[0])
    return names.index(name), sign, value


def _text_finding(network: Network, variable: int, text: str, decimal_mark: str) -> Finding | None:
    """A state's own name wins over the marks and the signs. Numbers in one gap share a finding."""
    target = network.variables[variable]
    if text in target.states[:_FEW_STATES]:  # This spares most variables an index of their states.
        return state_finding(network, variable, [target.states.index(text)])
    if (own := target.state_names.exact(text)) is not None:
        return state_finding(network, variable, [own])
    if _is_missing(target, text):
        return None
    if (borders := target.borders) and (number := read_number(text, decimal_mark)) is not None:
        known, gap = target.known_findings, bisect_left(borders, number)
        if number not in borders[gap : gap + 1]:
            if (variable, gap) not in known:
                inside = target.state_of(text, decimal_mark)
                known[variable, gap] = state_finding(network, variable, [inside])
            return known[variable, gap]  # type: ignore[no-any-return]
    is_excluded = text.lstrip().startswith("!=") and target.state_names.find(text) is None
    if is_excluded:
        text = text.lstrip()[2:]

    def state(item: str) -> int:
        return _state(target, item, decimal_mark)

    states = []
    if "|" in text:
        most_bars = max(label.count("|") for label in (*target.states, *target.state_captions))
        states = split_list(text, "|", most_bars, state)
    return state_finding(network, variable, states or [state(text)], is_excluded)


def _state(variable: Variable, value: object, decimal_mark: str) -> int:
    """One of several states, among which a mark for a missing value has no place."""
    if _is_missing(variable, text := str(value)):
        raise InputError(f"{variable.name} has no state {text!r}; {variable.state_names.choices()}")
    return variable.state_of(value, decimal_mark)


def _is_missing(variable: Variable, text: str) -> bool:
    if text.strip() in _MISSING:
        return variable.state_names.exact(text) is None
    return text.strip().lower() in _MISSING_IN_ANY_CASE and variable.state_names.find(text) is None


def _is_unlabelled(weights: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(getattr(weights, "index", None), pandas.RangeIndex)


def shown_values(array: Any) -> Any:
    """Return the values of a pandas array, with narrow floats as the numbers that they print as.

    A float32 of 37.3 widens to 37.299999, which is on the other side of a border at 37.3.
    """
    numbers = np.asarray(array)
    if numbers.dtype.kind == "f" and numbers.itemsize < 8:
        return numbers.astype(str).astype(float)
    return array


def _items(labelled: Labelled) -> Iterable[tuple[Any, Any]]:
    if not hasattr(labelled, "items") or hasattr(type(labelled), "columns"):
        raise TypeError(
            "a case must be a mapping or a Series, such as {'BP': 'LOW'}, not a "
            f"{type(labelled).__name__}; for a DataFrame of cases, use kmpe_frame"
        )
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(labelled, pandas.Series):
        return zip(labelled.index, shown_values(labelled.array), strict=True)
    return labelled.items()
