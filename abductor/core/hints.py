"""The core's types as a type checker sees them. Each compiled module gives Cython its own.

Arrays are `Any` here, because mypy takes minutes over NumPy's types where indices are nested.
Cython checks them instead, when it compiles and at each call.
"""

from typing import Any

Int = int
Flag = bool
type Void = None
type Ints = Any
"""A flat array of 64-bit integers."""
type Floats = Any
"""A flat array of 64-bit floats."""
type States = Any
"""A matrix of 32-bit states, with a row for each explanation and a column for each variable."""
