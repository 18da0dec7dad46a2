"""A network: named variables and a list of factors over them."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from abductor.core.arrays import Tables, ints
from abductor.core.pruning import without_idle_variables
from abductor.model.arrays import Floats, Ints
from abductor.model.names import Names
from abductor.model.noisy import NoisyMax
from abductor.model.table import Table, flattened
from abductor.model.variable import Variable

_FEW_ENTRIES, _MANY_ENTRIES, _SMALL_CLIQUE = 2**12, 2**20, 2**16
_WIDEST_LINEAR = 600  # In nats. A table that ranges further could overflow in a sum.


@dataclass(frozen=True, slots=True, eq=False)
class Factor:
    """A table of non-negative numbers; axis i belongs to variable `scope[i]`."""

    scope: tuple[int, ...]
    table: Floats
    is_conditional: bool = field(init=False)
    """Whether it sums to 1 over its last variable, whatever the states of the others."""
    log_range: float = field(init=False)
    """No positive entry's logarithm is further than this from 0."""

    def __post_init__(self) -> None:
        table = self.table
        table.setflags(write=False)
        least, most = float(table.min()), float(table.max()) or 1.0
        least_positive = least or float(table.min(where=table > 0, initial=most))
        is_conditional = bool(self.scope) and most <= 1 and abs(table.sum(-1) - 1).max() < 1e-13
        object.__setattr__(self, "is_conditional", bool(is_conditional))
        object.__setattr__(self, "log_range", max(math.log(most), -math.log(least_positive)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return self.table.size

    def given(self, parents: Ints) -> Floats:
        """Rows of the table: from states (..., parents) to numbers (..., child's states)."""
        rows = self.table[tuple(np.moveaxis(parents, -1, 0))]
        return np.broadcast_to(rows, (*parents.shape[:-1], self.shape[-1]))


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """The product of `factors` scores a full assignment of `variables`.

    In a Bayesian network the arcs form a DAG, and `factors[v]` is the table of variable v, with
    scope (*parents, v). Each of its rows sums to 1, or to 0 for parent states that cannot occur.
    """

    name: str
    variables: tuple[Variable, ...]
    factors: tuple[Factor | NoisyMax, ...]
    is_bayesian: bool
    notices: tuple[str, ...] = ()
    """What the reader wants the user told, such as a row of zeros."""
    elimination_order: tuple[int, ...] = ()
    """A good order for the whole network, if one is known: planning starts from it."""

    def __repr__(self) -> str:
        return f"<Network {self.name}: {len(self.variables)} variables>"

    @cached_property
    def variable_names(self) -> Names:
        captions = [variable.caption for variable in self.variables]
        return Names((v.name for v in self.variables), self.name, "variable", captions)

    @cached_property
    def marked(self) -> dict[int, Variable]:
        """The variables that the file marks as targets, or gives a default observation."""
        numbered = enumerate(self.variables)
        return {n: v for n, v in numbered if v.is_target or v.default_state is not None}

    @cached_property
    def cards(self) -> tuple[int, ...]:
        """The number of states of each variable."""
        return tuple(len(variable.states) for variable in self.variables)

    def laid_out(self) -> Network:
        """Return the network, with the indexes and flat arrays made that all its queries share."""
        _ = (
            self.variable_names,
            self.marked,
            self.hint,
            None if self.is_noisy else self.is_conditional,
        )
        return self

    @cached_property
    def tables(self) -> Tables:
        """The factors as the core takes them, less the parents that they do not depend on.

        A variable that is in no factor has a table of ones, and all constants make up the last.
        """
        with np.errstate(divide="ignore"):
            tables = [
                Table(factor.scope, np.log(factor.table), in_logs=True)
                if factor.log_range > _WIDEST_LINEAR
                else Table(factor.scope, factor.table)
                for factor in self.factors
            ]
        mentioned = {variable for table in tables for variable in table.scope}
        tables += [Table((v,), np.ones(n)) for v, n in enumerate(self.cards) if v not in mentioned]
        flat = flattened(self.cards, [*tables, Table((), np.ones(()))])
        return without_idle_variables(flat, ints(len(self.cards)), keeps_last=True)

    @cached_property
    def is_conditional(self) -> Ints:
        """For each of `tables`, 1 if it sums to 1 over its last variable."""
        flags = [factor.is_conditional for factor in self.factors if factor.scope]
        return np.array(flags + [False] * (len(self.tables.in_logs) - len(flags)), np.int64)

    @cached_property
    def hint(self) -> Ints:
        """`elimination_order` as the core takes it."""
        order = np.array(self.elimination_order, np.int64)
        return order[(order >= 0) & (order < len(self.variables))]

    @cached_property
    def state_offsets(self) -> Ints:
        """Where each variable's states start in a list of all states, and then its length."""
        return np.cumsum([0, *self.cards])

    def flat_states(self, node: NoisyMax) -> Ints:
        """For each row of the node's draws but the leak's, its place in the list of all states."""
        shifts = self.state_offsets.take(node.scope[:-1]) - node.starts[:-1]
        return np.asarray(np.arange(node.starts[-1]) + shifts.repeat(node.shape[:-1]))

    @cached_property
    def log_priors(self) -> Floats:
        """For each of all states, the log of its plain table if it has no parents, and else 0."""
        tables = [
            f.table if len(f.scope) == 1 and isinstance(f, Factor) else np.ones(f.shape[-1])
            for f in self.factors
        ]
        with np.errstate(divide="ignore"):
            return np.log(np.concatenate(tables))

    @cached_property
    def improper_variables(self) -> list[int]:
        """Those whose tables have a row of zeros, and so are never barren."""
        return [factor.scope[-1] for factor in self.factors if not factor.is_conditional]

    @cached_property
    def state_dtype(self) -> np.dtype[np.unsignedinteger]:
        """The smallest integer type that holds any state's number."""
        return np.min_scalar_type(max(self.cards))

    @cached_property
    def is_noisy(self) -> bool:
        """Whether its noisy nodes are too many or too wide to be treated as plain tables."""
        entries = sum([math.prod(f.shape) for f in self.factors if isinstance(f, NoisyMax)])
        if not _FEW_ENTRIES < entries <= _MANY_ENTRIES:
            return entries > _FEW_ENTRIES
        return math.prod([self.cards[parent] for parent in self.noisy_parents]) > _SMALL_CLIQUE

    @cached_property
    def noisy_parents(self) -> set[int]:
        return set().union(*[f.scope[:-1] for f in self.factors if isinstance(f, NoisyMax)])

    @cached_property
    def factors_of(self) -> tuple[list[int], ...]:
        """For each variable, the positions of the factors that mention it."""
        mentions: tuple[list[int], ...] = tuple([] for _ in self.variables)
        for position, factor in enumerate(self.factors):
            for variable in factor.scope:
                mentions[variable].append(position)
        return mentions

    def parents(self, variable: int) -> tuple[int, ...]:
        """Empty for every variable of a network that is not Bayesian."""
        return self.factors[variable].scope[:-1] if self.is_bayesian else ()

    @cached_property
    def topological_order(self) -> tuple[int, ...]:
        """Parents before children. Raises `graphlib.CycleError` if there is no such order."""
        from graphlib import TopologicalSorter

        graph = {variable: self.parents(variable) for variable in range(len(self.variables))}
        return tuple(TopologicalSorter(graph).static_order())
