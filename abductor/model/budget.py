"""The time and the memory that a query may use."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from abductor.model.result import Stop

ENTRY_BYTES = 8
WORK_PER_SECOND = 1e9
"""Work is counted, not timed, so that runs repeat. This only judges what cannot end in time."""

_FRESH_ENTRY_SECONDS = 2e-8  # At worst: memory that the system has yet to hand over is slow.
_GRACE_SECONDS = 0.1


def bytes_needed(entries: float) -> float:
    """Tables that stay may take half of the memory: the rest is for rows and temporaries."""
    return 2 * entries * ENTRY_BYTES


class Stopped(Exception):  # noqa: N818 - It ends work early; nothing went wrong.
    """Unwinds a computation to whoever holds the best answer so far."""

    def __init__(self, reason: Stop, needed_bytes: float = 0) -> None:
        super().__init__(reason, needed_bytes)
        self.reason = reason
        self.needed_bytes = needed_bytes


def never() -> bool:
    return False


@dataclass(frozen=True, slots=True)
class Budget:
    """Long computations call `check` often, and `reserve` before they allocate."""

    memory: float = math.inf
    """In bytes."""
    deadline: float = math.inf
    """On the clock of `time.perf_counter`."""
    seconds: float = math.inf
    """The whole time allowed. Unlike what is left of it, this is the same in every run."""
    is_interrupted: Callable[[], bool] = field(default=never)
    threads: int = 1

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.perf_counter()

    def check(self, entries: float = 0) -> None:
        """Give `entries` ahead of a step that fills that many and cannot be stopped half-way."""
        if self.is_interrupted():
            raise Stopped("interrupt")
        overrun = entries * _FRESH_ENTRY_SECONDS - _GRACE_SECONDS
        if time.perf_counter() + (overrun if overrun > 0 else 0) > self.deadline:
            raise Stopped("time")

    def beside(self, entries: float) -> Budget:
        """What is left for other work while `entries` stay in memory."""
        memory = self.memory - entries * ENTRY_BYTES
        return Budget(memory, self.deadline, self.seconds, self.is_interrupted, self.threads)

    def share(self, fraction: float) -> Budget:
        """For work that may take this much of the time that is left."""
        now = time.perf_counter()
        deadline, seconds = now + fraction * (self.deadline - now), fraction * self.seconds
        return Budget(self.memory, deadline, seconds, self.is_interrupted, self.threads)

    def fits(self, entries: float) -> bool:
        return bytes_needed(entries) <= self.memory

    def reserve(self, entries: float) -> None:
        if not self.fits(entries):
            raise Stopped("memory", bytes_needed(entries))

    @property
    def scratch_entries(self) -> int:
        """How large a temporary may be. Several can be alive at once."""
        return int(max(min(self.memory / (32 * ENTRY_BYTES), 2**21), 2**6))
