"""What is left of a problem when an individual's genes are fixed, all but a few.

A subtree of the junction tree that holds none of the open genes sends the same message whatever
they become. Such messages are kept, by the genes below them, so a child takes over its parents'.
"""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from abductor.inference.evaluator import Evaluator
from abductor.inference.kernel import contract
from abductor.inference.problem import Problem, Weights, prune, restrict
from abductor.inference.table import Scope, Table
from abductor.model.arrays import Ints
from abductor.model.budget import Budget

type Alleles = Mapping[int, Ints]
"""For each open gene, as a variable, the two or more states that it may take."""

_TABLE_WORK = 3_000
_BUCKET_WORK = 15_000


class Subproblems:
    def __init__(self, evaluator: Evaluator, order: Sequence[int], budget: Budget) -> None:
        """`order` is the one from which the subproblems' planning will start."""
        problem = replace(evaluator.problem, elimination_order=order, noisy=None)
        self.work = 0.0
        """Spent so far."""
        self.reused = 0
        """How many messages did not have to be sent again."""
        self._problem, self._budget = problem, budget
        self._chain_rule, self._tables = evaluator.chain_rule, evaluator.tables
        self._column = {gene: column for column, gene in enumerate(problem.maxed)}
        self._buckets = {bucket.message: bucket for bucket in evaluator.buckets}
        self._parent = {n: bucket.message for bucket in evaluator.buckets for n in bucket.inputs}
        self._roots = [message for message in self._buckets if message not in self._parent]
        self._below = {
            bucket.message: np.array(
                [self._column[v] for v in bucket.separator if v in self._column], int
            )
            for bucket in evaluator.buckets
        }
        self._terms_of = _holders(dict(enumerate(self._chain_rule.tables)))
        self._tables_of = _holders(self._tables)
        self._kept: OrderedDict[tuple[int, bytes], Table] = OrderedDict()
        self._room = budget.scratch_entries

    def around(self, genes: Ints, alleles: Alleles) -> Problem:
        """Scores what `genes` may become as the whole problem would. Its states count `alleles`."""
        states = dict(zip(self._column, genes.tolist(), strict=True))
        changing = list({number for gene in alleles for number in self._terms_of[gene]})
        tables = [self._at(self._chain_rule.tables[n], states, alleles) for n in changing]
        terms = self._chain_rule.terms(genes[:, None])
        tables.append(Table((), np.asarray(np.delete(terms, changing).sum())))
        touched = {number for gene in alleles for number in self._tables_of[gene]}
        for number in list(touched):
            while (number := self._parent.get(number, -1)) >= 0 and number not in touched:
                touched.add(number)

        def unchanged(number: int) -> Table:
            return self._message(number, genes, states)

        with np.errstate(divide="ignore"):
            for root in self._roots:
                if root not in touched:
                    tables.append(unchanged(root))
                    continue
                # All above the lowest clique that sees every change sums to one message.
                above: list[Table] = []
                while len(path := touched.intersection(self._buckets[root].inputs)) == 1:
                    if (child := path.pop()) not in self._buckets:
                        break
                    above += [unchanged(n) for n in self._buckets[root].inputs if n != child]
                    above = [self._sum(above, self._buckets[child].separator)] if above else []
                    root = child
                tables += above
                stack = [root]
                while stack:
                    if (number := stack.pop()) not in touched:
                        tables.append(unchanged(number))
                    elif number in self._buckets:
                        stack += self._buckets[number].inputs
                    else:
                        tables.append(self._at(self._tables[number], states, alleles))
            constant = sum(float(table.logs()) for table in tables if not table.scope)
        tables = [table for table in tables if table.scope] + [Table((), np.asarray(constant))]
        cards = {v: n for t in tables for v, n in zip(t.scope, t.values.shape, strict=True)}
        return replace(
            self._problem, tables=tables, cards=cards, explain=tuple(alleles), domains={}
        )

    def _message(self, top: int, genes: Ints, states: Mapping[int, int]) -> Table:
        """A table or a message at `genes`. Only those that no earlier individual had are sent."""
        known: dict[int, Table] = {}
        missing, stack = [], [top]
        while stack:
            if (number := stack.pop()) in self._tables:
                known[number] = self._at(self._tables[number], states, {})
            elif (key := (number, genes[self._below[number]].tobytes())) in self._kept:
                self._kept.move_to_end(key)
                known[number] = self._kept[key]
                self.reused += 1
            else:
                missing.append(key)
                stack += self._buckets[number].inputs
        for key in reversed(missing):
            bucket = self._buckets[key[0]]
            message = self._sum([known.pop(n) for n in bucket.inputs], bucket.separator)
            known[bucket.message] = self._kept[key] = message
            self._room -= message.values.size + 64
            while self._room < 0:
                self._room += self._kept.popitem(last=False)[1].values.size + 64
        return known[top]

    def _sum(self, tables: list[Table], separator: Collection[int]) -> Table:
        self._budget.check()
        cards = {v: n for t in tables for v, n in zip(t.scope, t.values.shape, strict=True)}
        self.work += _BUCKET_WORK + math.prod(cards.values())
        return contract(tables, tuple(v for v in separator if v in cards), self._budget)

    def _at(self, table: Table, states: Mapping[int, int], alleles: Alleles) -> Table:
        index = [slice(None) if v in alleles else states.get(v, slice(None)) for v in table.scope]
        scope: Scope = tuple([v for v in table.scope if v in alleles or v not in states])
        values = np.asarray(table.values[tuple(index)])
        for axis, variable in enumerate(scope):
            if variable in alleles:
                values = values.take(alleles[variable], axis)
        self.work += _TABLE_WORK + values.size
        return table.like(scope, values)


def pruned_around(problem: Problem, weights: Weights, genes: Ints, alleles: Alleles) -> Problem:
    """`Subproblems.around` for noisy effects: as evidence, fixed causes fold into their leaks."""
    network, weights = problem.network, dict(weights)
    for variable, state in zip(
        problem.explain, problem.widen(genes[None])[0].tolist(), strict=True
    ):
        if variable not in alleles:
            is_state = np.arange(network.cards[variable]) == state
            weights[variable] = is_state * weights.get(variable, 1.0)
    pruned = prune(network, weights, tuple(alleles))
    # The search has bounds of its own for noisy effects, which a restricted problem loses.
    if all(np.array_equal(own, range(network.cards[gene])) for gene, own in alleles.items()):
        return pruned
    return replace(restrict(pruned, alleles), domains={})


def _holders(tables: Mapping[int, Table]) -> defaultdict[int, list[int]]:
    holders = defaultdict(list)
    for number, table in tables.items():
        for variable in table.scope:
            holders[variable].append(number)
    return holders
