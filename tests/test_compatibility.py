"""The two promises: programs keep working, and pickles keep opening."""

import json
import lzma
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_ck._stored import formats

from .helpers import outputs
from .released import DATA, SIGNATURES, behaviour, signatures, specimens
from .stored_tables import answers

STORED = sorted(DATA.glob("pickles/*/*.pkl"))
STREAMS = sorted(DATA.glob("streams/*/*.pkl"))
TABLES = sorted(DATA.glob("tables/*/*.pkl.xz"))


def test_public_signatures_are_pinned():
    assert signatures() == json.loads(SIGNATURES.read_text())


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_pickle_opens_whole(path):
    thing, X, y, expected = pickle.loads(path.read_bytes())
    assert_allclose(behaviour(thing, X), expected, rtol=1e-9, atol=1e-11)
    if hasattr(thing, "partial_fit"):
        assert thing.partial_fit(X, y).n_steps_ == 6


def public_state(thing):
    """Return the arguments and the fitted attributes that can be read."""
    names = [name for name in dir(thing) if name.endswith("_") and not name.startswith("_")]
    arguments = thing.get_params(deep=False) if hasattr(thing, "get_params") else {}
    return {*arguments, *(name for name in names if hasattr(thing, name))}


def test_every_format_opens_with_todays_attributes_and_can_be_stored_and_fitted_again():
    for name, thing, _, _ in specimens():
        assert (DATA / "pickles" / f"format_{formats.FORMAT}" / f"{name}.pkl").exists()
        for path in DATA.glob(f"pickles/*/{name}.pkl"):
            stored, X, y, expected = pickle.loads(path.read_bytes())
            assert public_state(stored) == public_state(thing), f"{name} needs a migration"
            again = behaviour(pickle.loads(pickle.dumps(stored)), X)
            assert_allclose(again, expected, rtol=1e-9, atol=1e-11)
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
    found = answers(pickle.loads(stored), pd.DataFrame(columns))
    assert found.keys() == expected.keys()
    assert list(found.pop("names", [])) == list(expected.get("names", []))
    if "interval" in found and "with_noise" not in path.name:  # Today's code learns the noise.
        ours, theirs = found.pop("interval"), expected["interval"]
        assert np.abs(ours - theirs).mean() < 0.2 * np.diff(theirs).mean()
    for name, values in found.items():
        assert_allclose(values, expected[name], rtol=1e-9, atol=1e-9, err_msg=name)
