"""The bundles of arrays that the compiled stages hand to each other.

Lists of lists lie end to end: item i of `scopes` runs from `scope_starts[i]` to the next start.
Every index is 64 bits wide, so no offset into a large table can wrap round.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.float64]

# How an operation makes its output.
LINEAR = 0  # It multiplies its inputs, in logarithms only where floats could underflow.
LOGS = 1  # It adds the logarithms of its inputs.
QUOTIENT = 2  # In logarithms, it takes its second input from a multiple of its first.
SHIFT = 3  # It moves its output toward such a quotient.

# When an operation runs.
ONCE = 0  # In the collect pass.
AGAIN = 1  # In the collect pass, and on the way up in each sweep.
DOWN = 2  # On the way down in each sweep, last operation first.
CARRIED = 3  # For each row of a beam or a population, with the maxed variables given.
READ = 4  # Never: a beam adds its first input to the score of each row, less any second.

TO_SCALE = -2
"""In place of an operation's variable: the scale of each column of its output matters."""


class Tables(NamedTuple):
    """Factors over numbered variables. The last variable of a scope changes fastest."""

    cards: Ints
    """How many states each variable has left. One with several is in some table."""
    state_starts: Ints
    """Where each variable begins in a list of all the network's states."""
    labels: Ints
    """In that list, the network's number for each state that is left."""
    scope_starts: Ints
    scopes: Ints
    value_starts: Ints
    values: Floats
    in_logs: Ints
    """Whether each table holds logarithms."""


class Cliques(NamedTuple):
    """An elimination order. Clique i holds `order[i]` and separator i."""

    order: Ints
    separator_starts: Ints
    separators: Ints
    parents: Ints
    """The clique that each one sends to, or the number of cliques for a root."""
    sizes: Floats
    work: float
    """The sum of the sizes. Where it is infinite, only `order` is known."""


class Plan(NamedTuple):
    """Operations on tables, of which the first are those of a problem. It holds no numbers."""

    cards: Ints
    ranks: Ints
    """Sorts the variables of every table that an operation makes: the maxed ones come first."""
    columns: Ints
    """The place of each variable among the maxed ones, or -1 if it is summed."""
    scope_starts: Ints
    scopes: Ints
    sizes: Ints
    starts: Ints
    """Where each table lies in the arena, or -1 if the rows of a beam carry it."""
    input_starts: Ints
    inputs: Ints
    outputs: Ints
    forms: Ints
    phases: Ints
    powers: Floats
    """Each operation eliminates by the power sum (Σ x^(1/p))^p: 1 sums, and 0 maximises."""
    variables: Ints
    """The variable that each operation eliminates or chooses, or -1."""
    entries: int
    """The size of the arena."""


def ints(count: int, fill: int = 0) -> Ints:
    """Return `count` integers that are all `fill`."""
    array = np.zeros(count, np.int64)
    if fill:
        array.fill(fill)
    return array


def grown(array: Any, count: int) -> Any:
    """Return a copy of `array` with room for at least `count` items, the new ones zero."""
    old = np.asarray(array)
    new = np.zeros(max(count, 2 * len(old)), old.dtype)
    new[: len(old)] = old
    return new
