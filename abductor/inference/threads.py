"""Sharing one large operation between cores, in slices that let it stop on time."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

import numpy as np

from abductor.inference import costs
from abductor.model.budget import Budget, Stopped


def share_out(
    budget: Budget,
    fill: Callable[[int, int, int], object],
    tasks: int,
    task_work: int,
    uses_blas: bool,
) -> None:
    """Call `fill(first, stop, lane)` until all tasks are done. Each thread has its own lane."""
    length = 4 * costs.CHECK_WORK // task_work + 1
    firsts = iter(range(0, tasks, length))
    least_work = costs.THREAD_WORK * (8 if uses_blas and "threadpoolctl" not in sys.modules else 1)
    lanes = budget.threads if tasks * task_work >= least_work and tasks > length else 1
    limit = one_blas_thread if uses_blas and lanes > 1 else nullcontext

    def work_in(lane: int) -> None:
        with suppress(Stopped):  # The last check below raises it again.
            for first in firsts:
                fill(first, min(first + length, tasks), lane)
                budget.check()

    def help_in(lane: int) -> None:
        with limit(), np.errstate(all="ignore"):
            work_in(lane)

    if lanes == 1:
        work_in(0)
    else:
        from concurrent.futures import ThreadPoolExecutor

        with limit(), ThreadPoolExecutor(lanes - 1) as pool:
            helpers = [pool.submit(help_in, lane) for lane in range(1, lanes)]
            try:
                work_in(0)
            finally:
                deque(firsts, maxlen=0)
        for helper in helpers:
            helper.result()
    budget.check()


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS's threads from competing with ours. Some builds need that said in each thread."""
    from threadpoolctl import get_cached_controller

    limiter: AbstractContextManager[object] = get_cached_controller().limit(limits=1)
    return limiter
