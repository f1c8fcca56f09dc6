"""Type aliases."""

from typing import Any, TypeAlias

from numpy.random import RandomState
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

#: What `random_state` takes.
Seed: TypeAlias = int | RandomState | None

#: A 2-D array or a CSR matrix.
Matrix: TypeAlias = Any

#: Rows as users pass them: an array, a frame, nested lists or any sparse format.
MatrixLike: TypeAlias = Any
