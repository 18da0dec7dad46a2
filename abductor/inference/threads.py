"""Sharing one large operation between cores, in slices that let it stop on time."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

from abductor.inference import costs
from abductor.model.budget import Budget, Stopped


def share_out(
    budget: Budget, fill: Callable[[int, int, int], object], tasks: int, task_work: int
) -> None:
    """Call `fill(first, stop, lane)` until all tasks are done. Each thread has its own lane."""
    length = 4 * costs.CHECK_WORK // task_work + 1
    firsts = iter(range(0, tasks, length))

    def work_in(lane: int) -> None:
        with suppress(Stopped):  # The last check below raises it again.
            for first in firsts:
                fill(first, min(first + length, tasks), lane)
                budget.check()

    lanes = budget.threads if tasks * task_work >= costs.THREAD_WORK and tasks > length else 1
    helpers = []
    try:
        for lane in range(1, lanes):
            with suppress(RuntimeError):  # Where no thread can be started, this one does it all.
                (helper := Thread(target=work_in, args=[lane])).start()
                helpers.append(helper)
        work_in(0)
    finally:
        deque(firsts, maxlen=0)
        for helper in helpers:
            helper.join()
    budget.check()
