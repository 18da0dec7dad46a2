"""Sharing one operation between threads."""

import threading

import pytest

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

    share_out(Budget(threads=3), fill, TASKS, TASK_WORK)
    assert sorted(done) == list(range(TASKS))
    assert [len(threads[lane]) for lane in range(3)] == [1, 1, 1]
    assert len(set.union(*threads.values())) == 3


def test_an_interruption_stops_every_thread():
    slices, before = [], threading.active_count()
    budget = Budget(threads=3, is_interrupted=lambda: len(slices) >= 5)
    with pytest.raises(Stopped, match="interrupt"):
        share_out(budget, lambda *each: slices.append(each), TASKS, TASK_WORK)
    assert 5 <= len(slices) <= 7
    assert threading.active_count() == before


def test_the_work_is_done_where_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    done = []
    share_out(Budget(threads=3), lambda a, b, _: done.extend(range(a, b)), TASKS, TASK_WORK)
    assert done == list(range(TASKS))
