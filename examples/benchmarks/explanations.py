"""`feature_importances_` beside `permutation_importance`, and what explaining costs."""

import numpy as np
from harness import command_line, header, row
from scipy.stats import spearmanr, weightedtau
from sklearn.inspection import permutation_importance
from splits import DATA, regressions, split, timed

from sklearn_ck import ConjugateGPRegressor

parser = command_line(__doc__, DATA)
parser.add_argument("--rows", type=int, default=700, help="training rows")
parser.add_argument("--tables", nargs="+", help="only these")
args = parser.parse_args()


def measure(X, y, X_test, y_test):
    """Return the figures of a table, to which an id is added as a number and as text."""
    X, X_test = (part.reset_index(drop=True) for part in (X, X_test))  # A file may be sorted.
    X, X_test = (t.assign(id=t.index, name="row " + t.index.astype(str)) for t in (X, X_test))
    model = ConjugateGPRegressor().fit(X, y)
    ours = model.feature_importances_
    theirs = permutation_importance(
        model, X_test[:1000], y_test[:1000], n_repeats=1, random_state=0
    ).importances_mean
    ids, ours, theirs = ours[-2:].sum(), ours[:-2], theirs[:-2]
    predicting, explaining = (
        min(timed(method, X_test)[1] for _ in range(2)) for method in (model.predict, model.explain)
    )
    agreement = spearmanr(ours, theirs)[0], weightedtau(ours, theirs)[0]
    return *agreement, ours.argmax() == theirs.argmax(), ids, explaining / max(predicting, 1e-6)


header("table", "Spearman's ρ", "weighted τ", "same first", "share of the ids", "explain / predict")
results = []
for name, frame, y in regressions(args.data, ["yacht"] if args.small else args.tables):
    results.append(figures := measure(*split(frame, y, args.rows)))
    row(name, *map(format, map(float, figures), [".2f", ".2f", ".0f", ".4f", ".1f"]))
row("mean", *map(format, np.mean(results, axis=0), [".2f", ".2f", ".2f", ".4f", ".1f"]))
