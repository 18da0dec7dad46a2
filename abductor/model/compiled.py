"""Whether the core is compiled, and telling the user once where that is why a run is slow."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from threading import Lock, Timer

from abductor.core import space
from abductor.model.shipped import SOURCE_PREFIX

IS_COMPILED = not space.__file__.endswith(".py")

_SLOW_SECONDS = 1
_ADVICE = (
    "abductor's core is not compiled, so it runs up to several hundred times slower. Install a C "
    "compiler and Python's headers, and then abductor again, as in "
    "`uv tool install --reinstall --no-cache --python 3.14 .` in a clone."
)


@dataclass(slots=True)
class _Slowness:
    """What this process has seen of it."""

    seconds: float = 0
    has_hit_limit: bool = False
    telling: Lock = field(default_factory=Lock)
    """Whoever takes this tells the user. It is never released."""

    def is_to_be_told(self) -> bool:
        is_slow = self.has_hit_limit or self.seconds > _SLOW_SECONDS
        return is_slow and self.telling.acquire(blocking=False)


_slowness = _Slowness()


def note_time_limit() -> None:
    """Take note that a query ran out of time, which makes even a short run a slow one."""
    _slowness.has_hit_limit = True


def warning_if_slow[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make an uncompiled core warn, once a query has hit its limit or all have taken a second."""
    if IS_COMPILED:
        return function
    from multiprocessing import parent_process

    @wraps(function)
    def timed(*arguments: P.args, **options: P.kwargs) -> R:
        before, start = _slowness.seconds, time.perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            _slowness.seconds = before + time.perf_counter() - start
            if (
                not parent_process() and _slowness.is_to_be_told()
            ):  # Workers leave it to the parent.
                warnings.warn(_ADVICE, skip_file_prefixes=(SOURCE_PREFIX,))

    return timed


@contextmanager
def noting_if_slow(tell: Callable[[str], None]) -> Iterator[None]:
    """In place of that warning, `tell` as soon as the block has taken a second, or at its end."""
    if IS_COMPILED or not _slowness.telling.acquire(blocking=False):
        yield
        return
    once = Lock()

    def tell_once() -> None:
        if once.acquire(blocking=False):
            tell(_ADVICE)

    timer = Timer(_SLOW_SECONDS, tell_once)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if _slowness.has_hit_limit:
            tell_once()
