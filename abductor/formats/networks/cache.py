"""Parsed networks, kept in the user's cache folder under a hash of what they were read from.

An entry is a checksum, the length of a JSON header, that header, and all the numbers as float64.
"""

import hashlib
import json
import os
import struct
import zlib
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from abductor.model.arrays import Floats
from abductor.model.intervals import Interval
from abductor.model.network import Factor, Network
from abductor.model.noisy import NoisyMax
from abductor.model.variable import Variable

VERSION = 5
"""Raise this when an entry's layout changes, or what any file is read as."""

_PREFIX = struct.Struct("<IQ")
_FLOAT = np.dtype("<f8")
_DEFAULTS = {field.name: field.default for field in fields(Variable)}


def folder() -> Path:
    if chosen := os.environ.get("ABDUCTOR_CACHE_DIR"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("abductor", appauthor=False)


def entry_for(data: bytes, *settings: str | None) -> Path:
    """Where the network is kept that was read from `data` with these settings."""
    key = hashlib.sha256(json.dumps([VERSION, *settings]).encode())
    key.update(data)
    return folder() / f"{key.hexdigest()}.network"


def fetch(entry: Path, name: str) -> Network | None:
    """None if the entry is missing or damaged."""
    try:
        content = entry.read_bytes()
        checksum, header_size = _PREFIX.unpack_from(content)
        tables_start = _PREFIX.size + header_size
        if checksum != _checksum(entry, memoryview(content)[_PREFIX.size :]):
            return None
        header = json.loads(content[_PREFIX.size : tables_start])
        numbers = np.frombuffer(content, _FLOAT, offset=tables_start)
    except OSError, ValueError, OverflowError, struct.error:
        return None
    variables = tuple(map(_variable, header["variables"]))
    card_of = [len(variable.states) for variable in variables].__getitem__
    factors: list[Factor | NoisyMax] = []
    stop = 0
    for scope, size, *derived in header["factors"]:
        scope, shape = tuple(scope), tuple(map(card_of, scope))
        start, stop = stop, stop + size
        if derived:
            factors.append(_factor(scope, numbers[start:stop].reshape(shape), *derived))
        else:
            factors.append(NoisyMax(scope, shape, numbers[start:stop].reshape(-1, shape[-1])))
    notices, order = tuple(header["notices"]), tuple(header["elimination_order"])
    return Network(name, variables, tuple(factors), header["is_bayesian"], notices, order)


def store(entry: Path, network: Network) -> None:
    """Readers see the whole entry or none. A folder that cannot be written is no error."""
    header = {
        "variables": [
            {key: value for key, usual in _DEFAULTS.items() if (value := getattr(v, key)) != usual}
            for v in network.variables
        ],
        "factors": [
            (f.scope, f.size, *((f.is_conditional, f.log_range) if isinstance(f, Factor) else ()))
            for f in network.factors
        ],
        "is_bayesian": network.is_bayesian,
        "notices": network.notices,
        "elimination_order": [int(variable) for variable in network.elimination_order],
    }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(_PREFIX.size + len(text)) % 16)  # Keeps the tables aligned.
    body = b"".join([text, *(_table_bytes(factor) for factor in network.factors)])
    unfinished = entry.with_suffix(f".{os.urandom(8).hex()}.part")
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        try:
            with unfinished.open("xb") as file:
                file.writelines([_PREFIX.pack(_checksum(entry, body), len(text)), body])
            unfinished.replace(entry)
        finally:
            unfinished.unlink(missing_ok=True)


# Constructors would take most of a load, so these two put an object back as it was, as pickle does.


def _variable(given: dict[str, Any]) -> Variable:
    for key, value in given.items():
        if type(value) is list:
            given[key] = tuple(map(Interval._make, value) if key == "intervals" else value)
    variable = object.__new__(Variable)
    vars(variable).update(given)
    return variable


def _factor(
    scope: tuple[int, ...], table: Floats, is_conditional: bool, log_range: float
) -> Factor:
    factor, restore = object.__new__(Factor), object.__setattr__
    restore(factor, "scope", scope)
    restore(factor, "table", table)
    restore(factor, "is_conditional", is_conditional)
    restore(factor, "log_range", log_range)
    return factor


def _table_bytes(factor: Factor | NoisyMax) -> bytes:
    numbers = factor.table if isinstance(factor, Factor) else factor.draws
    return numbers.astype(_FLOAT, copy=False).tobytes()


def _checksum(entry: Path, body: bytes | memoryview) -> int:
    """Covers the name too, so that one entry cannot pass for another."""
    return zlib.crc32(body, zlib.crc32(entry.name.encode()))
