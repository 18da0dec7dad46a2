"""Many seeded runs of some methods on one query, scored against the exact answer."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, product

import numpy as np

from abductor.batch.pools import Workers
from abductor.engine.memory import format_size
from abductor.engine.methods import METHODS
from abductor.engine.settings import Settings, Watcher, settings_from
from abductor.engine.solve import solve
from abductor.experiments.experiment import Experiment, Variant
from abductor.experiments.measures import MEASURES, Measures
from abductor.inference.problem import prune, weights_of
from abductor.inference.ranking import Ranking
from abductor.model.arrays import Floats
from abductor.model.budget import Stopped
from abductor.model.errors import LimitError
from abductor.model.network import Network
from abductor.model.result import Result
from abductor.search.instance import Instance

_ROWS = 10
_WARMING_MOVES = 3


@dataclass(frozen=True, slots=True, eq=False)
class Runs:
    """What one variant's runs measured."""

    variant: Variant
    values: Floats
    """(runs, generations from 0, `MEASURES`). A run that ended early keeps its last values.

    For `auto` and `exact`, each move of the search counts as a generation."""

    def __getitem__(self, measure: str) -> Floats:
        """(runs, generations from 0)."""
        return self.values[:, :, MEASURES.index(measure)]

    def mean(self, measure: str) -> Floats:
        """For each generation; NaN where the measure has no meaning in some run."""
        means: Floats = self[measure].mean(axis=0)
        return means

    def deviation(self, measure: str) -> Floats:
        """The standard deviation over the runs, for each generation."""
        deviations: Floats = self[measure].std(axis=0, ddof=min(len(self.values) - 1, 1))
        return deviations

    def at(self, measure: str, axis: str, points: Floats) -> Floats:
        """(runs, points): what each run had when `axis`, such as seconds, reached each point."""
        values = np.pad(self[measure], ((0, 0), (1, 0)), constant_values=math.nan)
        places = [along.searchsorted(points, "right") for along in self[axis]]
        return np.take_along_axis(values, np.array(places), axis=1)

    def generations(self, every: int | None = None) -> list[int]:
        """Those to report: the start, the last, and every so many between."""
        last = self.values.shape[1] - 1
        return [*range(0, last, every or max(math.ceil(last / _ROWS), 1)), last]


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    experiment: Experiment
    reference: Result
    runs: dict[str, Runs]
    """By the variant's name."""

    @property
    def is_proved(self) -> bool:
        """If not, the measures are against the best list found, and a mass can pass 100."""
        return self.reference.complete

    @property
    def run_count(self) -> int:
        """Fewer than the experiment asked for, if it was interrupted."""
        return len(next(iter(self.runs.values())).values)


def run_experiment(
    network: Network,
    experiment: Experiment,
    workers: Workers,
    watcher: Watcher,
    notify: Callable[[str], object],
    on_run: Callable[[], object] = lambda: None,
) -> Comparison:
    """The variants take turns, seed by seed; an interruption keeps the rounds that are whole."""
    exact = settings_from(k=experiment.k, memory_limit=experiment.memory_limit)
    variants = experiment.variants
    for listed in experiment.listed:  # A grid may repeat each schedule thousands of times.
        listed.options.check_network(network)
    for variant in variants:
        if any(map(callable, variant.options.given.values())) and workers == Workers():
            workers = Workers(jobs=1)  # Users' functions may not be fit to send to a worker.
    timed = replace(exact, time_limit=experiment.time_limit, threads=1)
    settings = [replace(timed, method=each.method, genetic=each.options) for each in variants]
    query = experiment.explain.given(network, experiment.evidence)
    exact = replace(exact, time_limit=experiment.reference_time_limit)
    reference = solve(network, query, exact, watcher)
    seeds = range(experiment.seed, experiment.seed + experiment.runs)
    tasks, rounds = product(seeds, range(len(variants))), defaultdict[int, dict[int, Floats]](dict)

    def save(reply: tuple[int, int, Floats]) -> int:
        seed, number, trace = reply
        if not watcher.is_interrupted():
            rounds[seed][number] = trace
            on_run()
        return 1

    size = len(seeds) * len(variants)
    workers.run(
        _Runner(reference, settings), lambda _: next(tasks, None), save, size, watcher, notify
    )
    whole = range(
        seeds.start, next(s for s in count(seeds.start) if len(rounds[s]) < len(variants))
    )
    if not whole:
        raise LimitError("interrupted before every method had finished a run")
    runs = {
        variant.name: Runs(variant, _padded([rounds[seed][number] for seed in whole]))
        for number, variant in enumerate(variants)
    }
    return Comparison(experiment, reference, runs)


class _Runner:
    """Makes the run of a seed and a variant's number, in whatever process it is sent to."""

    def __init__(self, reference: Result, settings: Sequence[Settings]) -> None:
        self._network, self._query = reference.network, reference.query
        self._measures, self._settings = Measures(reference), settings
        self._warm: set[tuple[int, str]] = set()

    def __call__(self, task: tuple[int, int], watcher: Watcher) -> tuple[int, int, Floats]:
        seed, number = task
        settings = replace(self._settings[number], seed=seed)
        with np.errstate(all="ignore"):
            if (key := (os.getpid(), settings.method)) not in self._warm:
                self._warm.add(key)  # An untimed start, or this run would pay for late imports.
                list(islice(self._trace(settings, watcher), _WARMING_MOVES))
            return seed, number, np.array(list(self._trace(settings, watcher)))

    def _trace(self, settings: Settings, watcher: Watcher) -> Iterator[list[float]]:
        """The measures after each move. The run's clock is its processor time, with its set-up."""
        method, ranking = METHODS[settings.method], Ranking(settings.most_explanations)
        start = time.thread_time()

        def measured() -> list[float]:
            nonlocal start
            seconds = time.thread_time() - start
            values = self._measures.of(ranking, seconds)
            start = time.thread_time() - seconds
            return values

        def is_over() -> bool:
            return watcher.is_interrupted() or time.thread_time() - start > settings.seconds

        budget = settings.budget(watcher)
        if not method.proves:  # The search plans by its deadline, so it keeps the wall clock.
            budget = replace(budget, deadline=math.inf, is_interrupted=is_over)
        weights = weights_of(self._network, [self._query.evidence])
        problem = prune(self._network, weights, self._query.explain)
        instance = Instance(problem, weights, ranking, budget, settings.seed)
        try:
            for _ in method.run(instance, settings.genetic):
                yield measured()
        except Stopped as stopped:
            if stopped.reason == "memory" and not method.proves:
                raise LimitError(
                    f"a run of {settings.method} needs about {format_size(stopped.needed_bytes)} "
                    "of memory; raise --memory-limit, or lower --population"
                ) from None
            yield measured()


def _padded(traces: Sequence[Floats]) -> Floats:
    generations = np.arange(max(map(len, traces)))
    return np.stack([trace.take(generations, axis=0, mode="clip") for trace in traces])
