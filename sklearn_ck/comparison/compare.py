"""The comparison that Theorems 1 and 2 are about."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from tqdm.auto import tqdm

from .._base.checks import check_verbose, invalid, is_sequence
from .._base.inputs import dense
from .._base.memory import slices
from .._base.parallel import Workers, check_n_jobs
from .._base.targets import label_array
from .._base.types import Array, MatrixLike
from .._base.values import as_numbers, require_values
from .._base.warn import warn
from ..kernel_class.estimators import TOL, check_bound
from ..network.model.widths import layer_widths
from ..network.training.settings import Settings, require_limit
from ..skeleton.architecture import Architecture
from .curves import stack
from .folds import Study, prepare
from .models import check_model, choose_kernel, seeded
from .pipelines import last_step
from .result import Comparison, summarise
from .sides import run_kernel, run_network

_WIDTHS = (16, 64, 256)
_CONVOLUTION_WIDTHS = (4, 16, 64)
_NORM_BOUNDS = (1, 3, 10, 30, 100, 300, 1000)


def compare(
    model: BaseEstimator,
    X: MatrixLike,
    y: ArrayLike,
    *,
    widths: Sequence[float | Sequence[int]] | None = None,
    norm_bounds: Sequence[float] | None = None,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    scoring: str | Callable[..., float] | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    kernel: str = "auto",
) -> Comparison:
    """Cross-validate a network at several widths beside its infinite-width kernel.

    The kernel's side is the model with the least training loss whose RKHS norm is at most a bound,
    for several bounds: a small bound is strong regularisation.
    Both sides get the same folds, preprocessing, loss, class weights and target scaling.

    Parameters
    ----------
    model : estimator
        A `SkeletonNetClassifier` or `SkeletonNetRegressor`, or a Pipeline that ends in one. A
        fitted search, such as `GridSearchCV`, stands for its ``best_estimator_``. The model is
        cloned, and left as it is. If it has no `random_state`, one is drawn for all widths.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples, or whatever the pipeline takes: a raw frame, if it starts with `TableEncoder`.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The labels or targets.
    widths : sequence, optional
        Values of `width`, which may be np.inf. By default 16, 64 and 256, or a quarter of those
        with convolutions, and the model's own, so that the very network that was passed is run.
    norm_bounds : sequence of float, optional
        The kernel models' bounds on the RKHS norm (the paper's M). By default 1, 3, 10, ..., 1000.
    cv : int, splitter or iterable, default=5
        The number of folds, a splitter, or pairs of training and test indices. The folds are
        drawn once, and a number gives stratified ones for a classifier.
    groups : array-like of shape (n_samples,), optional
        Passed to the splitter.
    scoring : str or callable, optional
        One scorer. By default accuracy, or R².
    n_jobs : int, optional
        The joblib workers.
    verbose : bool, default=False
        Whether to show a progress bar.
    kernel : {"auto", "conjugate", "tangent"}, default="auto"
        The conjugate (NNGP) kernel of the network's architecture, or its neural tangent kernel.
        "auto" is the one that a wide network follows: the tangent kernel if all layers are trained
        with ``parametrization="tangent"`` and ``zero_prediction_layer=False``, and otherwise the
        conjugate kernel.

    Returns
    -------
    Comparison
        Print it for a table and a verdict, call `plot` or `plot_training`, or read `results`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ck import SkeletonNetClassifier, compare
    >>> network = SkeletonNetClassifier(n_steps=200, random_state=0)
    >>> result = compare(network, *load_iris(return_X_y=True), widths=[32], norm_bounds=[3, 30])
    >>> result.results["model"].tolist()
    ['network', 'kernel_class', 'kernel_class']
    """
    model = check_model(model)
    network = last_step(model)
    architecture = Architecture.of(network)
    settings, widths = Settings.of(network), _widths(widths, network.width, architecture)
    for width in filter(is_sequence, widths):
        if len(width) != (depth := len(architecture.activations)):
            wanted = f"one per layer of the model ({depth}), or give the model depth={len(width)}"
            raise invalid("widths", width, wanted)
    resolved = [layer_widths(architecture, width) for width in widths]
    if any(math.inf in each for each in resolved):
        require_limit(settings)
    kernel_name, chosen = choose_kernel(kernel, network)
    given = _listed("norm_bounds", norm_bounds, _NORM_BOUNDS)
    bounds = [check_bound("norm_bounds", bound) for bound in given]
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise invalid("scoring", scoring, "one scorer: a name, a callable or None")
    scorer, n_jobs = check_scoring(model, scoring), check_n_jobs(n_jobs)
    if y is None:
        raise invalid("y", y, "the labels or targets")
    require_values(X, "X")
    values = label_array(y, "y") if is_classifier(network) else as_numbers(dense(y), "y")
    X, y, groups = indexable(X, dense(y), groups)  # The pipeline and the scorer get y as it came.
    splits = list(check_cv(cv, values, classifier=is_classifier(network)).split(X, values, groups))
    if not splits:
        raise invalid("cv", cv, "a splitter that gives at least one fold")
    study = Study(seeded(model), chosen, X, y, scorer, min(Workers(n_jobs).local, len(splits)))

    total = len(splits) * (len(widths) + 2)
    bar = tqdm(total=total, desc="compare", disable=not check_verbose(verbose))
    with bar, Workers(n_jobs, shared=study) as workers:

        def run(function: Callable[..., Any], tasks: list[tuple[Any, ...]]) -> list[Any]:
            results = []
            for result in workers.run(function, tasks):
                results.append(result)
                bar.update()
            return results

        folds = run(prepare, [(split,) for split in splits])
        fits = run(run_network, [(fold, width) for width in widths for fold in folds])
        rows = run(
            run_kernel, [(fold, bounds, fits[i :: len(folds)]) for i, fold in enumerate(folds)]
        )
    default = "accuracy" if is_classifier(network) else "r2"
    score_name = default if scoring is None else scoring if isinstance(scoring, str) else "score"
    results, runs = summarise(resolved, bounds, rows), slices(len(fits), len(folds))
    _warn_of_gaps(results)
    labelled = zip(results["label"].tolist(), runs, strict=False)
    curves = {label: stack([fit.curve for fit in fits[part]]) for label, part in labelled}
    return Comparison(results, settings.loss, score_name, curves=curves, kernel=kernel_name)


def _warn_of_gaps(results: dict[str, Array]) -> None:
    if (unsolved := results["mean_gap"] > TOL).any():
        warn(
            f"The kernel models of norm_bounds={results['norm_bound'][unsolved].tolist()} did not "
            "converge, so their training loss is only an upper bound on the least, within "
            f"{results['mean_gap'][unsolved].max():.2g}: pass smaller norm_bounds.",
            ConvergenceWarning,
        )


def _widths(given: Any, own: Any, architecture: Architecture) -> list[Any]:
    has_grid = architecture.skeleton.n_nodes > len(architecture.activations)
    widths = _listed("widths", given, _CONVOLUTION_WIDTHS if has_grid else _WIDTHS)
    if given is None:
        distinct = {layer_widths(architecture, width): width for width in [*widths, own]}
        widths = [distinct[each] for each in sorted(distinct, key=max)]
    return widths


def _listed(name: str, values: Any, default: tuple[int, ...]) -> list[Any]:
    if values is not None and not (is_sequence(values) and len(values)):
        raise invalid(name, values, f"a list of at least one value, such as {list(default)}")
    return list(default if values is None else values)
