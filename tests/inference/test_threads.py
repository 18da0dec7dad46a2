"""Sharing one operation between threads."""

import threading

import pytest
import threadpoolctl

from abductor.inference import costs
from abductor.inference.threads import share_out
from abductor.model.budget import Budget, Stopped

TASKS, TASK_WORK = 1000, costs.THREAD_WORK


def test_each_task_is_done_once_and_each_thread_has_its_own_lane():
    done, threads, everyone = [], {}, threading.Barrier(3, timeout=60)

    def fill(first, stop, lane):
        if lane not in threads:
            everyone.wait()
        threads.setdefault(lane, set()).add(threading.get_ident())
        done.extend(range(first, stop))

    share_out(Budget(threads=3), fill, TASKS, TASK_WORK, uses_blas=False)
    assert sorted(done) == list(range(TASKS))
    assert [len(threads[lane]) for lane in range(3)] == [1, 1, 1]
    assert len(set.union(*threads.values())) == 3


def test_an_interruption_stops_every_thread():
    slices, before = [], threading.active_count()
    budget = Budget(threads=3, is_interrupted=lambda: len(slices) >= 5)
    with pytest.raises(Stopped, match="interrupt"):
        share_out(budget, lambda *each: slices.append(each), TASKS, TASK_WORK, uses_blas=False)
    assert 5 <= len(slices) <= 7
    assert threading.active_count() == before


def test_each_thread_limits_blas_for_itself(monkeypatch):
    """A BLAS that is built on OpenMP keeps a limit for each thread."""
    limited, workers, limit = set(), set(), threadpoolctl.ThreadpoolController.limit
    both = threading.Barrier(2, timeout=60)

    def recording(controller, **options):
        limited.add(threading.get_ident())
        return limit(controller, **options)

    def fill(*_):
        if threading.get_ident() not in workers:
            both.wait()
        workers.add(threading.get_ident())

    monkeypatch.setattr(threadpoolctl.ThreadpoolController, "limit", recording)
    share_out(Budget(threads=2), fill, TASKS, TASK_WORK, uses_blas=True)
    assert len(workers) == 2
    assert workers <= limited


def test_an_error_in_another_thread_is_raised():
    both = threading.Barrier(2, timeout=60)

    def fill(first, stop, lane):
        if first < 2:
            both.wait()
        if lane:
            raise MemoryError

    with pytest.raises(MemoryError):
        share_out(Budget(threads=2), fill, TASKS, TASK_WORK, uses_blas=False)
