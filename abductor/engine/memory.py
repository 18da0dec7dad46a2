"""How much memory work may take, and sizes as users write them."""

import gc
import math
import os
import re
import sys
from contextlib import suppress
from functools import cache
from itertools import accumulate

from abductor.model.errors import InputError

if sys.platform != "win32":
    import resource

DEFAULT_MEMORY = 4 * 2**30
INTERPRETER_MEMORY = 150 * 2**20
"""What a process needs beside its working memory."""
_LEAST_MEMORY, _AMPLE_MEMORY = 2**24, 2**30

_share = math.inf


def working_memory(limit: float | None = None) -> float:
    """In bytes: the `limit` that was asked for, as far as this process can really have it."""
    room = min(machine_memory(), _share, _room_under_ulimit()) - INTERPRETER_MEMORY
    return min(limit or DEFAULT_MEMORY, max(room, _LEAST_MEMORY))


def confine(share: float) -> None:
    """Tell a worker process how many bytes are its own, of a machine that others use too."""
    global _share
    _share = share


@cache
def machine_memory() -> float:
    """The machine's memory, or the tightest limit of the control groups that hold this process."""
    if not hasattr(os, "sysconf"):
        return math.inf
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for line in _system_file("/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in accumulate(group.rstrip("/").split("/"), "{}/{}".format):
                text = _system_file(f"/sys/fs/cgroup/{controllers}{folder}/{name}").strip()
                sizes += [int(text)] if text.isdigit() else []
    return min(sizes)


def memory_in_use(kind: str = "VmHWM") -> int:
    """Bytes by Linux's name for them, the peak in RAM by default. Other systems give 0."""
    match = re.search(rf"{kind}:\s*(\d+) kB", _system_file("/proc/self/status"))
    return int(match[1]) * 1024 if match else 0


def _system_file(path: str) -> str:
    """Empty where the system has none. A first query would wait 0.3 ms longer for pathlib."""
    with suppress(OSError), open(path, "rb") as file:  # noqa: PTH123
        return file.read().decode(errors="replace")
    return ""


@cache
def _room_under_ulimit() -> float:
    """`ulimit -v` and `-d` also count what libraries have reserved and may never touch."""
    if sys.platform == "win32":
        return math.inf
    room = math.inf
    for which, kind in (resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData"):
        if (limit := resource.getrlimit(which)[0]) != resource.RLIM_INFINITY:
            room = min(room, limit - memory_in_use(kind))
    return room


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep freed blocks for reuse, as it does up to the largest that it has seen.

    Until then every large temporary costs page faults, which can take longer than its use.
    """
    if working_memory() >= _AMPLE_MEMORY:
        bytes(31 * 2**20)  # Its pages are never touched.


def collect_seldom() -> None:
    """For a process of our own: seeking cycles would take a tenth of its time."""
    gc.set_threshold(50_000)


def parse_size(text: str) -> int:
    """Bytes from `500M`, `4G`, `1.5GiB` and the like, in powers of 1024."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([KMGT])I?B?|B)\s*", text.upper())
    if not match:
        raise InputError(f"{text!r} is not a size with a unit, such as 500M or 4G")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))


def format_size(size: float) -> str:
    """The reverse of `parse_size`, rounded up."""
    if size >= 2**50:
        return "over 1000T"
    power = max((int(size).bit_length() - 1) // 10, 0)
    return f"{math.ceil(10 * size / 1024**power) / 10:g}{'BKMGT'[power]}"
