"""The core's types as a type checker sees them. Each compiled module gives Cython its own."""

import numpy as np
from numpy.typing import NDArray

type Int = int
type Flag = bool
type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type States = NDArray[np.int32]
"""A matrix with a row for each explanation and a column for each maxed variable."""
