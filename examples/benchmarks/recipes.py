"""The recipe for networks on small tables, as docs/networks.md gives it."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
)
from sklearn.pipeline import make_pipeline

from sklearn_ck import SkeletonNetClassifier, SkeletonNetRegressor, TableEncoder

KINDS = {
    "regression": (ExtraTreesRegressor, BaggingRegressor, SkeletonNetRegressor),
    "classification": (ExtraTreesClassifier, BaggingClassifier, SkeletonNetClassifier),
}


class ImportanceScaler(TransformerMixin, BaseEstimator):
    """Scales each feature by the root of its importance to a forest."""

    def __init__(self, forest):
        self.forest = forest

    def fit(self, X, y):
        self.scale_ = np.sqrt(X.shape[1] * clone(self.forest).fit(X, y).feature_importances_)
        return self

    def transform(self, X):
        return X * self.scale_


def network_recipe(kind):
    """Return an unfitted pipeline for raw frames. `kind` is "regression" or "classification"."""
    if kind not in KINDS:
        raise ValueError(f"kind={kind!r} is not valid: pass 'regression' or 'classification'.")
    forest, bagging, net = KINDS[kind]
    network = net(
        width=128,
        parametrization="mean_field",
        embedding="raw",
        bias_fraction=0.1,
        early_stopping=True,
        tol=1e-5,
    )
    return make_pipeline(
        TableEncoder(n_bins=4),
        ImportanceScaler(forest(50, min_samples_leaf=3, random_state=0)),
        bagging(network, n_estimators=4, bootstrap=False, random_state=0),
    )
