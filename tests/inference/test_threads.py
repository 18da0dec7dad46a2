"""Sharing a step between threads."""

import threading

import threadpoolctl

from abductor.inference.threads import shared_out
from abductor.model.budget import Budget


def test_each_thread_limits_blas_for_itself(monkeypatch):
    """A BLAS that is built on OpenMP keeps a limit for each thread."""
    limited, limit = set(), threadpoolctl.ThreadpoolController.limit

    def recording(controller, **options):
        limited.add(threading.get_ident())
        return limit(controller, **options)

    monkeypatch.setattr(threadpoolctl.ThreadpoolController, "limit", recording)
    workers = set(shared_out(lambda *_: threading.get_ident(), range(16), Budget(threads=2)))
    assert threading.get_ident() not in workers
    assert workers <= limited
