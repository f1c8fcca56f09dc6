"""Every code block of the README and the docs runs, and every example does at a small size."""

import gzip
import json
import re
import runpy
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from .helpers import rows

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if b"```py" in p.read_bytes()
]
NOT_SCRIPTS = {"common.py", "harness.py", "peers.py", "neural_tangents_peer.py", "recipes.py"}
NOT_SCRIPTS |= {"splits.py"}
SCRIPTS = [path for path in sorted(ROOT.glob("examples/**/*.py")) if path.name not in NOT_SCRIPTS]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A few generated rows, in the formats of the benchmarks' data sets."""
    folder, y = tmp_path_factory.mktemp("data"), np.arange(50) // 5
    table = np.c_[rows(30, 2), np.arange(30) % 2]
    for name in (
        "classification/a",
        "mixed/classification/b",
        "mixed/regression/c",
        "large/regression/house_sales",
        "tabarena/classification/h",
        "tabarena/regression/i",
        "regression/yacht",
        "regression/energy",
        "regression/concrete",
    ):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        np.savetxt(
            folder / f"{name}.csv.gz", table, delimiter=",", header="a,b,target", comments=""
        )
        np.save(folder / f"{name}_test_rows.npy", [[0, 1, 2]])
    days = [f"2020-01-{day:02}" for day in range(1, 31)]
    for name, column, cells in [
        ("grouped/classification/d", "group", np.arange(30) // 5),
        ("grouped/regression/e", "group", np.arange(30) // 5),
        ("counts/f", "exposure", np.linspace(0.5, 2, 30)),
        ("time/g", "date", days),
    ]:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        frame = pd.DataFrame(table, columns=["a", "b", "target"]).assign(**{column: cells})
        frame.to_csv(folder / f"{name}.csv.gz", index=False)
    for kind in ("classification", "regression"):
        (folder / "text" / kind).mkdir(parents=True)
        lines = [f"a {('bad', 'good')[i % 2]} day of {i} hours,{i % 2}" for i in range(30)]
        np.savetxt(folder / f"text/{kind}/a.csv.gz", ["review,target", *lines], fmt="%s")
    images = (rows(50, 784) > 0).astype(np.uint8)
    np.savez(folder / "mnist.npz", X_train=images, y_train=y, X_test=images, y_test=y)
    colour = (rows(50, 3072) > 0).astype(np.uint8).reshape(50, 32, 32, 3)
    np.savez(folder / "cifar.npz", X_train=colour, y_train=y, X_test=colour, y_test=y)
    bond = {"edges": [[0, 1]], "edge_labels": ["single"]}
    graphs = [
        {"labels": [0, i % 3], "target": i % 2, "columns": {"a": i}} | bond for i in range(12)
    ]
    cora = {"words": [[i % 3] for i in range(8)], "edges": [[0, 1]], "target": [0, 1] * 4}
    (folder / "graphs").mkdir()
    for name in ("mutag", "ptc", "proteins", "imdb_binary", "nci1", "esol"):
        (folder / f"graphs/{name}.json.gz").write_bytes(gzip.compress(json.dumps(graphs).encode()))
    cora |= {"train": [0, 1, 2, 3], "test": [4, 5, 6, 7]}
    (folder / "graphs/cora.json.gz").write_bytes(gzip.compress(json.dumps(cora).encode()))
    contents = {
        "images-idx3": bytes(16) + images.tobytes(),
        "labels-idx1": bytes([0] * 8 + list(y)),
    }
    for part, name in ((part, name) for part in ("train", "t10k") for name in contents):
        (folder / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(contents[name]))
    for topic in [
        "art",
        "computers",
        "law",
        "linux",
        "literature",
        "men-women",
        "politics",
        "science",
        "songs-poems",
        "work",
    ]:
        (folder / topic).write_text(f"On {topic}.\n%\n" * 4)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, request):
    blocks, namespace = BLOCK.findall(page.read_text(encoding="utf-8")), {"__name__": "__main__"}
    assert blocks
    if page.name != "README.md":
        request.getfixturevalue("brief_learning")
        request.getfixturevalue("brief_training")
    if any("distributed" in block for block in blocks):
        request.getfixturevalue("forkserver")
    for block in blocks:
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
@pytest.mark.usefixtures("brief_learning", "brief_training")
def test_examples_run_at_a_small_size(script, data, monkeypatch, capsys):
    reads_data = "args.data" in script.read_text(encoding="utf-8")
    monkeypatch.setattr(pyplot.Figure, "get_layout_engine", lambda _: None)  # Margins are slow.
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", [str(script), "--small", *[str(data)] * reads_data])
    runpy.run_path(str(script), run_name="__main__")
    if script.parent.name == "benchmarks":
        assert "| --- |" in capsys.readouterr().out
    else:
        assert len(list(Path().glob("*.png"))) == 1
