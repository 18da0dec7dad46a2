"""How to answer a query: the method, how many explanations, and within what limits."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from abductor.engine.memory import format_size, parse_size, working_memory
from abductor.engine.methods import METHODS
from abductor.genetic.options import GeneticOptions
from abductor.inference.costs import Tuning
from abductor.model.budget import Budget, Stopped, never
from abductor.model.errors import InputError, LimitError
from abductor.model.filter import Filter

DEFAULT_K = 10
MOST_K = 10_000_000
DEFAULT_K_FOR_MASS = 100_000
_MOST_THREADS = 4
_SUM_NOTHING = "explain the variables that are now summed out too, as -x '*' does"


@dataclass(frozen=True, slots=True)
class Settings:
    """None stands for the default, which may depend on the other settings."""

    k: int | None = None
    mass: float | None = None
    method: str = "auto"
    seed: int = 0
    time_limit: float | None = None
    memory_limit: int | None = None
    threads: int | None = field(default=None, repr=False)
    """For the largest contractions. The answer is the same with any number."""
    genetic: GeneticOptions = field(default_factory=GeneticOptions)
    filter: Filter = field(default_factory=Filter, repr=False)
    joint_only: bool = field(default=False, repr=False)
    """Whether to leave out P(evidence), and so the probabilities."""
    posteriors: bool = field(default=False, repr=False)
    tuning: Tuning = field(default=Tuning(), repr=False)

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(
                f"there is no method {self.method!r}; choose from {', '.join(METHODS)}"
            )
        if self.k is not None and not (1 <= self.k <= MOST_K and self.k == int(self.k)):
            raise InputError(f"k must be a whole number from 1 to the limit of {MOST_K:,}")
        if self.mass is not None and not 0 < self.mass <= 1:
            raise InputError("the mass must be above 0 and at most 1, such as 0.95")
        if self.seed < 0:
            raise InputError("the seed must not be negative")
        if self.time_limit is not None and not self.time_limit > 0:
            raise InputError("the time limit must be above 0 seconds; inf means none")
        if self.memory_limit is not None and not self.memory_limit > 0:
            raise InputError("the memory limit must be above 0")
        if self.joint_only and self.mass is not None:
            raise InputError("--mass needs P(evidence), which --joint-only leaves out")
        if self.filter and not METHODS[self.method].proves:
            raise InputError(
                f"--method {self.method} cannot keep to --max-faults, --minimal or --distance; "
                "use auto or exact"
            )
        self.genetic.check_use(self.method)

    @property
    def most_explanations(self) -> int:
        return int(self.k or (DEFAULT_K if self.mass is None else DEFAULT_K_FOR_MASS))

    @property
    def seconds(self) -> float:
        return self.time_limit or METHODS[self.method].seconds

    @property
    def memory(self) -> float:
        """In bytes. No limit given is ever above what the process can really have."""
        return working_memory(self.memory_limit)

    def can_have_more_memory(self, needed_bytes: float = 0) -> bool:
        """Return whether a higher memory limit would give more room, and enough for a need."""
        most = working_memory(math.inf)
        return self.memory < most and needed_bytes <= most

    def budget(self, watcher: Watcher | None = None, cases: int = 1) -> Budget:
        """For work that starts now."""
        seconds, memory = cases * self.seconds, self.memory
        deadline = time.perf_counter() + seconds
        is_interrupted = (watcher or Watcher()).is_interrupted
        return Budget(memory, deadline, seconds, is_interrupted, self.threads or _threads())


@dataclass(frozen=True, slots=True)
class Progress:
    stage: str
    """The name of the last move."""
    found: int
    proved: int


@dataclass(frozen=True, slots=True)
class Watcher:
    """How a caller follows a query, and ends it early with the best so far."""

    is_interrupted: Callable[[], bool] = field(default=never)
    on_progress: Callable[[Progress], None] | None = None


def settings_from(**options: Any) -> Settings:
    """Return the settings of flat keywords, of which None is the default. A typo is a TypeError."""

    def take(kind: Any) -> dict[str, Any]:
        taken = {name: options.pop(name) for name in options.keys() & kind.__slots__}
        return {name: value for name, value in taken.items() if value is not None}

    genetic, filter = GeneticOptions(**take(GeneticOptions)), Filter(**take(Filter))
    if isinstance(options.get("memory_limit"), str):
        options["memory_limit"] = parse_size(options["memory_limit"])
    known = take(Settings)
    return Settings(**known, **options, genetic=genetic, filter=filter)


def limit_error(
    failure: str, stop: Stopped, settings: Settings, otherwise: str = _SUM_NOTHING
) -> LimitError:
    """Return the error that adds to `failure`, which says what was not done, why and the way out.

    `otherwise` is the way out where no limit that this machine can honour would do.
    """
    if stop.reason == "interrupt":
        return LimitError(f"{failure} before the interruption")
    if stop.reason == "time":
        return LimitError(f"{failure} in {settings.seconds:g} s; raise --time-limit")
    if not settings.can_have_more_memory(stop.needed_bytes):
        return LimitError(f"{failure}: it needs more memory than this machine has; {otherwise}")
    need = "more"
    if stop.needed_bytes > settings.memory:
        need = f"at least {format_size(stop.needed_bytes)}"
    limit = format_size(settings.memory)
    return LimitError(f"{failure} in {limit} of memory: it needs {need}; raise --memory-limit")


@cache
def _threads() -> int:
    """One for each core that this process may use, unless OMP_NUM_THREADS says fewer."""
    cores = os.process_cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores or 1, int(asked) or 1 if asked.isdecimal() else _MOST_THREADS, _MOST_THREADS)
