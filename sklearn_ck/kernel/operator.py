"""Any scikit-learn kernel as solvers see it: `gram`, `diag` and `matmul` on checked rows.

Solvers test no kernel's type: that is done here. Every operator is the kernel's two-argument form,
which is what predictions use; a `WhiteKernel` term is therefore zero.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.gaussian_process import kernels as sk

from .._base.inputs import dense
from .._base.memory import slices
from .._base.types import Array, Matrix
from .cost import estimate_seconds, is_costly, warn_if_long
from .gram import compute_gram
from .kernels import ConjugateKernel, NeuralTangentKernel, SkeletonKernel, resolve
from .product import compute_products
from .spheres.plan import is_steep

#: For others' kernels `matmul` holds a block of this many rows and columns: 75 MB.
_BLOCK = 3072


class Operator(ABC):
    """A kernel K on checked rows."""

    @abstractmethod
    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        """Return K(X, Y) in a fresh float64 array. None is `X`."""

    @abstractmethod
    def diag(self, X: Matrix) -> Array:
        """Return K(x, x) for each row."""

    def matmul(self, X: Matrix, Y: Matrix, V: Array) -> Array:
        """Return K(X, Y)·V, without holding K(X, Y)."""
        warn_if_long(self.seconds(X.shape[0] * Y.shape[0]), f"Predicting {X.shape[0]:,} rows")
        return self.exchange(X, Y, V, np.empty((X.shape[0], 0)))[0]

    def exchange(self, X: Matrix, Y: Matrix, V: Array, U: Array) -> tuple[Array, Array]:
        """Return K(X, Y)·V and K(Y, X)·U, for the price of one."""
        there, back = np.zeros((X.shape[0], V.shape[1])), np.zeros((Y.shape[0], U.shape[1]))
        for rows in slices(X.shape[0], _BLOCK):
            for columns in slices(Y.shape[0], _BLOCK):
                block = self.gram(X[rows], Y[columns])
                there[rows] += block @ V[columns]
                back[columns] += block.T @ U[rows]
                del block
        return there, back

    def seconds(self, n_pairs: int) -> float:
        """Return the rough time of so many entries on one core, or 0 if they are cheap."""
        return 0.0

    def is_costly(self) -> bool:
        """Return whether its entries are worth keeping, and spreading over workers."""
        return False

    def single_precision(self) -> Operator | None:
        """Return this kernel with its inner products in float32, if that does it no harm."""
        return None


def operator_of(kernel: sk.Kernel) -> Operator:
    """Return a kernel's operator. Sums, products and powers of ours keep sparse rows sparse."""
    operator = _parse(kernel)
    return operator if isinstance(operator, _Ours) else _Finite(kernel, operator)


def _parse(kernel: sk.Kernel) -> Operator:
    kind = type(kernel)  # A subclass of one of scikit-learn's kernels may compute anything.
    if isinstance(kernel, SkeletonKernel):
        return _Ours(kernel)
    if kind in (sk.Sum, sk.Product):
        combine = np.add if kind is sk.Sum else np.multiply
        return _Combination(combine, _parse(kernel.k1), _parse(kernel.k2))
    if kind is sk.Exponentiation:
        return _Combination(np.power, _parse(kernel.kernel), _Constant(kernel.exponent))
    if kind in (sk.ConstantKernel, sk.WhiteKernel):
        return _Constant(kernel.constant_value if kind is sk.ConstantKernel else 0.0)
    return _Foreign(kernel)


@dataclass(frozen=True)
class _Ours(Operator):
    kernel: SkeletonKernel

    _dtype: ClassVar[type] = np.float64

    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        return self.kernel(X, Y)

    def diag(self, X: Matrix) -> Array:
        return self.kernel.diag(X)

    def exchange(self, X: Matrix, Y: Matrix, V: Array, U: Array) -> tuple[Array, Array]:
        if type(self.kernel) not in (ConjugateKernel, NeuralTangentKernel):
            return super().exchange(X, Y, V, U)
        architecture = resolve(self.kernel)
        return compute_products(architecture, X, Y, V, U, self._dtype)

    def seconds(self, n_pairs: int) -> float:
        return estimate_seconds(resolve(self.kernel), n_pairs)

    def is_costly(self) -> bool:
        return is_costly(resolve(self.kernel))

    def single_precision(self) -> Operator | None:
        architecture = resolve(self.kernel)
        plain = type(self.kernel) is ConjugateKernel and architecture.on_spheres
        return _OursInSingle(self.kernel) if plain and not is_steep(architecture) else None


class _OursInSingle(_Ours):
    _dtype = np.float32

    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        return compute_gram(resolve(self.kernel), X, Y, self._dtype)


@dataclass(frozen=True)
class _Constant(Operator):
    value: float

    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        return np.full((X.shape[0], (X if Y is None else Y).shape[0]), self.value, np.float64)

    def diag(self, X: Matrix) -> Array:
        return np.full(X.shape[0], self.value, np.float64)


@dataclass(frozen=True)
class _Combination(Operator):
    combine: np.ufunc
    left: Operator
    right: Operator

    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        return self._combined(lambda part: part.gram(X, Y))

    def diag(self, X: Matrix) -> Array:
        return self._combined(lambda part: part.diag(X))

    def seconds(self, n_pairs: int) -> float:
        return self.left.seconds(n_pairs) + self.right.seconds(n_pairs)

    def is_costly(self) -> bool:
        return self.left.is_costly() or self.right.is_costly()

    def _combined(self, compute: Callable[[Operator], Array]) -> Array:
        """Combine the parts in place, with no array for a constant beside another kernel."""
        if isinstance(self.right, _Constant):
            values = compute(self.left)
            return self.combine(values, self.right.value, out=values)
        values = compute(self.right)
        left = self.left.value if isinstance(self.left, _Constant) else compute(self.left)
        return self.combine(left, values, out=values)


@dataclass(frozen=True)
class _Foreign(Operator):
    """A kernel of scikit-learn's or of the user's, which needs dense floats."""

    kernel: sk.Kernel

    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        left, right = (np.asarray(dense(Z), np.float64) for Z in (X, X if Y is None else Y))
        return np.require(self.kernel(left, right), np.float64, ["C", "W"])

    def diag(self, X: Matrix) -> Array:
        # The kernel's own `diag` is that of its one-argument form.
        return np.concatenate([self.gram(X[rows]).diagonal() for rows in slices(X.shape[0], 64)])


@dataclass(frozen=True)
class _Finite(Operator):
    """Refuses what another operator makes of rows that it cannot bear."""

    kernel: sk.Kernel
    inner: Operator

    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        return self._checked(self.inner.gram(X, Y))

    def diag(self, X: Matrix) -> Array:
        return self._checked(self.inner.diag(X))

    def seconds(self, n_pairs: int) -> float:
        return self.inner.seconds(n_pairs)

    def is_costly(self) -> bool:
        return self.inner.is_costly()

    def _checked(self, values: Array) -> Array:
        if not np.isfinite(values.sum()):
            raise ValueError(
                f"kernel={self.kernel!r} gives NaN or infinity on these rows: scale them first."
            )
        return values
