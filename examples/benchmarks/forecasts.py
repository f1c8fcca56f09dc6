"""Series with a date, whose last fifth is the future: the 90% interval's coverage and score."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from harness import command_line, header, row
from sklearn.ensemble import HistGradientBoostingRegressor

from sklearn_ck import ConjugateGPRegressor, TableEncoder

parser = command_line(__doc__, "the folder of time/")
parser.add_argument("--no-peers", action="store_true")
args = parser.parse_args()


def process(X, y, later):
    return ConjugateGPRegressor().fit(X, y).predict_interval(later).T


def boosting(X, y, later):
    encoder = TableEncoder(n_bins=0).fit(X)
    models = [HistGradientBoostingRegressor(loss="quantile", quantile=q) for q in (0.05, 0.95)]
    return [
        model.fit(encoder.transform(X), y).predict(encoder.transform(later)) for model in models
    ]


def smoothing(X, y, later):
    """Return the interval of statsforecast's AutoETS, with a season of a year or of a week."""
    from statsforecast.models import AutoETS

    season = 12 if X["date"].diff().median().days > 20 else 7
    found = AutoETS(season_length=season).forecast(y, len(later), level=[90])
    return found["lo-90"], found["hi-90"]


methods = {"ours": process} | ({} if args.no_peers else {"quantile boosting": boosting})
if find_spec("statsforecast") and not (args.small or args.no_peers):
    methods["AutoETS"] = smoothing

header("series", "cut at", *(f"{name}: {what}" for name in methods for what in ("covers", "score")))
figures = []
for path in sorted((args.data / "time").glob("*.csv.gz")):
    whole = pd.read_csv(path, parse_dates=["date"])
    for share in (1.0, 0.7):
        X = whole[: int(share * len(whole))].copy()
        y, n = X.pop("target").to_numpy(float), int(0.8 * len(X))
        cells = []
        for method in methods.values():
            (low, high), future = method(X[:n], y[:n], X[n:]), y[n:]
            misses = np.maximum(low - future, 0) + np.maximum(future - high, 0)
            cells += [np.mean(misses == 0), np.mean(high - low + 20 * misses) / y[:n].std()]
        figures.append(cells)
        row(path.name.split(".")[0], f"{share:.0%}", *(f"{cell:.2f}" for cell in cells))
means = np.mean(figures, axis=0)
means[1::2] = np.exp(np.log(np.array(figures)[:, 1::2]).mean(axis=0))
row("mean", "", *(f"{cell:.2f}" for cell in means))
