"""Counts and claims with many zeros: deviance, totals and coverage, beside GLMs and boosting."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from harness import command_line, header, row
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import PoissonRegressor, TweedieRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_ck import ConjugateGPRegressor

parser = command_line(__doc__, "the folder of counts/")
parser.add_argument("--rows", type=int, default=3000, help="at most so many training rows")
args = parser.parse_args()

peers = {
    "PoissonRegressor": PoissonRegressor(alpha=1e-3, max_iter=1000),
    "TweedieRegressor": TweedieRegressor(power=1.5, alpha=1e-3, max_iter=1000),
}
if find_spec("lightgbm") and not args.small:
    from lightgbm import LGBMRegressor

    peers["LightGBM"] = LGBMRegressor(objective="poisson", verbose=-1)
coder = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    sparse_threshold=0,
)

header("table", "model", "deviance over the constant's", "predicted over observed", "90% covers")
for path in sorted((args.data / "counts").glob("*.csv.gz")):
    X = pd.read_csv(path).sample(frac=1, random_state=0)
    exposure = X.pop("exposure").to_numpy() if "exposure" in X else np.ones(len(X))
    y, train = (
        X.pop("target").to_numpy() / exposure,
        np.arange(len(X)) < min(args.rows, 0.7 * len(X)),
    )
    unit, test, weights = np.average(y[train], weights=exposure[train]), ~train, exposure[~train]

    ours = ConjugateGPRegressor(loss="poisson").fit(X[train], y[train], exposure[train])
    low, high = ours.predict_interval(X[test], sample_weight=weights).T
    covered = np.mean((low - 1e-9 <= y[test]) & (y[test] <= high + 1e-9))
    found = {"ours": ours.predict(X[test])}
    for name, peer in peers.items():
        peer.fit(coder.fit_transform(X[train]), y[train] / unit, sample_weight=exposure[train])
        found[name] = unit * peer.predict(coder.transform(X[test]))
    constant = mean_poisson_deviance(y[test], np.full(test.sum(), unit), sample_weight=weights)
    for name, means in found.items():
        deviance = mean_poisson_deviance(y[test], means, sample_weight=weights) / constant
        cells = f"{deviance:.3f}", f"{weights @ means / (weights @ y[test]):.2f}"
        row(path.name.split(".")[0], name, *cells, f"{covered:.3f}" if name == "ours" else "")
