"""Sharing the pieces of one large step between cores. NumPy lets go of the GIL while it works."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from abductor.model.budget import Budget

_FIRST_PIECES = 8  # Getting ready for threads takes as long as several pieces, once in a process.


def shared_out[Piece, Value](
    compute: Callable[[Piece, Budget], Value], pieces: Sequence[Piece], budget: Budget
) -> Iterator[Value]:
    """The value of each piece, in their order. A piece that has a thread starts no others."""
    least_pieces = 2 if "threadpoolctl" in sys.modules else _FIRST_PIECES
    if budget.threads == 1 or len(pieces) < least_pieces:
        for piece in pieces:
            budget.check()
            yield compute(piece, budget)
        return
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import get_cached_controller

    own = replace(budget, threads=1)

    def work(piece: Piece) -> Value:
        own.check()
        with np.errstate(divide="ignore", invalid="ignore"):  # Each thread has its own.
            return compute(piece, own)

    # BLAS's threads would compete with ours. Some builds keep the limit for each thread apart.
    limit_blas = partial(get_cached_controller().limit, limits=1)
    with limit_blas(), ThreadPoolExecutor(budget.threads, initializer=limit_blas) as pool:
        yield from pool.map(work, pieces)
