"""Where a proof is out of reach, a second process breeds explanations beside the search.

Threads would not do: the tree GA is mostly Python, and would hold the interpreter's lock.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import IO

import numpy as np

from abductor.genetic.options import GeneticOptions
from abductor.genetic.tree_ga import tree_ga
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget, Stopped
from abductor.search.instance import Instance

_MEMORY = 2**28
_MOST_RANKS = 1000


class SecondCore:
    """Runs until the instance's deadline, or until it is closed. If it fails, it finds nothing."""

    def __init__(self, instance: Instance) -> None:
        self._ranking = instance.ranking
        self._found: deque[tuple[Ints, Floats]] = deque(maxlen=1)
        own = replace(instance, budget=Budget(_MEMORY), seed=instance.seed + 1)
        request = pickle.dumps((own, time.time() + instance.budget.seconds_left))
        folders = [entry for entry in sys.path if isinstance(entry, str)]  # As `import` does.
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(folders), "PYTHONSAFEPATH": "1"},
        )
        self._listener = threading.Thread(target=self._listen, args=[request], daemon=True)
        self._listener.start()

    def offer(self) -> None:
        """Give the ranking the other process's latest list."""
        if self._found:
            self._ranking.offer(*self._found.pop())

    def close(self) -> None:
        self._process.kill()
        self._listener.join()
        self.offer()

    def _listen(self, request: bytes) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError), self._process as process:
            assert process.stdin
            assert process.stdout
            process.stdin.write(request)
            process.stdin.flush()
            while True:
                self._found.append(pickle.load(process.stdout))


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    instance, end = pickle.load(requests)
    parent, seconds = os.getppid(), end - time.time()
    budget = Budget(_MEMORY, time.perf_counter() + seconds, seconds, lambda: os.getppid() != parent)
    ranking = instance.ranking
    ranking.cap(_MOST_RANKS)
    with suppress(Stopped), np.errstate(all="ignore"):
        sent = ranking.scores
        for _ in tree_ga(replace(instance, budget=budget), GeneticOptions()):
            if not np.array_equal(sent, ranking.scores):
                sent = ranking.scores
                pickle.dump((ranking.states, sent), replies)
                replies.flush()


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
