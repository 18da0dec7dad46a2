"""Genes as users' own code sees them: a column for each explained variable, its states from 0."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from abductor.inference.problem import Problem
from abductor.model.arrays import Ints
from abductor.model.errors import InputError

type Crossover = Callable[[Ints, Ints, Generator], Any]
"""(mothers, fathers, rng) to a child of each pair."""
type Mutation = Callable[[Ints, Ints, Generator], Any]
"""(parents, cards, rng) to a child of each."""


def cards_of(problem: Problem) -> Ints:
    return np.array([problem.network.cards[variable] for variable in problem.explain], np.intp)


def checked_genes(problem: Problem, given: object, source: str, rows: int | None = None) -> Ints:
    """`given` as (rows, explained variables). An error starts with `source`."""
    cards = cards_of(problem)
    try:
        genes = np.asarray(given, float)
    except TypeError, ValueError:
        raise InputError(f"{source} something other than an array of states' positions") from None
    if genes.shape[1:] != cards.shape or rows not in (None, len(genes)):
        found = "None" if given is None else f"an array of shape {genes.shape}"
        raise InputError(
            f"{source} {found}; it must be ({rows or 'individuals'}, {len(cards)}), with a row for "
            "each individual and a column for each explained variable"
        )
    is_valid = (genes >= 0) & (genes < cards) & (genes == np.floor(genes))
    if not is_valid.all():
        row, column = np.argwhere(~is_valid)[0]
        name = problem.network.variables[problem.explain[column]].name
        raise InputError(
            f"{source} {genes[row, column]:g} for {name} (row {row}, column {column}); "
            f"its states are the whole numbers from 0 to {cards[column] - 1}"
        )
    return genes.astype(problem.network.state_dtype)


def crossed(crossover: Crossover, problem: Problem, rng: Generator, *mates: Ints) -> Ints:
    mothers, fathers = (problem.widen(each).astype(np.intp) for each in mates)
    return _children(problem, crossover(mothers, fathers, rng), mates[0], "crossover")


def mutated(mutation: Mutation, problem: Problem, rng: Generator, parents: Ints) -> Ints:
    children = mutation(problem.widen(parents).astype(np.intp), cards_of(problem), rng)
    return _children(problem, children, parents, "mutation")


def _children(problem: Problem, returned: object, parents: Ints, operator: str) -> Ints:
    """A gene in a state that evidence or zeros rule out stays as it is in the parent."""
    genes = checked_genes(problem, returned, f"the {operator} function returned", len(parents))
    is_left = problem.widen(problem.narrow(genes)) == genes
    return problem.narrow(np.where(is_left, genes, problem.widen(parents)))
