"""What to observe next: how much each variable would tell about which explanation is true."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from abductor.diagnosis.probabilities import exact_marginals, log_evidence_of, marginals
from abductor.diagnosis.suspects import narrowed
from abductor.engine.settings import Settings, limit_error
from abductor.engine.solver import Solver
from abductor.formats.text import FilePath
from abductor.inference.marginals import in_blocks
from abductor.inference.problem import weights_of
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget, Stopped
from abductor.model.errors import InputError
from abductor.model.evidence import Labelled
from abductor.model.names import as_names
from abductor.model.network import Network
from abductor.model.query import ExplanationSet, Query, variables_matching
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
    """Return the unobserved variables among `names`, or by default those that can be observed.

    Those are the model's observations. If it marks none, they are all the variables outside a
    chosen explanation set, since that set is the question.
    """
    observed = {v for v, finding in query.evidence.items() if finding.state is not None}
    marked = tuple(v for v, variable in enumerate(network.variables) if variable.is_observation)
    if names is None and marked:
        if observed.issuperset(marked):
            raise InputError(
                "all that the model marks as an observation is observed already; "
                "name other candidates with -c"
            )
        chosen = marked
    elif names is None:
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


def with_probabilities(result: Result, settings: Settings, budget: Budget) -> Result:
    """Return `result` with the P(evidence) that a ranking needs, or raise a `LimitError`."""
    if result.log_evidence is not None:
        return result
    weights = weights_of(result.network, [result.query.evidence])
    failure = "no candidate could be ranked"
    log_evidence = log_evidence_of(result.network, weights, settings, budget, failure)
    return replace(result, log_evidence=log_evidence, log_evidence_bounds=(log_evidence,) * 2)


def rank_by_suspects(
    result: Result,
    suspects: tuple[int, ...] | None,
    candidates: Sequence[int],
    costs: Mapping[int, float],
    settings: Settings,
    budget: Budget,
) -> list[Observation]:
    """Rank the candidates by what they tell about the `suspects`, with outcomes about `result`.

    As many explanations of the suspects are weighed as `result` lists.
    """
    network, query = result.network, narrowed(result.query, suspects)
    if query is result.query:
        return rank_candidates(result, candidates, costs, settings, budget)[0]
    search = replace(settings, k=len(result.states), joint_only=True)
    listed = Solver(network, {}, ExplanationSet(), search).solve(query, budget=budget.share(0.4))
    listed = replace(listed, log_evidence=result.log_evidence)
    ranked, _ = rank_candidates(listed, candidates, costs, settings, budget.share(0.7))
    finished = [network.variable_names.index(one.variable) for one in ranked]
    about_result, _ = rank_candidates(result, finished, costs, settings, budget)
    outcomes = {one.variable: one.outcomes for one in about_result}
    return [replace(o, outcomes=outcomes[o.variable]) for o in ranked if o.variable in outcomes]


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
            failure = "no candidate could be ranked"
            raise limit_error(failure, stop, settings, "name others with -c") from None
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
        bits = max(0.0, round(_entropy(self._posterior) - noise, 12))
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
        states, held = np.arange(network.cards[variable]), fixed[variable][rows]
        return np.asarray(np.equal.outer(states, held), float)

    def looked_up(variable: int, rows: slice) -> Floats:
        if variable in fixed:
            return is_in_state(variable, rows)
        return _table_rows(network, variable, fixed, rows)

    for group in exact_marginals(network, evidence, _by_promise(result, candidates, fixed), budget):
        hidden = {}
        for variable, posterior in group.items():
            tally = _Tally(posterior[:, 0], best)
            if not (variable in fixed or _is_leaf_below(network, query, variable, fixed.keys())):
                hidden[variable] = tally
                continue
            for rows in runs(len(posterior) * (len(network.parents(variable)) + 1)):
                tally.add(rows.start + 1, odds[rows], looked_up(variable, rows))
            yield variable, tally
        wanted = tuple(hidden)
        for rows in runs(sum(network.cards[v] for v in query.explain + wanted)) if hidden else ():
            weights = {**evidence, **{v: is_in_state(v, rows) for v in query.explain}}
            for block, some in in_blocks(network, weights, len(odds[rows]), wanted, budget):
                start = rows.start + block.start + 1
                for variable, likelihoods in marginals(network, some, wanted, budget).items():
                    hidden[variable].add(start, odds[rows][block], likelihoods)
        yield from hidden.items()


def _by_promise(
    result: Result, candidates: Sequence[int], fixed: Mapping[int, Ints]
) -> tuple[int, ...]:
    """Return first those on which the leading explanations differ most, should time run out.

    For this guess, a root that is summed out takes its likeliest state.
    """
    network, leading = result.network, slice(_LEADING)
    states = {
        factor.scope[0]: np.broadcast_to(factor.table.argmax(), result.log_joints.shape)
        for factor in network.factors
        if len(factor.scope) == 1
    } | dict(fixed)

    def spread(variable: int) -> float:
        if variable in fixed:
            return float(np.ptp(fixed[variable][leading]) > 0)
        if _is_leaf_below(network, result.query, variable, states.keys()):
            return float(np.ptp(_table_rows(network, variable, states, leading), axis=1).max())
        return 0.0

    return tuple(sorted(candidates, key=spread, reverse=True))


def _table_rows(network: Network, variable: int, fixed: Mapping[int, Ints], rows: slice) -> Floats:
    """Return P(state | the parents' states in these rows), as (states, rows)."""
    columns = [fixed[parent][rows] for parent in network.parents(variable)]
    states = np.array(columns, np.intp)
    return network.factors[variable].given(states.T).T


def _is_leaf_below(network: Network, query: Query, variable: int, fixed: Set[int]) -> bool:
    """Whether its own table gives its distribution, once the states of `fixed` are known."""
    parents = set(network.parents(variable))
    is_leaf = len(network.factors_of[variable]) == 1 and variable not in query.evidence
    return is_leaf and bool(parents) and parents <= fixed


def _probabilities(result: Result) -> Floats:
    assert result.probabilities is not None, "`with_probabilities` comes first"
    return result.probabilities


def _entropy(probabilities: Floats) -> float:
    """In bits."""
    possible = probabilities[probabilities > 0]
    return abs(float(possible @ np.log2(possible)))
