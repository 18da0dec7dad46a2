"""The table of methods. Each takes an `Instance` and options, and yields its moves."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from abductor.genetic.options import GeneticOptions
from abductor.inference import costs
from abductor.model.budget import Stopped
from abductor.search.instance import Instance, Move
from abductor.search.strategy import search


class Method(NamedTuple):
    function: str
    """As `module:name`, imported when it first runs."""
    proves: bool = False
    """Whether it proves its ranks. Its answers then do not depend on the seed."""
    seconds: float = math.inf
    """The default time limit."""

    def run(self, instance: Instance, options: GeneticOptions) -> Iterator[Move]:
        module, name = self.function.split(":")
        moves: Iterator[Move] = getattr(import_module(module), name)(instance, options)
        return moves


METHODS = {
    "auto": Method("abductor.engine.methods:auto", proves=True, seconds=10),
    "exact": Method("abductor.engine.methods:exact", proves=True),
    "ga": Method("abductor.genetic.elitist:elitist_ga"),
    "arsga": Method("abductor.genetic.arsga:arsga"),
    "tree-ga": Method("abductor.genetic.tree_ga:tree_ga"),
}


def exact(instance: Instance, _: GeneticOptions) -> Iterator[Move]:
    return search(instance, _improver)


def auto(instance: Instance, _: GeneticOptions) -> Iterator[Move]:
    """The search. When it must stop, the population that improves its list breeds on."""
    begun: list[Iterator[Move]] = []

    def improver(own: Instance) -> Iterator[Move]:
        budget = replace(own.budget, deadline=instance.budget.deadline)
        begun.append(_improver(replace(own, budget=budget)))
        return begun[-1]

    try:
        own = replace(instance, budget=instance.budget.share(costs.SEARCH_SHARE))
        yield from search(own, improver)
        return
    except Stopped as stopped:
        stop = stopped.with_traceback(None)  # Its frames would keep the tables alive.
    with suppress(Stopped):
        instance.budget.check()
        yield from begun[-1] if begun and stop.reason == "time" else _improver(instance)
    if not instance.ranking.is_settled:
        raise stop


def _improver(instance: Instance) -> Iterator[Move]:
    """The tree GA. If it does not fit in memory, the search goes on without it."""
    try:
        yield from METHODS["tree-ga"].run(instance, GeneticOptions())
    except Stopped as stopped:
        if stopped.reason != "memory":
            raise
