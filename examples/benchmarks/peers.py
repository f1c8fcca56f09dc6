"""The models that the benchmarks on raw tables set side by side."""

from importlib.util import find_spec

from recipes import network_recipe
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import sklearn_ck as ck

HAS_CATBOOST = find_spec("catboost") is not None


def process(group, X, **options):
    return (ck.ConjugateGPRegressor if group == "regression" else ck.ConjugateGPClassifier)(
        **options
    )


def ridge(group, X):
    """Return it behind imputing, scaling and one-hot coding of the 20 commonest levels."""
    levels = OneHotEncoder(handle_unknown="ignore", max_categories=20, sparse_output=False)
    coder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (levels, make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(
        coder, (ck.ConjugateRidge if group == "regression" else ck.ConjugateRidgeClassifier)()
    )


def networks(group, X):
    return network_recipe("regression" if group == "regression" else "classification")


def boosting(group, X):
    """Return `HistGradientBoosting`, which takes at most 255 levels of a category."""
    text = _text_columns(X)
    kind = (
        HistGradientBoostingRegressor if group == "regression" else HistGradientBoostingClassifier
    )
    model = kind(categorical_features=list(range(len(text))) or None, random_state=0)
    levels = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, max_categories=250
    )
    coder = make_column_transformer((levels, text), remainder="passthrough")
    return make_pipeline(coder, model) if text else model


class CatBoost:
    """With its defaults, but for one-hot coding with more than two classes, which saves minutes."""

    def __init__(self, group, X, threads=-1, **options):
        import catboost

        self.text = _text_columns(X)
        kind = catboost.CatBoostRegressor if group == "regression" else catboost.CatBoostClassifier
        self.model = kind(
            cat_features=[c for c in self.text if c not in options.get("text_features", ())],
            one_hot_max_size=255 if group == "more classes" else None,
            thread_count=threads,
            verbose=False,
            allow_writing_files=False,
            **options,
        )

    def fit(self, X, y):
        self.classes_ = self.model.fit(self._filled(X), y).classes_
        return self

    def predict(self, X):
        return self.model.predict(self._filled(X))

    def predict_proba(self, X):
        return self.model.predict_proba(self._filled(X))

    def _filled(self, X):
        return X.assign(**{name: X[name].astype(object).fillna("nan") for name in self.text})


def _text_columns(X):
    return list(X.select_dtypes(exclude="number").columns)
