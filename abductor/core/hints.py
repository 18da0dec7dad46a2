"""The core's types as a type checker sees them. Each compiled module gives Cython its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Int = int
Flag = bool
type Void = None
type Ints = NDArray[np.integer[Any]]
"""They are 64 bits wide. A compiled function refuses any others."""
type Floats = NDArray[np.float64]
type States = NDArray[np.integer[Any]]
"""A matrix of 32-bit states, with a row for each explanation and a column for each variable."""
