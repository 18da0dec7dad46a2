"""Where a proof is out of reach, a second thread breeds explanations beside the search."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from threading import Event, Thread

import numpy as np

from abductor.genetic.options import GeneticOptions
from abductor.genetic.tree_ga import tree_ga
from abductor.inference.ranking import Ranking
from abductor.inference.threads import one_blas_thread
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Stopped
from abductor.search.instance import Instance

_MEMORY = 2**28
_MOST_RANKS = 1000


class SecondThread:
    """Runs until the instance's deadline, or until it is closed. It keeps a ranking of its own."""

    def __init__(self, instance: Instance) -> None:
        self._ranking, self._closing = instance.ranking, Event()
        self._found: deque[tuple[Ints, Floats]] = deque(maxlen=1)
        ranking = Ranking(min(self._ranking.k, _MOST_RANKS), self._ranking.constraints)
        ranking.offer(self._ranking.states[:_MOST_RANKS], self._ranking.scores[:_MOST_RANKS])
        budget = replace(
            instance.budget, memory=_MEMORY, is_interrupted=self._closing.is_set, threads=1
        )
        apart = replace(instance, ranking=ranking, budget=budget, seed=instance.seed + 1)
        self._thread = Thread(target=self._breed, args=[apart], daemon=True)
        self._thread.start()

    def offer(self) -> None:
        """Give the search's ranking the thread's latest list."""
        if self._found:
            self._ranking.offer(*self._found.pop())

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self.offer()

    def _breed(self, instance: Instance) -> None:
        ranking = instance.ranking
        with suppress(Stopped, MemoryError), one_blas_thread(), np.errstate(all="ignore"):
            sent = ranking.scores
            for _ in tree_ga(instance, GeneticOptions()):
                if not np.array_equal(sent, ranking.scores):
                    sent = ranking.scores
                    self._found.append((ranking.states, sent))
