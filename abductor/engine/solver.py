"""The compiled solver, through which every case is answered: alone, or in a block."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from abductor.engine.block import block_size, solve_block
from abductor.engine.settings import Settings, Watcher
from abductor.engine.solve import solve
from abductor.inference import costs
from abductor.model.budget import Budget
from abductor.model.compiled import warning_if_slow
from abductor.model.errors import AbductorError, InputError, LimitError
from abductor.model.evidence import Evidence, Finding, Labelled, combine, evidence_from
from abductor.model.network import Network
from abductor.model.query import ExplanationSet, Query
from abductor.model.result import Result

type Answer = Result | AbductorError
type Addition = Callable[[list[Result], Budget], list[Result]]
"""Adds figures, such as posteriors, to the results of one case or of a block of cases."""

_MOST_KEPT_ANSWERS, _MOST_KEPT_STATES = 4096, 1024


@dataclass(frozen=True, slots=True)
class Group:
    """Cases with the same evidence, which one answer serves."""

    numbers: list[int]
    answer: Answer | Query
    """The query, while it is still to be solved alone."""


@dataclass(frozen=True, slots=True, eq=False)
class Solver:
    """What cases share. Any number of threads may call it."""

    network: Network
    evidence: Evidence
    explain: ExplanationSet
    settings: Settings
    additions: Sequence[Addition] = ()
    _answered: dict[object, Result] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.settings.genetic.check_network(self.network)

    def __call__(
        self,
        evidence: Labelled | None = None,
        likelihood: Labelled | None = None,
    ) -> Result:
        """The result for one case, given as to `kmpe`. A recent case is not solved again."""
        start = time.perf_counter()
        findings = tuple(evidence_from(self.network, evidence, likelihood).values())
        if (result := self._answered.get(findings)) is None:
            if isinstance(query := self.query(findings), InputError):
                raise query
            result = self.solve(query)
            if result.stopped_by or self.additions or result.states.size > _MOST_KEPT_STATES:
                return result
            if len(self._answered) >= _MOST_KEPT_ANSWERS:
                self._answered.clear()
            self._answered[findings] = result
        states, log_joints = result.states.copy(), result.log_joints.copy()
        seconds = time.perf_counter() - start
        return replace(result, states=states, log_joints=log_joints, seconds=seconds)

    @warning_if_slow
    def solve(
        self, query: Query, watcher: Watcher | None = None, budget: Budget | None = None
    ) -> Result:
        """Raises `ImpossibleEvidenceError`, or `LimitError` if it stops with nothing found."""
        budget = budget or self.settings.budget(watcher)
        own = budget.share(costs.ANSWER_SHARE) if self.additions else budget
        result = solve(self.network, query, self.settings, watcher, own)
        return self._with_additions([result], budget)[0]

    def block_size(self, observable: Iterable[int]) -> int:
        variables = sorted({*observable, *self.evidence})
        return block_size(self.network, variables, self.explain, self.settings)

    @warning_if_slow
    def together(
        self, cases: Mapping[int, Sequence[Finding] | InputError], watcher: Watcher
    ) -> list[Group]:
        """Answer those of a block's cases, given by their numbers, that shared passes settle."""
        answers = {number: self.query(findings) for number, findings in cases.items()}
        queries = [query for query in answers.values() if isinstance(query, Query)]
        budget = replace(self.settings.budget(watcher, len(queries)), threads=1)
        try:
            with np.errstate(all="ignore"):
                results = solve_block(self.network, queries, self.settings, budget)
            added = iter(self._with_additions([result for result in results if result], budget))
            results = [result and next(added) for result in results]
        except Exception:  # Alone, the case that caused it fails and the others are answered.
            results = [None] * len(queries)
        settled = iter(results)
        return [
            Group([number], (next(settled) or answer) if isinstance(answer, Query) else answer)
            for number, answer in answers.items()
        ]

    def alone(self, number: int, query: Query, watcher: Watcher) -> Answer:
        """The seed depends on nothing but the batch's seed and the case's number."""
        seed = np.random.SeedSequence([self.settings.seed, number]).generate_state(1, np.uint64)[0]
        settings = replace(self.settings, seed=int(seed), threads=1)  # Cores go to rows.
        try:
            return replace(self, settings=settings).solve(query, watcher)
        except AbductorError as error:
            return error.with_traceback(None)  # Its frames would keep the search's tables alive.
        except MemoryError:
            return LimitError("the machine ran out of memory; lower --memory-limit or --jobs")
        except Exception as error:
            return AbductorError(f"a fault in abductor failed this case: {error!r}")

    def query(self, findings: Sequence[Finding] | InputError) -> Query | InputError:
        if isinstance(findings, InputError):
            return findings
        try:
            evidence = combine(self.network, [*self.evidence.values(), *findings])
        except InputError as error:
            return error
        return self.explain.given(self.network, evidence)

    def _with_additions(self, results: list[Result], budget: Budget) -> list[Result]:
        for add in self.additions if results else ():
            results = add(results, budget)
        return results
