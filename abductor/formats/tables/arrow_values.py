"""The values of an Arrow column as pandas and polars show them, in types that JSON can hold."""

import json
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from pyarrow import types

_BRACKETS = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}
_PLAIN_KINDS = (
    types.is_integer,
    types.is_boolean,
    types.is_string,
    types.is_large_string,
    types.is_string_view,
)


def column_values(array: Any, field: Any) -> list[Any]:
    """Return the values of a column whose `field` may name one of pandas' own types."""
    if types.is_dictionary(array.type):
        distinct = column_values(array.dictionary, field)
        return [None if code is None else distinct[code] for code in array.indices.to_pylist()]
    extension, settings = _extension(field)
    if extension.startswith("pandas."):
        array = getattr(array, "storage", array)
    if types.is_float32(array.type):  # As `_converter` would, but faster.
        array = array.cast("string").cast("float64")
    values: list[Any] = array.to_pylist()
    if extension == "pandas.period":
        from pandas import Period

        frequency = settings["freq"]
        names = {n: str(Period(ordinal=n, freq=frequency)) for n in set(values) - {None}}
        return [*map(names.get, values)]
    if not any(is_kind(array.type) for is_kind in _PLAIN_KINDS):
        convert = _converter(array.type)
        values = [None if value is None else convert(value) for value in values]
    if extension == "pandas.interval":
        left, right = tuple(_BRACKETS[settings["closed"]])
        return [ends and f"{left}{ends['left']}, {ends['right']}{right}" for ends in values]
    return values


def _extension(field: Any) -> tuple[str, dict[str, Any]]:
    """Return the name and settings of a type of pandas. pyarrow knows it only once pandas has."""
    if name := getattr(field.type, "extension_name", ""):
        if not name.startswith("pandas."):
            return name, {}
        return name, json.loads(field.type.__arrow_ext_serialize__())
    metadata = field.metadata or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    if not name.startswith("pandas."):
        return name, {}
    return name, json.loads(metadata[b"ARROW:extension:metadata"])


def _converter(kind: Any) -> Callable[[Any], Any]:
    """Return the function that makes a value of this type plain."""
    if types.is_float16(kind) or types.is_float32(kind):
        narrow = np.float16 if types.is_float16(kind) else np.float32
        # By its digits, so that 0.1 stays on its side of a border.
        return lambda value: None if value is None else _plain(float(str(narrow(value))))
    if types.is_struct(kind):
        members = {field.name: _converter(field.type) for field in kind}
        return lambda value: value and {key: members[key](item) for key, item in value.items()}
    if types.is_map(kind):
        entry = _converter(kind.item_type)
        return lambda pairs: pairs and {str(_plain(key)): entry(item) for key, item in pairs}
    if types.is_nested(kind) and kind.num_fields == 1:
        element = _converter(kind.field(0).type)
        return lambda items: items and [*map(element, items)]
    return _plain


def _plain(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return text if text.encode() == value else str(value)
    return str(value)
