"""One case on its way to a result: running the method, and keeping to the limits."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from abductor.engine.answer import result_of
from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.engine.methods import METHODS
from abductor.engine.settings import DEFAULT_K, Progress, Settings, Watcher, limit_error
from abductor.inference import costs
from abductor.inference.problem import prune, weights_of
from abductor.inference.ranking import Ranking
from abductor.model.budget import Budget, Stopped
from abductor.model.compiled import note_time_limit
from abductor.model.errors import AbductorError, LimitError
from abductor.model.network import Network
from abductor.model.query import Query
from abductor.model.result import TIE, Result
from abductor.search.filters import filtered
from abductor.search.instance import Instance, Move

_FIRST_STAGE = 64
_ONE_STAGE_RANKS = 2048
_ONE_STAGE_STATES = 10**6
_STAGE_GROWTH = 32


def solve(
    network: Network,
    query: Query,
    settings: Settings,
    watcher: Watcher | None = None,
    budget: Budget | None = None,
) -> Result:
    """Raises `ImpossibleEvidenceError`, or `LimitError` when it is stopped with nothing found."""
    watcher = watcher or Watcher()
    budget = budget or settings.budget(watcher)
    with np.errstate(all="ignore"):
        return _Case(network, query, settings, watcher, budget).result()


class _Case:
    def __init__(
        self,
        network: Network,
        query: Query,
        settings: Settings,
        watcher: Watcher,
        budget: Budget,
    ) -> None:
        self._start = time.perf_counter()
        self._network, self._query, self._settings = network, query, settings
        self._watcher, self._budget = watcher, budget
        self._method = METHODS[settings.method]
        weights = weights_of(network, [query.evidence])
        problem = prune(network, weights, query.explain)
        self._k = settings.most_explanations
        self._ranking = ranking = Ranking(1)
        self._evidence = ProbabilityOfEvidence(network, weights)
        self._instance = Instance(problem, weights, ranking, budget, settings.seed, settings.tuning)

    def result(self) -> Result:
        stop = _attempt(self._run)
        _attempt(self._sum_evidence)
        _attempt(lambda: self._sum_around_best(self._budget))
        if stop and self._budget.is_interrupted():
            stop = Stopped("interrupt")
        if not len(self._ranking.scores):
            raise self._failure(stop)
        result = result_of(
            self._network,
            self._query,
            self._settings,
            self._ranking,
            self._log_evidence,
            time.perf_counter() - self._start,
            stopped_by=stop.reason if stop else None,
        )
        if self._log_evidence is None and not self._settings.joint_only:
            return replace(result, log_evidence_bounds=self._evidence.bounds(self._ranking.scores))
        return result

    @property
    def _log_evidence(self) -> float | None:
        return None if self._evidence.logs is None else float(self._evidence.logs[0])

    def _run(self) -> None:
        ranking, report = self._ranking, self._watcher.on_progress
        stages = self._stages()
        ranking.grow(k := next(stages))
        if not self._method.proves:  # It will use up any time that it has.
            self._sum_evidence(share=1 / 10)
        run = partial(self._method.run, options=self._settings.genetic)
        budget, is_past_half = self._budget, False
        for move in filtered(self._instance, self._settings.filter, self._query.normal, run):
            self._sum_evidence(1 / 3, move)
            if not is_past_half and (is_past_half := budget.seconds_left < budget.seconds / 2):
                self._sum_around_best(budget.beside(move.stored))  # The end may leave no time.
            if ranking.is_exhausted:
                return
            if report:
                report(Progress(move.name, len(ranking.scores), ranking.proved))
            if ranking.k == k < self._k and (ranking.is_settled or self._is_late()):
                ranking.grow(k := next(stages, k))
        if ranking.k < k:
            raise Stopped("memory")

    def _stages(self) -> Iterator[int]:
        """The values of K to prove in turn, so that asking for more never gives less."""
        ranking, mass = self._ranking, self._settings.mass
        if mass is None or not self._method.proves:
            stages, genes = [self._k], len(self._query.explain) + 1
            most = max(min(_ONE_STAGE_RANKS, _ONE_STAGE_STATES // genes), _FIRST_STAGE)
            while self._method.proves and stages[-1] > most:
                stages.append(stages[-1] // _STAGE_GROWTH)
            yield from reversed(stages)
            return
        yield min(DEFAULT_K, self._k)
        self._sum_evidence()
        while self._log_evidence is not None and ranking.k < self._k:
            probabilities = np.exp(ranking.scores - self._log_evidence)
            missing = mass - probabilities.sum()
            if missing <= TIE and mass < 1:
                return
            at_least = missing / max(probabilities[-1], 1 / self._k, 1e-300)
            yield min(int(4 * ranking.k + min(2 * max(at_least, 0), 60 * ranking.k)), self._k)

    def _is_late(self) -> bool:
        budget = self._budget
        is_late = budget.seconds_left < (1 - costs.STAGES_SHARE) * budget.seconds
        return is_late and self._settings.mass is None

    def _sum_evidence(self, share: float = 1, move: Move | None = None) -> None:
        if self._evidence.logs is None and not self._settings.joint_only:
            budget = self._budget
            if self._evidence.compute(budget, move, share * budget.seconds_left) is None:
                self._evidence.narrow(budget.beside(move.stored) if move else budget)
        if (log_evidence := self._log_evidence) == -math.inf:
            self._ranking.tighten(-math.inf)
        elif log_evidence is not None and self._method.proves and not self._ranking.is_settled:
            self._ranking.tighten_by_mass(log_evidence)

    def _sum_around_best(self, budget: Budget) -> None:
        if self._evidence.logs is None and len(self._ranking.scores):
            best = zip(self._query.explain, self._ranking.states[0].tolist(), strict=True)
            self._evidence.sum_around(dict(best), budget)

    def _failure(self, stop: Stopped | None) -> AbductorError:
        if self._ranking.is_exhausted:
            from abductor.engine.conflict import impossible

            evidence, most = self._query.evidence, self._settings.filter.max_faults
            return impossible(self._network, evidence, self._budget, most)
        if stop:
            return limit_error("no explanation was found", stop, self._settings)
        return LimitError(
            f"{self._settings.method} found no possible explanation; try --method auto"
        )


def _attempt(work: Callable[[], None]) -> Stopped | None:
    try:
        work()
    except Stopped as stop:
        if stop.reason == "time":
            note_time_limit()
        return stop.with_traceback(None)  # Its frames would keep the tables alive.
    except MemoryError:
        return Stopped("memory")
    return None
