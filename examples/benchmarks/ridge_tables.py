"""The untuned ridge beside boosted trees and a forest, on tables as they come."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from harness import command_line, header, mixed_tables, prepared_split, row, seconds
from sklearn import ensemble
from sklearn.metrics import log_loss

from sklearn_ck import ConjugateRidge, ConjugateRidgeClassifier

parser = command_line(__doc__, "the folder of mixed/, classification/ and regression/")
parser.add_argument(
    "--rows", type=int, default=700, help="training rows; above 700, only tables that have them"
)
parser.add_argument("--splits", type=int, default=2, help="random splits of each table")
parser.add_argument("--no-catboost", action="store_true", help="leave it out even if installed")
args = parser.parse_args()


def models(kind):
    suffix = "Classifier" if kind == "classification" else "Regressor"
    ridge = ConjugateRidgeClassifier if kind == "classification" else ConjugateRidge
    makers = {
        "ours": ridge,
        "no scales": partial(ridge, learn_scales=False),
        "boosting": partial(getattr(ensemble, f"HistGradientBoosting{suffix}"), random_state=0),
        "forest": partial(getattr(ensemble, f"RandomForest{suffix}"), random_state=0),
    }
    if find_spec("catboost") and not (args.small or args.no_catboost):
        import catboost

        quiet = {"verbose": False, "allow_writing_files": False}
        makers["CatBoost"] = partial(getattr(catboost, f"CatBoost{suffix}"), **quiet)
    return makers


def measure(model, X, y, X_test, y_test):
    """Return the score, the log loss on the classes that were seen, and the time of the fit."""
    time, loss = seconds(partial(model.fit, X, y)), np.nan
    if hasattr(model, "predict_proba"):
        seen = np.isin(y_test, model.classes_)
        loss = log_loss(y_test[seen], model.predict_proba(X_test[seen]), labels=model.classes_)
    return model.score(X_test, y_test), loss, time


summary = {}
for kind in ("regression", "classification"):
    makers, results = models(kind), []
    header(kind, *makers, "our fit", "ours over no scales'")
    for name, frame, y in mixed_tables(args.data, kind):
        if args.rows > 700 and len(y) < args.rows + 400:
            continue
        y = np.unique(y, return_inverse=True)[1] if kind == "classification" else y
        splits = [prepared_split(frame, y, args.rows, seed) for seed in range(args.splits)]
        table = np.mean(
            [[measure(make(), *split) for make in makers.values()] for split in splits], 0
        )
        scores, _, times = table.T
        row(name, *(f"{s:.3f}" for s in scores), f"{times[0]:.2f} s", f"{times[0] / times[1]:.1f}")
        results.append(table)
    scores, losses, times = np.transpose(results)
    score = "accuracy" if kind == "classification" else "R²"
    summary[f"mean {score}"] = [f"{s:.4f}" for s in scores.mean(axis=1)]
    summary[f"of {len(results)} tables, ours has the higher {score} on"] = [
        "",
        *(scores[0] > scores[1:]).sum(axis=1),
    ]
    summary[f"{kind} fits, summed"] = [f"{t:.1f} s" for t in times.sum(axis=1)]
summary["mean log loss"] = [f"{loss:.3f}" for loss in losses.mean(axis=1)]
header("", *makers)
for name, cells in summary.items():
    row(name, *cells)
