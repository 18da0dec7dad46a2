"""What to observe next: how much each variable would tell about which explanation is true."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Real

import numpy as np

from abductor.engine.settings import Settings, limit_error
from abductor.formats.text import FilePath
from abductor.inference.marginals import in_blocks, marginals, marginals_in_groups
from abductor.inference.problem import weights_of
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget, Stopped
from abductor.model.errors import InputError, LimitError
from abductor.model.evidence import Labelled
from abductor.model.names import as_names
from abductor.model.network import Network
from abductor.model.query import Query, variables_matching
from abductor.model.result import Result, Stop

_LEADING = 10


@dataclass(frozen=True, slots=True)
class Outcome:
    state: str
    probability: float
    """P(state | evidence)."""
    favours: int | None
    """The rank that would lead the listed explanations then; None if it rules them all out."""
    share: float
    """That explanation's probability then."""


@dataclass(frozen=True, slots=True)
class Observation:
    variable: str
    bits: float
    """The mutual information of the variable and which explanation is true, or none of them."""
    outcomes: tuple[Outcome, ...]
    """Those that can occur, in the network's order."""
    cost: float | None = None
    bits_per_cost: float | None = None
    """None also when the cost is 0."""


def open_bits(result: Result) -> float:
    """The entropy of which explanation is true, or none of them: no observation tells more."""
    probabilities = _probabilities(result)
    return _entropy(np.append(probabilities, 1 - math.fsum(probabilities)))


def candidates_of(network: Network, query: Query, names: str | Iterable[str] | None) -> list[int]:
    """By default all that is unobserved, less a chosen explanation set: that is the question."""
    observed = {v for v, finding in query.evidence.items() if finding.state is not None}
    if names is None:
        left_out = observed if query.is_total else observed | set(query.explain)
        others = tuple(v for v in range(len(network.variables)) if v not in left_out)
        chosen = others or query.explain
    else:
        chosen = variables_matching(network, as_names(names, network.variable_names))
    if not (unobserved := [variable for variable in chosen if variable not in observed]):
        raise InputError("every candidate is observed already, so nothing is left to observe")
    return unobserved


def costs_of(
    network: Network, given: FilePath | Labelled | None, encoding: str | None = None
) -> dict[int, float]:
    """Those of the network's file, under those `given` as a file or by name."""
    costs = {v: own.cost for v, own in enumerate(network.variables) if own.cost is not None}
    if isinstance(given, str | os.PathLike):
        from abductor.formats.cases.costs import read_costs

        return costs | read_costs(given, network, encoding)
    for name, cost in () if given is None else given.items():
        if not (isinstance(cost, Real) and 0 <= float(cost) < math.inf):
            raise InputError(f"the cost of {name} must be a number, 0 or more, not {cost!r}")
        costs[network.variable_names.index(str(name))] = float(cost)
    return costs


@np.errstate(all="ignore")
def rank_candidates(
    result: Result,
    candidates: Sequence[int],
    costs: Mapping[int, float],
    settings: Settings,
    budget: Budget,
) -> tuple[list[Observation], Stop | None]:
    """The candidates that are finished within `budget`, best first, and what stopped the others.

    A candidate with no cost comes after those that have one.
    """
    network, finished, stopped = result.network, {}, None
    try:
        for variable, tally in _tallies(result, candidates, budget):
            own = network.variables[variable]
            finished[variable] = tally.observation(own.name, own.states, costs.get(variable))
    except Stopped as stop:
        if not finished:
            raise limit_error("no candidate could be ranked", stop, settings) from None
        stopped = stop.reason
    return sorted((finished[v] for v in candidates if v in finished), key=_order), stopped


def _order(one: Observation) -> tuple[bool, bool, float, float]:
    rate = math.inf if one.bits_per_cost is None else one.bits_per_cost
    return one.bits == 0, one.cost is None, -rate, -one.bits


class _Tally:
    """The joint distribution of one candidate and the explanations, summed up as it goes by."""

    def __init__(self, posterior: Floats, best: float) -> None:
        """Probabilities are held as multiples of `best`, rank 1's, which may underflow."""
        self._posterior, self._best = posterior, best
        self._listed, self._most = np.zeros((2, len(posterior)))
        self._favours = np.zeros(len(posterior), np.intp)
        self._noise = 0.0

    def add(self, start: int, odds: Floats, likelihoods: Floats) -> None:
        """Take in P(state | explanation, evidence), (states, explanations), from rank `start`."""
        joint = likelihoods * odds
        self._listed += joint.sum(axis=1)
        if likelihoods.dtype != bool:
            self._noise -= float((joint * np.log2(np.where(joint > 0, likelihoods, 1))).sum())
        most = joint.max(axis=1)
        self._favours = np.where(most > self._most, joint.argmax(axis=1) + start, self._favours)
        self._most = np.maximum(most, self._most)

    def observation(self, name: str, states: Sequence[str], cost: float | None) -> Observation:
        rest = np.maximum(self._posterior - self._best * self._listed, 0)
        noise = self._best * self._noise + _entropy(rest) - _entropy(rest.sum(keepdims=True))
        bits = max(round(_entropy(self._posterior) - noise, 12), 0.0)
        ranks, joints = self._favours.tolist(), (self._best * self._most).tolist()
        rows = zip(states, self._posterior.tolist(), ranks, joints, strict=True)
        outcomes = tuple(
            Outcome(state, chance, rank or None, min(joint / chance, 1.0))
            for state, chance, rank, joint in rows
            if chance > 0
        )
        return Observation(name, bits, outcomes, cost, bits / cost if cost else None)


def _tallies(
    result: Result, candidates: Sequence[int], budget: Budget
) -> Iterator[tuple[int, _Tally]]:
    """Each as soon as it is finished. Explanations go by in runs, so any K fits in memory."""
    budget.check()
    network, query = result.network, result.query
    best, odds = float(_probabilities(result)[0]), np.exp(result.log_joints - result.log_joints[0])
    evidence = weights_of(network, [query.evidence])
    fixed: dict[int, Ints] = {
        v: np.broadcast_to(np.array(finding.state), odds.shape)
        for v, finding in query.evidence.items()
        if finding.state is not None
    }
    fixed |= zip(query.explain, result.states.T, strict=True)

    def runs(row_entries: int) -> Iterator[slice]:
        run = budget.scratch_entries // row_entries + 1
        for start in range(0, len(odds), run):
            budget.check()
            yield slice(start, start + run)

    def is_in_state(variable: int, rows: slice) -> Floats:
        states = np.arange(network.cards[variable])
        return np.asarray(np.equal.outer(states, fixed[variable][rows]), float)

    def looked_up(variable: int, rows: slice) -> Floats:
        if variable in fixed:
            return is_in_state(variable, rows)
        states = np.array([fixed[parent][rows] for parent in network.parents(variable)], np.intp)
        return network.factors[variable].given(states.T).T

    # Should time run out, those on which the leading explanations differ most have had their turn.
    spreads = {
        variable: np.ptp(1.0 * looked_up(variable, slice(_LEADING)), axis=1).max()
        for variable in candidates
        if variable in fixed or _is_leaf_below(network, query, variable, fixed.keys())
    }
    order = sorted(candidates, key=lambda variable: -spreads.get(variable, 0))
    for group in marginals_in_groups(network, evidence, tuple(order), budget):
        hidden = {}
        for variable, posterior in group.items():
            tally = _Tally(posterior[:, 0], best)
            if variable not in spreads:
                hidden[variable] = tally
                continue
            for rows in runs(len(posterior) * (len(network.parents(variable)) + 1)):
                tally.add(rows.start + 1, odds[rows], looked_up(variable, rows))
            yield variable, tally
        wanted = tuple(hidden)
        for rows in runs(sum(network.cards[v] for v in query.explain + wanted)) if hidden else ():
            weights = {**evidence, **{v: is_in_state(v, rows).astype(float) for v in query.explain}}
            for block, own in in_blocks(network, weights, len(odds[rows]), wanted, budget):
                start = rows.start + block.start + 1
                for variable, likelihoods in marginals(network, own, wanted, budget).items():
                    hidden[variable].add(start, odds[rows][block], likelihoods)
        yield from hidden.items()


def _is_leaf_below(network: Network, query: Query, variable: int, fixed: Set[int]) -> bool:
    """Whether its own table gives its distribution, once the states of `fixed` are known."""
    parents = set(network.parents(variable))
    is_leaf = len(network.factors_of[variable]) == 1 and variable not in query.evidence
    return is_leaf and bool(parents) and parents <= fixed


def _probabilities(result: Result) -> Floats:
    if result.probabilities is None:
        raise LimitError(
            "the candidates cannot be ranked without P(evidence), which is out of reach within "
            "the limits; raise --time-limit or --memory-limit"
        )
    return result.probabilities


def _entropy(probabilities: Floats) -> float:
    """In bits."""
    possible = probabilities[probabilities > 0]
    return abs(float(possible @ np.log2(possible)))
