"""The recipe for tables: the manual's is the benchmark's, and it ignores irrelevant columns."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from sklearn_ck import SkeletonNetRegressor, TableEncoder

from ..helpers import rows

ROOT = Path(__file__).parents[2]
network_recipe = runpy.run_path(str(ROOT / "examples/benchmarks/recipes.py"))["network_recipe"]


def plain_arguments(model):
    arguments = model.get_params().items()
    return {name: value for name, value in arguments if value is None or np.isscalar(value)}


@pytest.mark.parametrize(
    ("kind", "word"), [("classification", "Classifier"), ("regression", "Regressor")]
)
def test_the_manual_gives_the_recipe_that_is_measured(kind, word):
    page = (ROOT / "docs/networks.md").read_text(encoding="utf-8")
    (block,) = (part for part in page.split("```") if "recipe = " in part)
    exec(block.removeprefix("python").replace("Classifier", word), names := {"__name__": "manual"})
    assert plain_arguments(names["recipe"]) == plain_arguments(network_recipe(kind))


def test_irrelevant_columns_cost_it_far_less_than_the_default():
    frame = pd.DataFrame(rows(600, 20)).add_prefix("x").assign(kind=["a", "b", None] * 200)
    y = np.sin(2 * frame["x0"]) + (frame["kind"] == "a")
    default = make_pipeline(TableEncoder(), SkeletonNetRegressor(random_state=0))
    recipe = network_recipe("regression").set_params(baggingregressor__n_estimators=1)
    ours, theirs = (
        1 - model.fit(frame[:150], y[:150]).score(frame[150:], y[150:])
        for model in (recipe, default)
    )
    assert ours < theirs / 3
