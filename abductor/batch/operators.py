"""The identity of a user's own crossover and mutation, which is the same under every Python.

It has three parts: the source, where that can be found; the plain values that are bound into the
operator; and the children that it makes of a fixed, seeded population.
"""

import ast
import hashlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from numbers import Number
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from abductor.model.arrays import Ints

type Operator = Callable[..., Any]

_ROUNDS = 4
_DEEPEST_VALUE = 4


def describe(kind: str, operator: Operator, shapes: Sequence[Ints], individuals: int) -> object:
    """Return a description of a "crossover" or a "mutation" that JSON can hold.

    Each of `shapes` gives the number of states of every gene of a query. What changes from one
    call to the next, such as a counter or the draws of another generator, is left out.
    """
    values_before = dict(_bound_values(operator))
    children = [_children(kind, operator, cards, individuals) for cards in shapes]
    children_again = [_children(kind, operator, cards, individuals) for cards in shapes]
    values_after = dict(_bound_values(operator))
    return {
        "source": _source(operator),
        "values": {
            name: value for name, value in values_before.items() if values_after.get(name) == value
        },
        "children": children if children == children_again else None,
    }


def _children(kind: str, operator: Operator, cards: Ints, individuals: int) -> list[object]:
    """Return a hash of what the operator makes of each of a few seeded populations."""
    rng = np.random.default_rng(0)
    made: list[object] = []
    for _ in range(_ROUNDS):
        mothers, fathers = rng.integers(cards, size=(2, individuals, len(cards)), dtype=np.intp)
        second = fathers if kind == "crossover" else cards.copy()
        try:
            children = np.asarray(operator(mothers, second, rng), "<f8")
            made.append(hashlib.sha256(children.tobytes()).hexdigest())
        except Exception as error:  # The rows of the batch will report it.
            made.append(type(error).__name__)
    return made


def _function_of(operator: Operator) -> object:
    if isinstance(operator, partial):
        return _function_of(operator.func)
    if isinstance(operator, MethodType):
        return operator.__func__
    return operator if isinstance(operator, FunctionType) else type(operator).__call__


def _source(operator: Operator) -> list[str]:
    """Return the definitions that start on the operator's line, without comments or layout."""
    function = _function_of(operator)
    if not isinstance(function, FunctionType):
        return []
    definitions = []
    with suppress(OSError, SyntaxError):  # Code that `exec` or a prompt made has no source.
        lines, _ = inspect.findsource(function)
        for node in ast.walk(ast.parse("".join(lines))):
            if isinstance(node, ast.FunctionDef | ast.Lambda):
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                if first == function.__code__.co_firstlineno:
                    definitions.append(ast.unparse(node))
    return definitions


def _bound_values(operator: Operator) -> Iterator[tuple[str, object]]:
    """Yield the name and the plain content of each value that the operator carries or reads."""
    if isinstance(operator, partial):
        yield from _bound_values(operator.func)
        yield "partial", _plain([operator.args, operator.keywords])
        return
    owner = operator.__self__ if isinstance(operator, MethodType) else operator
    for name, value in getattr(owner, "__dict__", {}).items():
        yield f"self.{name}", _plain(value)
    if isinstance(function := _function_of(operator), FunctionType):
        yield "defaults", _plain([function.__defaults__, function.__kwdefaults__])
        outer = inspect.getclosurevars(function)
        for name, value in {**outer.globals, **outer.nonlocals}.items():
            yield name, _plain(value)


def _plain(value: object, depth: int = _DEEPEST_VALUE) -> object:
    """Return the numbers and texts of a value as text, with None for everything else."""
    if isinstance(value, Number | str):
        return str(value)
    if depth == 0:
        return None
    if isinstance(value, np.ndarray):
        return _plain(value.ravel().tolist(), depth)
    if isinstance(value, Mapping):
        return [[_plain(key, 0), _plain(item, depth - 1)] for key, item in value.items()]
    if isinstance(value, Set):
        return sorted(str(_plain(item, depth - 1)) for item in value)
    if isinstance(value, list | tuple):
        return [_plain(item, depth - 1) for item in value]
    return None
