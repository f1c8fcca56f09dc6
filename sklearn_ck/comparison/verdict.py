"""Each network's score in words: against the kernel model of equal fit, then the kernel's best.

Both sides meet the same folds, so the differences dᵢ are paired. Over k folds their mean has the
standard error std(d)/√k, and it is clear if Student's t-test says so.
"""

import math

import numpy as np
from scipy import special

from .._base.types import Array

Results = dict[str, Array]

_CONFIDENCE = 0.95

#: A wide network follows its kernel so closely that the test finds trifles. A difference under this
#: share of the score counts as level.
_TRIFLE = 0.005

#: A training loss still falls if the run's second half took off this share of what is left of it,
#: or of its whole fall. The batches' noise is smaller.
_FALLING = 0.02

#: A curve has two points in every doubling, so this many back lies in the run's first half.
_HALF_A_RUN = 3


def fold_scores(results: Results, metric: str = "test_score") -> Array:
    """Return a metric in shape (rows of the results, folds). It is NaN where it is unknown."""
    n_folds = sum(f"split{i}_test_score" in results for i in range(len(results)))
    unknown = np.full(len(results["model"]), math.nan)
    return np.column_stack([results.get(f"split{i}_{metric}", unknown) for i in range(n_folds)])


def has_matched_scores(results: Results) -> bool:
    """Return whether any is known."""
    return not np.isnan(fold_scores(results, "matched_test_score")).all()


def best_ball(results: Results) -> int:
    """Return the kernel's row with the best mean score; of equals, that with the least norm."""
    rows = np.flatnonzero(results["model"] == "kernel_class")
    order = np.lexsort((results["norm_bound"][rows], -results["mean_test_score"][rows]))
    return int(rows[order[0]])


def verdict(
    results: Results, curves: dict[str, Results], scoring: str, kernel: str
) -> list[list[str]]:
    """Return a paragraph on the matched scores, and one on the kernel's best."""
    at_best = _against_the_best(results, curves, scoring, kernel)
    return [_at_equal_fit(results, kernel), at_best] if has_matched_scores(results) else [at_best]


def _at_equal_fit(results: Results, kernel: str) -> list[str]:
    scores, matched = fold_scores(results), fold_scores(results, "matched_test_score")
    lines = [f"Against the {kernel} kernel's model that fits the training data equally well:"]
    for row in np.flatnonzero(results["model"] == "network"):
        ours, theirs = float(scores[row].mean()), float(matched[row].mean())
        close = abs(ours - theirs) <= (trifle := _TRIFLE * abs(theirs))
        level = "level" if close else "level within the folds' noise"
        words = _judge(scores[row], matched[row], ("worse", level, "better"), trifle)
        lines.append(f"The network of {results['label'][row]} {words}.")
        if results["mean_matched_norm"][row] == math.inf:
            lines.append("  No kernel model fits as closely in every fold: the closest stands in.")
    return lines


def _against_the_best(
    results: Results, curves: dict[str, Results], scoring: str, kernel: str
) -> list[str]:
    scores, best = fold_scores(results), best_ball(results)
    if not np.isfinite(scores[best]).all():
        return [f"No verdict: the {kernel} kernel's {scoring} is not finite in every fold."]
    largest = results["norm_bound"][best] == np.nanmax(results["norm_bound"])
    lines = [
        f"The {kernel} kernel's best {scoring} is {scores[best].mean():.4f}, at "
        f"{results['label'][best]}{' (the largest tried)' if largest else ''}. Against that:"
    ]
    for row in np.flatnonzero(results["model"] == "network"):
        label = results["label"][row]
        remedy = _remedy(results, int(row), best, curves.get(label))
        words = "behind" if remedy else "worse", "not clearly different", "better"
        lines.append(f"The network of {label} {_judge(scores[row], scores[best], words)}.")
        lines += [f"  {remedy}"] if remedy else []
    return lines


def _remedy(results: Results, row: int, best: int, curve: Results | None) -> str | None:
    """Return the remedy for a gap of which the kernel, at the network's fit, has most as well."""
    scores, matched = fold_scores(results), fold_scores(results, "matched_test_score")[row]
    if not np.isfinite([scores[row], matched]).all():
        return None
    gaps = scores[best] - scores[row]
    if gaps.mean() <= max(_standard_error(gaps), _TRIFLE * abs(scores[best].mean())):
        return None
    if np.mean(scores[best] - matched) < gaps.mean() / 2:
        return None
    if results["mean_matched_norm"][row] >= results["norm_bound"][best]:
        return "It fits the training data too closely: try early_stopping or a norm_penalty."
    if curve is None or _still_falls(curve["train_loss"]):
        return "Its loss still falls: more steps are the likely remedy, by n_steps or a lower tol."
    return "Its training loss has stalled: try a larger width, another rate, or less of a penalty."


def _still_falls(losses: Array) -> bool:
    """Judge the folds' training curves, each of which is followed by NaN."""
    folds, ends = np.arange(len(losses)), np.sum(~np.isnan(losses), axis=1) - 1
    start, halfway, end = (
        losses[folds, points].mean() for points in (0, np.maximum(ends - _HALF_A_RUN, 0), ends)
    )
    return bool(halfway - end > _FALLING * min(end, abs(start - end)))


def _standard_error(differences: Array) -> float:
    k = len(differences)
    return differences.std(ddof=1) / math.sqrt(k) if k > 1 else 0.0


def _judge(ours: Array, theirs: Array, words: tuple[str, str, str], trifle: float = 0.0) -> str:
    """`words` are those for a clearly lower score, an unclear difference, and a higher score."""
    if not np.isfinite([ours, theirs]).all():
        return "cannot be judged, since a score is not finite in every fold"
    k, mean, error = len(ours), np.mean(ours - theirs), _standard_error(ours - theirs)
    if k == 1:
        return f"differs by {mean:+.4f}; one fold gives no standard error"
    needed = special.stdtrit(k - 1, (1 + _CONFIDENCE) / 2)
    clear = abs(mean) > max(needed * error, trifle)
    nearly = not clear and abs(mean) > max(2 * error, trifle)
    hint = f"; {k} folds need {needed:.1f} of those" if nearly else ""
    word = words[1] if not clear else words[2] if mean > 0 else words[0]
    return f"is {word}: {mean:+.4f}, with a standard error of {error:.4f}{hint}"
