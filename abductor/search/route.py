"""The route of a search: a junction tree flattened into steps, from the root down.

Where a separator holds only explained variables, a row's states say all there is to know, and a
step is a look-up. Where it holds summed ones, the tree is *walked*. Each row then carries a message
down on the way into a subtree, and up on the way out, in place of the bound that collect sent
(Yuan and Hansen 2009).
"""

from collections.abc import Generator

from abductor.core.program import Program
from abductor.model.arrays import Ints

type _Visit = Generator[tuple[int, list[int]], list[int], list[int]]


def inexact_steps(program: Program, columns: Ints) -> list[int]:
    """Return the steps at which a row's bound can fall below what the collect pass promised."""
    steps: list[int] = []
    if not (tops := program.inexact_tops()):
        return steps
    is_maxed, works = (columns >= 0).tolist(), program.walking_works().tolist()
    for top in tops:
        op, variable, inputs = program.bucket_of(top)
        if is_maxed[variable]:
            steps.append(op)
        elif any(map(program.is_walked, inputs)):
            first = len(program)
            _walk(program, top, is_maxed, works)
            steps += range(first, len(program))
    return steps


def _walk(program: Program, top: int, is_maxed: list[bool], works: list[float]) -> None:
    """Run `_visit` on a stack of our own, since a tree can be deeper than Python's."""
    stack, answer = [_visit(program, top, [], is_maxed, works)], None
    while stack:
        try:
            child, outside = stack[-1].send(answer)  # type: ignore[arg-type]
            stack.append(_visit(program, child, outside, is_maxed, works))
            answer = None
        except StopIteration as finished:
            stack.pop()
            answer = finished.value


def _visit(
    program: Program, message: int, outside: list[int], is_maxed: list[bool], works: list[float]
) -> _Visit:
    """Yield each walked child with the tables outside it, and return what replaces `message`."""
    _, variable, inputs = program.bucket_of(message)
    is_choice = variable >= 0 and is_maxed[variable]
    if is_choice:
        after = program.marginal(outside + inputs, variable, True)
        before = program.marginal([*outside, message], -1, True)
        program.read([after, before], variable)
    # A table without summed variables only scales a row, and steps compare ratios.
    current = {table: [table] for table in inputs if program.has_sums(table)}
    # Nothing has to come up from the last child, so that is the dearest.
    for child in sorted(filter(program.is_walked, current), key=works.__getitem__):
        others = [table for key, tables in current.items() if key != child for table in tables]
        current[child] = yield child, program.send(outside + others, child, True)
    inputs = [table for tables in current.values() for table in tables]
    if is_choice and len(inputs) <= 4:
        return inputs  # Nothing is summed here, so the product can wait.
    return program.send(inputs, message, True)
