"""A query on a noisy network, seen as the choice of which causes are present."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from abductor.inference import costs
from abductor.inference.effects import CERTAIN, EffectScorer
from abductor.inference.evaluator import Evaluator
from abductor.inference.problem import Effect, NoisyParts, Problem, ranks_within
from abductor.model.arrays import Bools, Floats, Ints
from abductor.model.budget import Budget
from abductor.model.noisy import NoisyMax
from abductor.model.table import Table, flattened, one_by_one

_NEARLY_ZERO = 1e-12  # Beside the largest entry: stands for a zero that would leave no bound.


class Intermediates(NamedTuple):
    causes: Ints
    """The cause that each one is; -1 if the findings rule it out."""
    leaks: Floats
    hazards: Floats
    """(causes, intermediates)."""

    def totals(self, present: Bools) -> Floats:
        """Their hazards: (sets, intermediates)."""
        used = present.any(axis=0)
        return np.asarray((self.leaks + present[:, used] @ self.hazards[used]).clip(0))


class Causes:
    """Each explained variable, and each parent of an effect, has a default state: the one that
    does least to the effects. A *cause* is any other state of one. A set of causes scores

        rest + Σ over the positive findings of ln(1 - e^-hazard),

    where a finding's hazard is its leak's plus the causes', and `rest` is the log of all else:
    priors, negative and soft findings, and plain tables summed over the other variables. Explained
    effects are left out, which can only raise the score. An intermediate node is a summed cause,
    whose odds are e^hazard - 1 for a hazard of its own.

    A *place* is a position in the list of all the network's states.
    """

    def __init__(self, parts: NoisyParts, budget: Budget) -> None:
        plain, effects = parts.plain, parts.effects
        tables = one_by_one(plain.tables)
        parents = set().union(*[effect.node.scope[:-1] for effect in effects])
        parents.update(*[node.scope for node in parts.intermediates])
        self.variables = (*plain.explain, *sorted(parents.difference(plain.explain)))
        """The columns of a row of states: the explained variables, then the summed parents."""
        self._plain, self._budget = replace(plain, explain=self.variables), budget
        self._network = plain.network
        self.is_exact = True
        """Whether the formula gives the score of a set of causes, and not just a bound on it."""
        self.work = 0.0
        explained = [effect.node for effect in effects if effect.weights is None]
        column_of = {variable: column for column, variable in enumerate(self.variables)}
        self.effect_columns = np.array([column_of[n.scope[-1]] for n in explained], np.intp)
        """Of the explained effects."""
        positive = [effect for effect in effects if _is_positive(effect.weights)]
        soft = [e for e in effects if e.weights is not None and not _is_positive(e.weights)]

        with np.errstate(divide="ignore", invalid="ignore"):
            self.place_logs = _one_variable_logs(plain, tables)
            self.defaults, self.columns, self.states = self._list(parts, tables)
            """The default row; and of each cause, its column and its state."""
            self.is_summed: Bools = self.columns >= len(plain.explain)
            firsts = self._network.state_offsets.take(self.variables)
            self._places = firsts[self.columns] + self.states
            self._default_places = firsts + self.defaults
            self._instead = np.arange(len(self.place_logs))  # A cause's default, by place.
            self._instead[self._places] = self._default_places[self.columns]

            self.leaks, self.hazards, self._log_weight = self._weigh(positive)
            """(findings,) for the defaults, and (causes, findings) for what each cause adds."""
            self.gains = (self.place_logs - self.place_logs[self._instead])[self._places]
            """The most that each cause adds to `rest`, but for `synergies`."""
            self.intermediates = (
                self._intermediates(parts.intermediates) if parts.intermediates else None
            )
            self.synergies: Floats | None = None
            """(causes, causes): how the first, once present, changes the gain of the second."""
            self._soft = [self._bound_soft(effect) for effect in soft]
            self._tables = [self._bound(t) if len(t.scope) > 1 else t for t in tables]
            weighed = [Effect(node, self._weights_of(node.scope[-1])) for node in explained]
        self.effects = EffectScorer(weighed, self.variables) if explained else None
        """The explained ones."""
        self.links_per_cause = np.count_nonzero(self.hazards) / max(len(self.gains), 1)
        self.most_states = int(np.diff(self._network.state_offsets).max())
        self.is_coupled = bool(soft) or any(len(table.scope) > 1 for table in tables)
        """Whether `rest` is more than a sum over the causes."""

    def rows(self, present: Bools) -> Ints:
        """From (sets, causes) to states, (sets, variables)."""
        rows = np.tile(self.defaults, (len(present), 1))
        sets, causes = present.nonzero()
        rows[sets, self.columns[causes]] = self.states[causes]
        return rows

    def total_hazards(self, present: Bools) -> Floats:
        """(sets, findings)."""
        used = present.any(axis=0)
        return np.asarray((self.leaks + present[:, used] @ self.hazards[used]).clip(0))

    def log_findings(self, present: Bools) -> Floats:
        """The positive findings' part of each set's score."""
        return np.asarray(log_present(self.total_hazards(present)).sum(axis=1))

    def gains_of(self, present: Bools, sets: Ints, causes: Ints) -> Floats:
        """The most that each of `causes` adds to the `rest` of its set, or of a larger one."""
        if self.synergies is None:
            return np.asarray(self.gains[causes])
        used = present.any(axis=0)
        return np.asarray((self.gains + present[:, used] @ self.synergies[used])[sets, causes])

    def rest(self, present: Bools) -> Floats:
        if not self.is_coupled:
            rest = self._default_rest + present @ self.gains
        else:
            rest = self._coupled_rest(present)
        if own := self.intermediates:
            hazards = own.totals(present)
            rest -= hazards.sum(axis=1) if self.is_coupled else own.leaks.sum()
            is_possible = own.causes >= 0
            odds = log_odds(hazards[:, is_possible])
            rest += np.where(present[:, own.causes[is_possible]], odds, 0).sum(axis=1)
        return np.asarray(rest)

    def _coupled_rest(self, present: Bools) -> Floats:
        rows, evaluator = self.rows(present), self._evaluator
        self.work += (
            evaluator.call_work + len(rows) * evaluator.row_work + costs.ARRAY_WORK * rows.size
        )
        rest = self._log_weight + evaluator.score(self._plain.narrow(rows))
        return np.asarray(rest + self._soft_scorer.score(rows) if self._soft else rest)

    def _weights_of(self, variable: int) -> Floats:
        """Of its states, beside the best one's, which `rest` holds."""
        logs = self.place_logs[slice(*self._network.state_offsets[variable : variable + 2])]
        return np.asarray(np.exp(logs - logs.max()))

    @cached_property
    def _default_rest(self) -> float:
        totals = np.logaddexp.reduceat(self.place_logs, self._network.state_offsets[:-1])
        with np.errstate(divide="ignore"):
            logs = [float(table.logs()) for table in self._tables if not table.scope]
        logs += [
            *totals[(self._plain.cards > 1) & (self._plain.columns < 0)],
            *self.place_logs[self._default_places],
        ]
        return self._log_weight + math.fsum(logs)

    @cached_property
    def _evaluator(self) -> Evaluator:
        left = self._plain.tables
        tables = flattened(left.cards.tolist(), self._tables)
        tables = tables._replace(state_starts=left.state_starts, labels=left.labels)
        return Evaluator(replace(self._plain, tables=tables), self._budget)

    @cached_property
    def _soft_scorer(self) -> EffectScorer:
        return EffectScorer(self._soft, self.variables)

    def _list(self, parts: NoisyParts, tables: list[Table]) -> tuple[Ints, Ints, Ints]:
        """Of the states that do least, the default is the one that the tables like best."""
        network, liking, load = self._network, self.place_logs.copy(), 0 * np.exp(self.place_logs)
        for table in tables:
            if len(table.scope) > 1:
                rows = table.logs().reshape(-1, table.values.shape[-1])
                liking[_places_of(self._plain, table.scope[-1])] += np.logaddexp.reduce(rows)
        for node in (*(effect.node for effect in parts.effects), *parts.intermediates):
            load[network.flat_states(node)] += 1 - node.draws[:-1, -1]
        offsets = network.state_offsets
        load[offsets[[node.scope[-1] for node in parts.intermediates]]] = math.inf
        cards = np.diff(offsets).take(self.variables)
        columns, starts = np.arange(len(cards)).repeat(cards), cards.cumsum() - cards
        states = np.arange(len(columns)) - starts[columns]
        places = offsets.take(self.variables)[columns] + states
        is_possible = self.place_logs[places] > -math.inf
        order = np.lexsort((-liking[places], load[places], ~is_possible, columns))
        defaults = states[order[starts]].astype(network.state_dtype)
        is_cause = is_possible & (states != defaults[columns])
        is_cause &= ~np.isin(columns, self.effect_columns)
        return defaults, columns[is_cause], states[is_cause]

    @cached_property
    def _cause_at(self) -> Ints:
        """By place; -1 where there is none."""
        causes = np.full(len(self.place_logs), -1)
        causes[self._places] = range(len(self._places))
        return causes

    @cached_property
    def _is_default(self) -> Bools:
        """By place."""
        return np.bincount(self._default_places, minlength=len(self.place_logs)) > 0

    def _weigh(self, positive: Sequence[Effect]) -> tuple[Floats, Floats, float]:
        """A soft finding that leans to "present" is a hard one with a larger leak."""
        self._budget.reserve(len(self._places) * len(positive))
        leaks, log_weight = np.empty(len(positive)), 0.0
        added = np.zeros((len(self._places) + 1, len(positive)))
        for finding, (node, weights) in enumerate(positive):
            assert weights is not None
            places, hazards = self._network.flat_states(node), node.hazards[:, 0].clip(max=CERTAIN)
            own = hazards[:-1]
            leaks[finding] = hazards[-1] + own @ self._is_default[places]
            leaks[finding] -= math.log1p(-weights[1] / weights[0])
            added[self._cause_at[places], finding] = own - _at_defaults(own, places, self._instead)
            log_weight += math.log(weights[0])
        if added[:-1].min(initial=0) < 0:  # Taking a hazard away again may round a small one off.
            self.is_exact, leaks = False, leaks + _NEARLY_ZERO
        return leaks, added[:-1], log_weight

    def _intermediates(self, nodes: Sequence[NoisyMax]) -> Intermediates:
        """Each cause pays in its gain for the chance that they all stay absent."""
        leaks, hazards, _ = self._weigh([Effect(node, np.array([1.0, 0.0])) for node in nodes])
        self.gains -= hazards.sum(axis=1)
        self.is_exact = False
        present = self._network.state_offsets[[node.scope[-1] for node in nodes]]
        return Intermediates(self._cause_at[present], leaks, hazards)

    def _bound_soft(self, effect: Effect) -> Effect:
        """Add to the gains the most that a cause can make of a finding, whatever else is drawn."""
        node, weights = effect
        assert weights is not None
        if not weights.all():
            self.is_exact, weights = False, weights.clip(_NEARLY_ZERO * weights.max())
        states, places = np.arange(len(weights)), self._network.flat_states(node)
        logs = np.log(node.draws[:-1] @ weights[np.minimum.outer(states, states)])
        ratios = (logs - _at_defaults(logs, places, self._instead)).max(axis=1)
        causes = self._cause_at[places]
        self.gains[causes[causes >= 0]] += ratios[causes >= 0]
        return Effect(node, weights)

    def _bound(self, table: Table) -> Table:
        """Add to the gains the most that a cause can multiply a table by.

        Think of the table's last variable as changing last. Then a risk factor is weighed with the
        diseases that are present already, and a disease with the worst of its risk factors.
        """
        places = [_places_of(self._plain, variable) for variable in table.scope]
        defaults = [self._is_default[own].nonzero()[0] for own in places]
        logs, last = table.logs(), len(places) - 1
        ratios = {a: logs - logs.take(at, axis=a) for a, at in enumerate(defaults) if len(at)}
        if any((ratio == math.inf).any() for ratio in ratios.values()):
            self.is_exact = False
            return self._bound(
                Table(table.scope, logs.clip(logs.max() + math.log(_NEARLY_ZERO)), True)
            )
        for axis, ratio in ratios.items():
            causes = self._cause_at[places[axis]]
            ratio = np.moveaxis(np.fmax(ratio, -CERTAIN), axis, 0)[causes >= 0]
            causes = causes[causes >= 0]
            if axis == last or last not in ratios:
                self.gains[causes] += ratio.max(axis=tuple(range(1, last + 1)))
            elif len(causes):
                most = ratio.max(axis=tuple(range(1, last)))  # By the last variable's state.
                self.gains[causes] += most[:, defaults[last][0]]
                if self.synergies is None:
                    self._budget.reserve(len(self.gains) ** 2)
                    self.synergies = np.zeros((len(self.gains), len(self.gains)))
                others = self._cause_at[places[last]]
                changes = (most - most[:, defaults[last]]).T[others >= 0]
                self.synergies[np.ix_(others[others >= 0], causes)] += changes
        return table


def log_present(hazards: Floats) -> Floats:
    """Callers silence NumPy's warning about log(0)."""
    return np.log(-np.expm1(-hazards))


def log_odds(hazards: Floats) -> Floats:
    return hazards + log_present(hazards)


def _is_positive(weights: Floats | None) -> bool:
    return weights is not None and len(weights) == 2 and weights[0] > weights[1]


def _places_of(problem: Problem, variable: int) -> Ints:
    """Return where the states that a variable has left lie in the list of all states."""
    return problem.states_of(variable) + int(problem.network.state_offsets[variable])


def _at_defaults(values: Floats, places: Ints, instead: Ints) -> Floats:
    """For each of a node's draws, the value of the draw of the same parent's default."""
    return np.asarray(values[np.arange(len(places)) + instead[places] - places])


def _one_variable_logs(problem: Problem, tables: list[Table]) -> Floats:
    """Return, by place, the sum over the tables that have one variable."""
    logs = np.full(problem.network.state_offsets[-1], -math.inf)
    logs[problem.left_places] = 0
    single = [table for table in tables if len(table.scope) == 1]
    if single:
        variables = np.array([table.scope[0] for table in single])
        cards = problem.cards[variables]
        places = (problem.cards.cumsum()[variables] - cards).repeat(cards) + ranks_within(cards)
        np.add.at(logs, problem.left_places[places], np.concatenate([t.logs() for t in single]))
    return logs
