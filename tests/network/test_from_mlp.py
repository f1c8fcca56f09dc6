"""Taking an MLP's place: its arguments, its habits, and validation rows."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ck import ConjugateKernel, SkeletonNetClassifier, SkeletonNetRegressor, compare

from ..helpers import task

X, Y = task(SkeletonNetClassifier(), n=200)


def test_arguments_are_translated():
    mlp = MLPRegressor(
        hidden_layer_sizes=(8, 4, 2),
        activation="tanh",
        alpha=0.5,
        batch_size=50,
        learning_rate_init=0.02,
    )
    ours = SkeletonNetRegressor.from_mlp(mlp.set_params(shuffle=False, max_iter=7)).get_params()
    expected = {"width": (8, 4, 2), "activation": "tanh", "solver": "adam", "learning_rate": 0.02}
    expected |= {"weight_decay": 0.02, "batch_size": 50, "sampling": "sequential", "max_iter": 7}
    assert {name: ours[name] for name in expected} == expected


def test_what_cannot_be_honoured_is_named():
    with pytest.warns(UserWarning, match="solver='lbfgs', beta_1=0.5"):
        SkeletonNetClassifier.from_mlp(MLPClassifier(solver="lbfgs", beta_1=0.5))
    with pytest.raises(ValueError, match="MLPClassifier"):
        SkeletonNetClassifier.from_mlp(MLPRegressor())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_the_translation_learns(solver):
    model = SkeletonNetClassifier.from_mlp(MLPClassifier(solver=solver, random_state=0))
    assert model.fit(X[:150], Y[:150]).score(X[150:], Y[150:]) > 0.7


def test_habits_get_their_translation():
    with pytest.raises(ValueError, match="schedule='adaptive'"):
        SkeletonNetClassifier(learning_rate="adaptive").fit(X, Y)
    with pytest.raises(ValueError, match="weight_decay"):
        SkeletonNetClassifier().set_params(alpha=0.1)
    with pytest.warns(ConvergenceWarning, match="solver='adam' for a rate in an MLP's units"):
        SkeletonNetClassifier(learning_rate=1e-3, random_state=0).fit(X, Y)


def test_widths_set_the_depth():
    model = SkeletonNetClassifier(width=(8, 6, 4), batch_size="auto", n_steps=7).fit(X, Y)
    assert model.widths_ == (8, 6, 4) and model.t_ == 200
    assert_allclose(model.conjugate_kernel()(X[:3]), ConjugateKernel(3)(X[:3]))
    result = compare(model, X, Y, widths=[5, (3, 4, 5)], norm_bounds=[1], cv=2)
    same = compare(model.set_params(depth=3), X, Y, widths=[5], norm_bounds=[1], cv=2)
    assert result.results["mean_train_loss"][-1] == same.results["mean_train_loss"][-1]
    with pytest.raises(ValueError, match="one per layer"):
        compare(model.set_params(depth=None), X, Y, widths=[(3, 4)])


def test_validation_rows_are_scored_and_never_trained_on():
    model, weights = SkeletonNetClassifier(width=16, random_state=0), np.arange(50.0)
    plain = model.fit(X[:150], Y[:150]).predict_proba(X[150:])
    model.fit(X[:150], Y[:150], X_val=X[150:], y_val=Y[150:], sample_weight_val=weights)
    assert_allclose(model.predict_proba(X[150:]), plain)
    assert len(model.validation_loss_curve_) == len(model.validation_scores_) == model.n_iter_
    assert_allclose(
        model.validation_loss_curve_[-1], log_loss(Y[150:], plain, sample_weight=weights)
    )
    assert_allclose(model.validation_scores_[-1], model.score(X[150:], Y[150:], weights))


def test_validation_rows_replace_the_split_and_pass_through_a_pipeline():
    network = SkeletonNetClassifier(width=16, early_stopping=True, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        network.set_fit_request(X_val=True, y_val=True)
        model = Pipeline([("scale", StandardScaler()), ("net", network)], transform_input=["X_val"])
        model.fit(X[:150] + 50, Y[:150], X_val=X[150:] + 50, y_val=Y[150:])
    assert network.t_ == 150 * network.n_iter_
    assert network.best_validation_score_ == np.mean(model.predict(X[150:] + 50) == Y[150:])


@pytest.mark.parametrize(
    ("validation", "cause"),
    [
        ({"X_val": X}, "both X_val and y_val"),
        ({"X_val": X[:, :2], "y_val": Y}, "features"),
        ({"X_val": X, "y_val": Y + 1}, "y_val.*not among"),
        ({"X_val": X * np.nan, "y_val": Y}, "X_val contains NaN"),
    ],
)
def test_bad_validation_rows_are_refused(validation, cause):
    with pytest.raises(ValueError, match=cause):
        SkeletonNetClassifier().fit(X, Y, **validation)


@pytest.mark.parametrize("kind", [SkeletonNetClassifier, SkeletonNetRegressor])
@pytest.mark.parametrize(
    ("name", "remedy"), [("hidden_layer_sizes", "pass width.*from_mlp"), ("beta_1", "from_mlp")]
)
def test_an_mlps_argument_points_to_from_mlp(kind, name, remedy):
    with pytest.raises(TypeError, match=f"{name} is an MLP's.*{remedy}"):
        kind(**{name: 1})
    with pytest.raises(ValueError, match=f"{name} is an MLP's.*{remedy}"):
        kind().set_params(**{name: 1})
    with pytest.raises(TypeError, match="unexpected keyword argument 'widht'"):
        kind(widht=1)
    with pytest.raises(ValueError, match=r"depth=\(8, 4\).*width=\(8, 4\).*from_mlp"):
        kind((8, 4)).fit(X, Y)
