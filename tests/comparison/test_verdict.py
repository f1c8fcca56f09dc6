"""The words under the table, against SciPy's paired t-test."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from sklearn_ck import Comparison
from sklearn_ck.comparison.result import summarise

KERNEL = np.array([0.9, 0.5, 0.7, 0.6])
NOISE = np.array([0.01, -0.01, 0.02, -0.02])


def comparison(network, balls):
    """Return the result of one network's scores, and of those at each norm."""
    rest = {"train_loss": 1, "test_loss": 1, "matched_norm": 1}
    scores = np.column_stack([network, *balls.values()])
    folds = [[{"test_score": score, **rest} for score in fold] for fold in scores]
    return Comparison(summarise([(8,)], list(balls), folds), "hinge", "<r2>")


@pytest.mark.parametrize("shift", [-0.030, -0.028, 0, 0.028, 0.030])
def test_the_difference_is_paired_with_the_best_norm(shift):
    network = KERNEL + NOISE + shift
    result = comparison(network, {1: KERNEL - 0.1, 3: KERNEL, 9: KERNEL[::-1] - 0.01})
    *_, kernel, last = str(result).splitlines()
    assert "0.6750, at norm 3." in kernel and "width 8" in last
    assert f"{np.mean(network - KERNEL):+.4f}" in last and f"{stats.sem(NOISE):.4f}" in last
    clear = stats.ttest_rel(network, KERNEL).pvalue < 0.05
    assert clear == (abs(shift) == 0.030)
    assert ("is better" in last, "is worse" in last) == (clear and shift > 0, clear and shift < 0)
    assert ("4 folds need 3.2" in last) == (abs(shift) == 0.028)
    assert last in result._repr_html_() and "<r2>" not in result._repr_html_()


@pytest.mark.parametrize(
    ("network", "balls", "words"),
    [
        (KERNEL, {3: KERNEL}, "not clearly different: +0.0000"),
        (KERNEL, {9: KERNEL, 1: KERNEL - 0.1}, "norm 9 (the largest tried)"),
        (KERNEL, {9: KERNEL, 1: KERNEL}, "at norm 1."),
        (KERNEL, {1: KERNEL * np.nan, 3: KERNEL}, "at norm 3"),
        (KERNEL, {3: KERNEL * np.nan}, "No verdict"),
        (KERNEL * -np.inf, {3: KERNEL}, "cannot be judged"),
        ([0.5], {3: [0.75]}, "-0.2500; one fold gives no standard error"),
    ],
)
def test_ties_gaps_and_a_single_fold(network, balls, words):
    assert words in str(comparison(network, balls))


def test_the_plot_shows_the_same_best_norm():
    result = comparison(KERNEL, {9: KERNEL, 1: KERNEL * np.nan, 3: KERNEL})
    _, scores = result.plot(Figure().subplots(1, 2))
    assert scores.get_legend().texts[0].get_text().endswith("norm 3")


@pytest.mark.parametrize(
    ("network", "matched", "norm", "losses", "said", "unsaid"),
    [
        (-0.1, -0.1, 1, [1, 0.8, 0.6, 0.5, 0.4], ["is level", "more steps"], "worse"),
        (-0.1, -0.101, 1, [1, 0.8, 0.6, 0.5, 0.4], ["is level: +0.0010"], "better"),
        (-0.1, -0.2, 1, [1, 0.5, 0.5, 0.5, 0.5], ["is better", "stalled"], "more steps"),
        (-0.1, -0.1, 9, [1, 0.8, 0.6, 0.5, 0.4], ["is level", "too closely"], "more steps"),
        (-0.1, 0, 1, [1, 0.8, 0.6, 0.5, 0.4], ["is worse"], "more steps"),
        (0, 0, 1, [1, 0.8, 0.6, 0.5, 0.4], ["is level"], "more steps"),
        (0, 0, np.inf, [1, 0.8, 0.6, 0.5, 0.4], ["closest stands in"], "nan"),
    ],
)
def test_the_remedy_follows_the_fit(network, matched, norm, losses, said, unsaid):
    folds = [
        [
            {
                "test_score": best + network,
                "matched_test_score": best + matched,
                "matched_norm": norm,
            },
            {"test_score": best},
        ]
        for best in KERNEL
    ]
    curves = {"width 8": {"train_loss": np.array([[*losses, np.nan]] * 4)}}
    result = Comparison(summarise([(8,)], [3], folds), "hinge", "r2", curves=curves)
    verdict = str(result).partition("Against the")[2]
    assert all(words in verdict for words in said) and unsaid not in verdict
