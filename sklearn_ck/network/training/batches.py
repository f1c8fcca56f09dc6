"""The rows that a network trains on, and their division into batches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._base.targets import Code, LabelCode
from ..._base.types import Array, Matrix


@dataclass(frozen=True)
class Examples:
    """The chosen `rows`, in rising order, of a data set which itself is never copied."""

    X: Matrix
    #: The targets, as `code.encode` takes them.
    y: Array
    code: Code
    weights: Array
    rows: Array

    @classmethod
    def of(cls, X: Matrix, y: Array, code: Code, weights: Array) -> Examples:
        """Return the rows that have any weight."""
        rows = np.arange(len(y), dtype=np.int32 if len(y) < 2**31 else np.int64)
        return cls(X, y, code, weights, rows if weights.all() else rows[weights > 0])

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def total_weight(self) -> float:
        """The sum of the rows' weights."""
        whole = len(self) == len(self.y)
        return float((self.weights if whole else self.weights[self.rows]).sum())

    def take(self, rows: Array) -> tuple[Array, Array]:
        """Return the coded targets and the weights of some rows."""
        return self.code.encode(self.y[rows]), self.weights[rows]

    def sample(self, size: int, rng: np.random.Generator) -> Examples:
        """Return at most `size` of the rows."""
        if len(self) <= size:
            return self
        return replace(self, rows=np.sort(rng.choice(self.rows, size, replace=False)))

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[Examples, Examples]:
        """Return training and held-out rows, with the classes in proportion, and none missing."""
        count = int(np.ceil(fraction * len(self)))
        if not 2 <= count < len(self):
            raise ValueError(
                f"validation_fraction={fraction} holds out {count} of {len(self)} samples, but "
                "early stopping needs two, and one to train on: change it, or pass more rows."
            )
        rows = rng.permutation(self.rows)
        if isinstance(self.code, LabelCode) and not self.code.multilabel:
            rows = rows[np.argsort(self.y[rows], kind="stable")]
        held = ((np.arange(count) + 0.5) * len(rows) / count).astype(int)
        held = self._without_last_members(rows, held)
        parts = np.delete(rows, held), rows[held]
        return replace(self, rows=np.sort(parts[0])), replace(self, rows=np.sort(parts[1]))

    def epoch(self, sampling: str, batch_size: int, rng: Any) -> tuple[Array, Array]:
        """Return an epoch's rows, and the edges of its batches among them.

        Batches are as equal as possible, because a short last one would take a noisy step.
        """
        n_batches = -(-len(self) // batch_size)
        if sampling == "iid":
            rows = rng.choice(self.rows, n_batches * batch_size)
        else:
            rows = rng.permutation(self.rows) if sampling == "shuffle" else self.rows
        return rows, -(-np.arange(n_batches + 1) * len(rows) // n_batches)

    def _without_last_members(self, rows: Array, held: Array) -> Array:
        """Return the `held` places among `rows`, less one of each class that would be lost."""
        if not isinstance(self.code, LabelCode):
            return held
        kept, labels = self.y[np.delete(rows, held)], self.y[rows[held]]
        if self.code.multilabel:
            needed = labels.argmax(axis=0)[labels.any(axis=0) & ~kept.any(axis=0)]
        else:
            classes, firsts = np.unique(labels, return_index=True)
            needed = firsts[~np.isin(classes, kept)]
        if len(set(needed.tolist())) == len(held):
            raise ValueError(
                "Every row that early stopping would hold out is the last of its class: pass more "
                "rows, or X_val and y_val."
            )
        return np.delete(held, needed)
