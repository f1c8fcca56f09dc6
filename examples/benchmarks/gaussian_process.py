"""Gaussian process regression with learned length scales, over the 20 usual splits."""

import warnings

import numpy as np
from harness import command_line, header, read_table, row
from joblib import Parallel, delayed
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ck import ConjugateKernel

PUBLISHED = {"yacht": 0.67, "energy": 0.54, "concrete": 4.82}


def test_figures(kind, X, y, test):
    """Return the RMSE and the mean log-likelihood on the `test` rows."""
    warnings.simplefilter("ignore", ConvergenceWarning)  # A useless feature reaches its bound.
    kernel = 1.0 * kind(length_scale=np.ones(X.shape[1])) + WhiteKernel(0.1)
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    model.fit(np.delete(X, test, axis=0), np.delete(y, test))
    mean, std = model.predict(X[test], return_std=True)
    return np.sqrt(np.mean((mean - y[test]) ** 2)), norm.logpdf(y[test], mean, std).mean()


args = command_line(__doc__, "the folder of regression/").parse_args()
header("table", "our RMSE", "RBF's", "published", "our log-likelihood", "RBF's")
for name, published in PUBLISHED.items():
    X, y = read_table(args.data / "regression" / f"{name}.csv.gz")
    splits = np.load(args.data / "regression" / f"{name}_test_rows.npy")
    cells = []
    for kind in (ConjugateKernel, RBF):
        tasks = (delayed(test_figures)(kind, X, y.astype(float), test) for test in splits)
        figures = np.array(Parallel(n_jobs=1 if args.small else -1)(tasks))
        cells.append([f"{f.mean():.2f} ± {f.std() / len(f) ** 0.5:.2f}" for f in figures.T])
    row(name, cells[0][0], cells[1][0], published, cells[0][1], cells[1][1])
