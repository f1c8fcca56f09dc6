"""Counts and prices: the test deviance beside that of boosting with the same loss."""

import numpy as np
from harness import command_line, header, row
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_tweedie_deviance
from splits import DATA, regressions, split, timed

from sklearn_ck import ConjugateGPRegressor

parser = command_line(__doc__, DATA)
parser.add_argument("--rows", type=int, default=700, help="training rows")
parser.add_argument("--no-intervals", action="store_true", help="leave out the coverage")
args = parser.parse_args()
POWERS = {"poisson": 1, "gamma": 2}

header("table", "loss", "deviance", "boosting's", "90% covers", "in the top fifth", "CPU seconds")
tables = ["house_sales"] if args.small else ["abalone", "bike", "house_sales"]
for name, frame, target in regressions(args.data, tables):
    amounts = np.exp(target) if name == "house_sales" else target  # That table has the log price.
    X, y, X_test, y_test = split(frame, amounts, 4 if args.small else args.rows)
    for loss, power in POWERS.items():
        ours, seconds = timed(ConjugateGPRegressor(loss=loss).fit, X, y)
        boosting = HistGradientBoostingRegressor(loss=loss, random_state=0).fit(X, y)
        means = [model.predict(X_test) for model in (ours, boosting)]
        deviances = [f"{mean_tweedie_deviance(y_test, mean, power=power):.5g}" for mean in means]
        coverages = ["", ""]
        if not args.no_intervals:
            low, high = ours.predict_interval(X_test).T
            inside, top = (low <= y_test) & (y_test <= high), means[0] >= np.quantile(means[0], 0.8)
            coverages = [f"{inside.mean():.3f}", f"{inside[top].mean():.3f}"]
        row(name, loss, *deviances, *coverages, f"{seconds:.1f}")
