"""From users' labels and targets to the matrices that losses read, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from .checks import invalid
from .inputs import check_rows, dense
from .memory import require_memory
from .types import Array
from .values import as_array, as_numbers, require_finite

#: A fit holds about this many arrays of the coded targets' size.
TARGET_COPIES = 6


@dataclass(frozen=True)
class LabelCode:
    """Codes two classes as ±1, several labels as a ±1 each, and more classes as one-hot rows."""

    classes: Array
    multilabel: bool

    @classmethod
    def of(cls, labels: Array) -> LabelCode:
        """Return the code for the classes that occur in checked labels."""
        classes = np.arange(labels.shape[1]) if labels.ndim == 2 else np.unique(labels)
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()}: pass rows of at least two classes."
            )
        return cls(classes, labels.ndim == 2)

    @property
    def multiclass(self) -> bool:
        """Whether targets are one-hot."""
        return not self.multilabel and len(self.classes) > 2

    @property
    def n_outputs(self) -> int:
        """The number of scores per row, k."""
        return len(self.classes) if self.multilabel or self.multiclass else 1

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row's scores, as users see them."""
        return (self.n_outputs,) if self.n_outputs > 1 else ()

    def indices(self, labels: Array) -> Array:
        """Return checked labels as positions in `classes`; indicator rows stay as they are."""
        if labels.shape[1:] != ((len(self.classes),) if self.multilabel else ()):
            before = f"{len(self.classes)} label columns" if self.multilabel else "one label a row"
            raise ValueError(f"y has shape {labels.shape}: pass {before}, as before, or fit anew.")
        if self.multilabel:
            return labels
        present, known = np.unique(labels), {c: i for i, c in enumerate(self.classes.tolist())}
        unknown = [label for label in present.tolist() if label not in known]
        if unknown:
            raise ValueError(
                f"y has the labels {unknown[:10]}, which are not among the model's classes "
                f"{self.classes.tolist()[:10]}: list every class at the first call, or fit anew."
            )
        positions = np.array([known[c] for c in present.tolist()], np.min_scalar_type(len(known)))
        return positions[np.searchsorted(present, labels)]

    def encode(self, indices: Array) -> Array:
        """Return the targets of the result of `indices`."""
        if self.multiclass:
            self.require_room(len(indices))
            return (indices[:, None] == np.arange(len(self.classes))).astype(np.float64)
        return 2.0 * indices.reshape(len(indices), -1) - 1

    def require_room(self, n_rows: int) -> None:
        """Refuse so many classes that a fit cannot hold a number for each row and class."""
        require_memory(
            8 * TARGET_COPIES * n_rows * self.n_outputs,
            f"Fitting {len(self.classes):,} classes on {n_rows:,} rows",
            "Merge rare classes, or use a regressor if y is a quantity.",
        )

    def decode(self, scores: Array) -> Array:
        """Return the labels that the scores predict."""
        if self.multilabel:
            return (scores > 0).astype(int)
        return self.classes[scores.argmax(axis=1) if self.multiclass else 1 * (scores[:, 0] > 0)]

    def score(self, scores: Array, indices: Array, weights: Array) -> float:
        """Return the accuracy."""
        truth = indices if self.multilabel else self.classes[indices]
        right = (self.decode(scores) == truth).reshape(len(scores), -1).all(axis=1)
        return float(np.average(right, weights=weights))

    def weigh(self, class_weight: Any, indices: Array, weights: Array) -> Array:
        """Return the sample weights times the class weights."""
        if class_weight is None:
            return weights
        if self.multilabel:
            factors = compute_sample_weight(class_weight, indices)
        else:
            factors = self._class_factors(class_weight, indices, weights)[indices]
        result = weights * factors
        if not (result.min() >= 0 and 0 < result.sum() < np.inf):
            raise invalid("class_weight", class_weight, "finite weights >= 0, not zero on all rows")
        return result

    def split_weights(
        self, class_weight: Any, indices: Array, weights: Array
    ) -> tuple[Array, Array]:
        """Return the weights for a fit, and the shift of each class's logit that does the rest."""
        total = self.weigh(class_weight, indices, weights)
        if self.multilabel:  # A row's factor is the product of its labels', which no shift undoes.
            return total, np.zeros(len(self.classes))
        before, after = (np.bincount(indices, each, len(self.classes)) for each in (weights, total))
        present = after > 0
        logs = np.log(after[present]) - np.log(before[present])
        shifts = np.full(len(present), logs.min())
        shifts[present] = logs
        return weights * present[indices], shifts - shifts.mean()

    def _class_factors(self, class_weight: Any, indices: Array, weights: Array) -> Array:
        if isinstance(class_weight, str) and class_weight == "balanced":
            totals = np.bincount(indices, weights, len(self.classes))
            return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
        classes = self.classes.tolist()
        wanted = f"None, 'balanced', or a dict from the classes {classes[:10]} to numbers"
        if not isinstance(class_weight, Mapping):
            raise invalid("class_weight", class_weight, wanted)
        # As in scikit-learn, a key may be absent from a fold only if every class has a weight.
        if set(class_weight) - set(classes) and set(classes) - set(class_weight):
            raise invalid("class_weight", class_weight, wanted)
        try:
            return np.array([class_weight.get(label, 1) for label in classes], dtype=np.float64)
        except (TypeError, ValueError):
            raise invalid("class_weight", class_weight, wanted) from None


@dataclass(frozen=True)
class TargetCode:
    """Codes real targets as (y − mean)/scale. The statistics have the shape of one row's target."""

    mean: Array
    std: Array

    multiclass = False

    @classmethod
    def of(cls, y: Array, weights: Array, normalize: bool = True) -> TargetCode:
        """Return the code that standardises checked targets, or that leaves them as they are."""
        if not normalize:
            return cls(np.zeros(y.shape[1:]), np.ones(y.shape[1:]))
        shares = weights / weights.sum()
        origin = y[shares.argmax()].astype(np.float64)  # Makes a constant's deviation exactly zero.
        mean = origin + shares @ (y - origin)
        deviations = y - mean
        deviations[shares == 0] = 0
        unit = np.maximum(np.abs(deviations).max(axis=0), 1e-300)  # Keeps the squares in range.
        deviations /= unit
        std = unit * np.sqrt(shares @ np.square(deviations, out=deviations))
        return cls(np.asarray(mean), np.asarray(std))

    def merged(self, other: TargetCode, share: float) -> TargetCode:
        """Return the statistics of both sets of rows, of which `other` has the weight `share`."""
        shift, other_std = other.mean.reshape(self.shape) - self.mean, other.std.reshape(self.shape)
        within = np.hypot(np.sqrt(1 - share) * self.std, np.sqrt(share) * other_std)
        std = np.hypot(within, np.sqrt(share * (1 - share)) * shift)
        return replace(self, mean=np.asarray(self.mean + share * shift), std=np.asarray(std))

    def suits(self, other: TargetCode) -> bool:
        """Return whether the targets of `other` come out with a size from 0.1 to 10."""
        size = np.hypot(other.mean.ravel() - self.mean.ravel(), other.std.ravel())
        return bool(((size >= self.std.ravel() / 10) & (size <= 10 * self.scale.ravel())).all())

    @property
    def fits_float32(self) -> bool:
        """Whether float32 resolves these targets' variation."""
        return bool(
            ((np.abs(self.mean) < 1e3 * self.scale) & (np.abs(np.log10(self.scale)) < 30)).all()
        )

    @property
    def scale(self) -> Array:
        """The standard deviation, and 1 for a constant target."""
        return np.where(self.std > 0, self.std, 1.0)

    @property
    def n_outputs(self) -> int:
        """The number of scores per row, k."""
        return self.mean.size

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row's scores, as users see them."""
        return self.mean.shape

    def encode(self, y: Array) -> Array:
        """Return the scaled targets as a matrix."""
        return (y.reshape(len(y), -1) - self.mean) / self.scale

    def decode(self, scores: Array) -> Array:
        """Return the targets that the scores predict, in the shape and units seen at fit."""
        return (scores * self.scale + self.mean).reshape(len(scores), *self.shape)

    def score(self, scores: Array, y: Array, weights: Array) -> float:
        """Return R²."""
        return float(r2_score(self.encode(y), scores, sample_weight=weights))


Code = LabelCode | TargetCode


def check_labels(y: Any, n_rows: int, *, multilabel: bool = True) -> Array:
    """Return a label per row, or a matrix of zeros and ones if there are several per row."""
    _require_given(y)
    labels = label_array(y, "y")
    require_finite(labels, "y")
    labels = check_array(
        labels, ensure_2d=False, dtype=None, ensure_all_finite=False, input_name="y"
    )
    if labels.ndim == 1 or labels.shape[1] == 1 or not multilabel:
        labels = column_or_1d(labels, warn=True)
    _require_length(labels, n_rows)
    if labels.ndim == 2:
        if not ((labels == 0) | (labels == 1)).all():
            raise ValueError(
                "y has several columns, with values other than 0 and 1: pass one label a row or a "
                "multilabel indicator matrix, or wrap the model in MultiOutputClassifier."
            )
        return labels.astype(np.uint8, copy=False)
    check_classification_targets(labels)
    return labels


def label_array(y: Any, name: str) -> Array:
    """Return labels of one type, each with its own value."""
    labels = as_array(dense(y), name)
    kinds = set(map(type, labels.flat)) if labels.dtype == object else {labels.dtype.type}
    if any(issubclass(kind, bytes) for kind in kinds):
        raise ValueError(f"{name} holds bytes, which scikit-learn cannot score: decode them first.")
    if labels.dtype != object or all(issubclass(kind, str) for kind in kinds):
        return labels
    numbers = np.array(labels.tolist())  # Nullable columns come as objects.
    if numbers.dtype.kind not in "fiub" or numbers.tolist() != labels.tolist():
        names = sorted(kind.__name__ for kind in kinds)
        raise ValueError(f"{name} holds values of the types {names}: pass strings or integers.")
    return numbers


def check_targets(y: Any, n_rows: int) -> Array:
    """Return finite real targets: a vector, or a column per output."""
    _require_given(y)
    y = as_numbers(dense(y), "y")
    if y.ndim == 0:
        raise invalid("y", y.item(), "one target per row")
    targets = check_rows(y[:, None] if y.ndim == 1 else y, "y").reshape(y.shape)
    _require_length(targets, n_rows)
    return targets


def _require_given(y: Any) -> None:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")


def _require_length(y: Array, n_rows: int) -> None:
    if len(y) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples, {n_rows} and {len(y)}: pass one target "
            "per row."
        )
