"""Packing work for another process, with any functions of the user's that it could not import."""

import io
import pickle
from types import FunctionType
from typing import Any

import cloudpickle

from abductor.model.errors import InputError


def pickled(work: object) -> bytes:
    """Return `work` as bytes that `pickle.loads` reads."""
    file = io.BytesIO()
    try:
        _Pickler(file).dump(work)
    except (TypeError, pickle.PicklingError) as error:
        cause = f"your function cannot be sent to a worker ({error})"
        raise InputError(f"{cause}; give jobs=1 to run it in this process") from None
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        """Leave out annotations that name what only a type checker imports."""
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, FunctionType):
                raise
            return super().reducer_override(_without_annotations(value))


def _without_annotations(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
        function.__kwdefaults__,
    )
    copy.__dict__.update(function.__dict__)
    return copy
