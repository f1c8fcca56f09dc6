"""Each network's score against the kernel's best, in words.

Both sides meet the same folds, so the differences dᵢ are paired. Over k folds their mean has the
standard error std(d)/√k, and it is clear if Student's t-test says so.
"""

import math

import numpy as np
from scipy import special

from .._base.types import Array

Results = dict[str, Array]

_CONFIDENCE = 0.95


def fold_scores(results: Results) -> Array:
    """Return the test scores, in shape (rows of the results, folds)."""
    names = [name for name in results if name.startswith("split") and name.endswith("_test_score")]
    return np.column_stack([results[name] for name in names])


def best_ball(results: Results) -> int:
    """Return the kernel's row with the best mean score; of equals, that with the least norm."""
    rows = np.flatnonzero(results["model"] == "kernel_class")
    order = np.lexsort((results["norm_bound"][rows], -results["mean_test_score"][rows]))
    return int(rows[order[0]])


def verdict(results: Results, scoring: str, kernel: str) -> list[str]:
    """Return a line on the kernel's best score, and then one for each network."""
    scores, best = fold_scores(results), best_ball(results)
    if not np.isfinite(scores[best]).all():
        return [f"No verdict: the {kernel} kernel's {scoring} is not finite in every fold."]
    largest = results["norm_bound"][best] == np.nanmax(results["norm_bound"])
    lines = [
        f"The {kernel} kernel's best {scoring} is {scores[best].mean():.4f}, at "
        f"{results['label'][best]}{' (the largest tried)' if largest else ''}. Against that:"
    ]
    for row in np.flatnonzero(results["model"] == "network"):
        lines.append(
            f"The network of {results['label'][row]} {_judge(scores[row] - scores[best])}."
        )
    return lines


def _judge(differences: Array) -> str:
    if not np.isfinite(differences).all():
        return "cannot be judged, since its score is not finite in every fold"
    k, mean = len(differences), differences.mean()
    if k == 1:
        return f"differs by {mean:+.4f}; one fold gives no standard error"
    error = differences.std(ddof=1) / math.sqrt(k)
    needed = special.stdtrit(k - 1, (1 + _CONFIDENCE) / 2)
    clear = abs(mean) > needed * error
    hint = "" if clear or abs(mean) <= 2 * error else f"; {k} folds need {needed:.1f} of those"
    words = "not clearly different" if not clear else "better" if mean > 0 else "worse"
    return f"is {words}: {mean:+.4f}, with a standard error of {error:.4f}{hint}"
