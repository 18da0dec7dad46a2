"""Filters as constraints: each explanation that is listed rules out some of those below it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from abductor.inference import costs
from abductor.inference.constraints import Constraints
from abductor.inference.problem import Problem, prune
from abductor.inference.ranking import Ranking
from abductor.model.arrays import Bools, Ints
from abductor.model.budget import Stopped
from abductor.model.filter import Filter
from abductor.model.query import Normal
from abductor.model.result import TIE
from abductor.search.instance import Instance, Move, Solve
from abductor.search.strategy import search

_CANDIDATES = 8  # Without a distance, the runners-up of one rank are often the next ranks.


def filtered(
    instance: Instance, filter: Filter, normal: Normal | None, solve: Solve
) -> Iterator[Move]:
    """Run `solve` so that the instance's ranking gets only what `filter` admits."""
    if not filter:
        return solve(instance)
    rules = _Rules(instance.problem, filter, normal or {})
    if filter.is_cumulative:
        return _Greedy(instance, rules).moves(solve)
    instance.ranking.constrain(rules.at_first())
    return solve(instance)


def first_constraints(
    problem: Problem, filter: Filter, normal: Normal | None
) -> Constraints | None:
    """Return what a filter asks of rank 1, or None if there is no filter."""
    return _Rules(problem, filter, normal or {}).at_first() if filter else None


class _Greedy:
    """Lists ranks one by one. A single search runs, and is constrained further after each."""

    def __init__(self, instance: Instance, rules: _Rules) -> None:
        self._instance, self._ranking, self._rules = instance, instance.ranking, rules
        self._certain = rules.at_first()
        """What the proved ranks leave."""
        k = 1 if rules.filter.distance > 1 else min(instance.ranking.k, _CANDIDATES)
        self._open = Ranking(k, constraints=self._certain)
        self._doubtful: list[tuple[float, Ints]] = []

    def moves(self, solve: Solve) -> Iterator[Move]:
        ranking, open_ = self._ranking, self._open
        try:
            for move in solve(replace(self._instance, ranking=open_)):
                self._take_leaders()
                revision = ranking.revision
                yield move
                while ranking.revision > revision:  # More ranks are wanted.
                    self._take_leaders()
                    revision = ranking.revision
                    yield move._replace(work=0)
                if not self._room:
                    break
            if self._doubtful:
                raise Stopped("time")
        finally:
            self._doubtful += zip(open_.scores.tolist(), open_.states, strict=True)
            self._list_doubtful()

    @property
    def _room(self) -> int:
        return self._ranking.k - len(self._ranking.scores) - len(self._doubtful)

    def _take_leaders(self) -> None:
        ranking, open_, rules = self._ranking, self._open, self._rules
        while len(open_.scores) and self._room and (open_.proved or self._is_overdue()):
            leader = open_.states[0]
            if self._doubtful or not open_.proved:
                self._doubtful.append((open_.best, leader))
                open_.constrain((open_.constraints or self._certain) & rules.below(leader))
                continue
            states, score = rules.least_hider(replace(self._instance, ranking=open_))
            if self._certain.admits(states[None])[0]:
                ranking.offer(states[None], np.array([score]))
                self._certain &= rules.below(states)
            else:
                self._certain &= rules.hidden_by(states)
            open_.constrain(self._certain)
            ranking.tighten(max(open_.best, open_.bound))
        if not self._doubtful:
            ranking.tighten(max(open_.best, open_.bound))

    def _is_overdue(self) -> bool:
        """Whether the ranks that are left need the time that is left, proved or not."""
        budget, later = self._instance.budget, (self._room - 1) / self._ranking.k
        is_short = len(self._open.scores) < self._room
        return (
            is_short
            and later > 0
            and budget.seconds_left < costs.FILLING_SHARE * later * budget.seconds
        )

    def _list_doubtful(self) -> None:
        ranking, constraints = self._ranking, self._certain
        for score, states in sorted(self._doubtful, key=lambda pair: -pair[0]):
            # One that would count as proved has not been checked for what hides it.
            is_unchecked = self._rules.filter.minimal and score >= ranking.bound - TIE
            if len(ranking.scores) < ranking.k and constraints.admits(states[None])[0]:
                if not is_unchecked:
                    ranking.offer(states[None], np.array([score]))
                constraints &= self._rules.below(states)


class _Rules:
    """The constraints of a filter. Arrays are (explained variables, states)."""

    def __init__(self, problem: Problem, filter: Filter, normal: Normal) -> None:
        self.filter = filter
        explain, cards = problem.explain, problem.network.cards
        self._states = np.arange(max([cards[variable] for variable in explain], default=1))
        self._is_fault = np.zeros((len(explain), len(self._states)), bool)
        self._has_alternatives = False
        """Whether two explanations can have the same faults."""
        for row, variable in zip(self._is_fault, explain, strict=True) if normal else ():
            row[: cards[variable]] = ~normal[variable]
            self._has_alternatives |= bool(np.count_nonzero(normal[variable]) > 1)

    def at_first(self) -> Constraints:
        most = self.filter.max_faults
        return Constraints.none(*self._is_fault.shape) if most is None else self._at_most(most)

    def below(self, listed: Ints) -> Constraints:
        """What the ranks below `listed` must keep to."""
        apart = Constraints.one(self._states != listed[:, None], self.filter.distance)
        if not (self.filter.minimal and self._faults_of(listed).any()):
            return apart
        if self._has_alternatives:
            return apart & self.hidden_by(listed)
        lacking = Constraints.one(self._lacks(listed), 1)  # Which rules out `listed` itself too.
        return lacking if self.filter.distance == 1 else apart & lacking

    def hidden_by(self, hider: Ints) -> Constraints:
        """Rules out the explanations that have all the faults of `hider`, and more."""
        others = self._is_fault & ~self._faults_of(hider)[:, None]
        return Constraints.one(len(hider) * self._lacks(hider) - others, 0)

    def least_hider(self, whole: Instance) -> tuple[Ints, float]:
        """The leader or, if one as probable has only some of its faults, a minimal such one.

        That is not listed yet if it is tied with the leader, or too close to a rank that is.
        """
        open_ = whole.ranking
        least = open_.states[0], float(open_.best)
        is_clear = max([open_.bound, *open_.scores[1:2]]) < least[1] - TIE
        if self.filter.minimal and not (is_clear and self.filter.distance == 1):
            while hider := self._hider(whole, *least):
                least = hider
        return least

    def _hider(self, whole: Instance, states: Ints, score: float) -> tuple[Ints, float] | None:
        has_fault = self._faults_of(states)
        if has_fault.sum() < 2:
            return None
        network, explain = whole.problem.network, whole.problem.explain
        weights = dict(whole.weights)
        allowed = ~self._is_fault | (self._states == states[:, None])
        for variable, flags in zip(explain, allowed, strict=True):
            weights[variable] = weights.get(variable, 1.0) * flags[: network.cards[variable]]
        some = Constraints.one(self._is_fault, 1) & self._at_most(int(has_fault.sum()) - 1)
        found = Ranking(1, constraints=some)
        own = replace(
            whole, problem=prune(network, weights, explain), weights=weights, ranking=found
        )
        for _ in search(own):
            if found.best >= score - TIE:
                return found.states[0], float(found.best)
            if found.bound < score - TIE:
                break
        return None

    def _lacks(self, states: Ints) -> Bools:
        """The states with which an explanation lacks one of the faults of `states`."""
        return np.asarray(self._faults_of(states)[:, None] & (self._states != states[:, None]))

    def _at_most(self, faults: int) -> Constraints:
        return Constraints.one(-1 * self._is_fault, -faults)

    def _faults_of(self, states: Ints) -> Bools:
        return self._is_fault[np.arange(len(states)), states]
