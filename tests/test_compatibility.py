"""The two promises: programs keep working, and pickles keep opening."""

import io
import json
import lzma
import pickle
import subprocess
import sys
from itertools import chain

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sklearn_ck
from sklearn_ck._stored import formats

from . import stored_tables
from .helpers import PROCESSES, outputs
from .released import DATA, SIGNATURES, behaviour, signatures, specimens
from .stored_tables import answers

STORED = sorted(DATA.glob("pickles/*/*.pkl"))
STREAMS = sorted(DATA.glob("streams/*/*.pkl"))
TABLES = sorted(DATA.glob("tables/*/*.pkl.xz"))


def assert_as_it_was(thing, found, expected):
    """A process is converted to today's state, and promised to three digits."""
    if type(thing) in PROCESSES:
        assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
    else:
        assert_allclose(found, expected, rtol=1e-9, atol=1e-11)


def test_public_signatures_are_pinned():
    assert signatures() == json.loads(SIGNATURES.read_text())


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_pickle_opens_whole(path):
    thing, X, y, expected = pickle.loads(path.read_bytes())
    assert_as_it_was(thing, behaviour(thing, X), expected)
    if hasattr(thing, "partial_fit"):
        assert thing.partial_fit(X, y).n_steps_ == 6


def public_state(thing):
    """Return the arguments and the fitted attributes that can be read."""
    names = [name for name in dir(thing) if name.endswith("_") and not name.startswith("_")]
    arguments = thing.get_params(deep=False) if hasattr(thing, "get_params") else {}
    return {*arguments, *(name for name in names if hasattr(thing, name))}


def test_every_format_opens_with_todays_attributes_and_can_be_stored_and_fitted_again():
    for name, thing, _, _ in specimens():
        paths = list(DATA.glob(f"pickles/*/{name}.pkl"))
        assert paths, f"{name} has no specimen"
        for path in paths:
            stored, X, y, expected = pickle.loads(path.read_bytes())
            assert public_state(stored) == public_state(thing), f"{name} needs a migration"
            again = behaviour(pickle.loads(pickle.dumps(stored)), X)
            assert_as_it_was(stored, again, expected)
            if hasattr(stored, "fit"):
                assert_allclose(behaviour(stored.fit(X, y), X), behaviour(thing, X), atol=1e-9)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_later_format_is_refused(path, monkeypatch):
    thing = pickle.loads(path.read_bytes())[0]
    with monkeypatch.context() as patch:
        patch.setattr(formats, "FORMAT", formats.FORMAT + 1)
        later = pickle.dumps(thing)
    with pytest.raises(ValueError, match="upgrade sklearn-ck"):
        pickle.loads(later)


@pytest.mark.parametrize("path", STREAMS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_stream_goes_on_as_its_own_release_did(path):
    network, calls, X, expected, losses, rate = pickle.loads(path.read_bytes())
    for rows, y, weights in calls:
        network.partial_fit(rows, y, sample_weight=weights)
    assert_allclose(outputs(network, X), expected, rtol=1e-9)
    assert_allclose([*network.loss_curve_, network.learning_rate_], [*losses, rate], rtol=1e-9)


@pytest.mark.parametrize("path", TABLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_process_predicts_explains_and_gives_intervals_as_it_did(path):
    stored, columns, expected = pickle.loads(lzma.decompress(path.read_bytes()))
    model = pickle.loads(pickle.dumps(pickle.loads(stored)))
    found = answers(model, pd.DataFrame(columns))
    assert found.keys() == expected.keys()
    assert list(found.pop("names", [])) == list(expected.get("names", []))
    if "interval" in found and "with_noise" not in path.name:  # Today's code learns the noise.
        ours, theirs = found.pop("interval"), expected["interval"]
        assert np.abs(ours - theirs).mean() < 0.25 * np.diff(theirs).mean()
    for name, values in found.items():
        assert_as_it_was(model, values, expected[name])


def named_classes(thing):
    """Return this package's classes that a pickle names."""
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.update([name] if module.startswith("sklearn_ck") else [])
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(thing))).load()
    return names


def test_a_process_and_an_encoder_name_only_public_classes(brief_learning):
    old = [pickle.loads(pickle.loads(lzma.decompress(path.read_bytes()))[0]) for path in TABLES]
    for model in chain(old, (model for _, model in stored_tables.specimens())):
        assert {type(model).__name__} <= named_classes(model) <= set(sklearn_ck.__all__)


def test_an_old_module_path_opens_before_the_package_is_imported():
    paths = [DATA / "pickles" / name for name in ("format_1/ConjugateRidge", "format_2/counts")]
    for path in paths:
        code = f"import pickle; print(pickle.load(open({f'{path}.pkl'!r}, 'rb'))[0].n_features_in_)"
        done = subprocess.run(
            [sys.executable, "-c", code], capture_output=True, cwd=DATA.parents[1]
        )
        assert int(done.stdout) > 0
