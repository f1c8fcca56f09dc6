"""The models that the benchmarks on raw tables set side by side."""

from importlib.util import find_spec

import numpy as np
from recipes import network_recipe
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import sklearn_ck as ck

HAS_CATBOOST, HAS_GPBOOST = (find_spec(name) is not None for name in ("catboost", "gpboost"))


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

    def fit(self, X, y, **options):
        self.classes_ = self.model.fit(self.filled(X), y, **options).classes_
        return self

    def predict(self, X):
        return self.model.predict(self.filled(X))

    def predict_proba(self, X):
        return self.model.predict_proba(self.filled(X))

    def filled(self, X):
        return X.assign(**{name: X[name].astype(object).fillna("nan") for name in self.text})


class BaggedCatBoost:
    """The mean of eight fits. Each stops early on the fold that it leaves out."""

    def __init__(self, group, X, threads=-1):
        self.members = [CatBoost(group, X, threads, early_stopping_rounds=50) for _ in range(8)]
        self.folds = (KFold if group == "regression" else StratifiedKFold)(len(self.members))

    def fit(self, X, y):
        for member, (kept, left) in zip(self.members, self.folds.split(X, y), strict=True):
            member.fit(X.iloc[kept], y[kept], eval_set=(member.filled(X.iloc[left]), y[left]))
        self.classes_ = self.members[0].classes_
        return self

    def predict(self, X):
        return np.mean([member.predict(X) for member in self.members], axis=0)

    def predict_proba(self, X):
        return np.mean([member.predict_proba(X) for member in self.members], axis=0)


class GPBoost:
    """Trees beside a random effect for each category of over 100 levels.

    It has no default number of trees, so it stops early on a tenth of the rows. For classes its
    estimate of the effects' variance falls to zero, so that stays at its start.
    """

    def __init__(self, group, X):
        self.likelihood = "gaussian" if group == "regression" else "bernoulli_logit"
        self.grouped = [name for name in _text_columns(X) if X[name].nunique() > 100]
        others = set(_text_columns(X)) - set(self.grouped)
        self.types = {name: X[name].astype("category").dtype for name in others}

    def fit(self, X, y):
        import gpboost

        self.classes_, cut = np.unique(y), len(y) // 10
        effects = gpboost.GPModel(group_data=X[self.grouped][cut:], likelihood=self.likelihood)
        effects.set_prediction_data(group_data_pred=X[self.grouped][:cut])
        rows = gpboost.Dataset(self._fixed(X[cut:]), y[cut:])
        self.model = gpboost.train(
            {"learning_rate": 0.1 if self.likelihood == "gaussian" else 1.0, "verbose": -1},
            rows,
            num_boost_round=1000,
            gp_model=effects,
            valid_sets=rows.create_valid(self._fixed(X[:cut]), y[:cut]),
            early_stopping_rounds=20,
            train_gp_model_cov_pars=self.likelihood == "gaussian",
            verbose_eval=False,
        )
        return self

    def predict(self, X):
        return self.model.predict(self._fixed(X), group_data_pred=X[self.grouped])["response_mean"]

    def predict_proba(self, X):
        return np.c_[1 - (p := self.predict(X)), p]

    def _fixed(self, X):
        return X.drop(columns=self.grouped).astype(self.types)


def _text_columns(X):
    return list(X.select_dtypes(exclude="number").columns)
