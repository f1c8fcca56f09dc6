"""What the benchmarks share: their command line, clocks, tables of data and tables of results."""

import argparse
import gzip
import os
import subprocess
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def command_line(description: str, data: str | None = None) -> argparse.ArgumentParser:
    """Return a parser with `--small`, and with a folder argument if `data` describes one."""
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help=data)
    parser.add_argument("--small", action="store_true", help="only check that the script runs")
    return parser


def seconds(function) -> float:
    """Return how long one call takes."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def race(*functions, rounds: int) -> list[float]:
    """Return each function's median time. They take turns, after a call each to warm up."""
    times = np.empty((rounds + 1, len(functions)))
    for lap in times:
        for i, function in enumerate(functions):
            time.sleep(0.15 * (rounds > 1))  # Lets the last call's BLAS threads stop spinning.
            lap[i] = seconds(function)
    return np.median(times[1:], axis=0).tolist()


def peak_megabytes(function) -> float:
    """Return the most memory that a call holds at once, beyond what was held before it."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the column "target" of a gzipped CSV file, the latter as text."""
    with gzip.open(path, "rt") as file:
        cells = np.loadtxt(file, dtype=str, delimiter=",", quotechar='"')
    is_target = cells[0] == "target"
    return cells[1:, ~is_target].astype(float), cells[1:, is_target].ravel()


def read_fashion(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of bytes and the labels of Fashion-MNIST's "train" or "t10k"."""
    images, labels = (
        gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    X = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return X, np.frombuffer(labels, np.uint8, offset=8)


def in_numpy(function):
    """Return a function that calls another with the compiled loops turned off."""

    def call():
        with mock.patch.dict(os.environ, SKLEARN_CK_COMPILED="0"):
            return function()

    return call


def neural_tangents(python: str, network: str, kind: str, left, right) -> tuple[float, np.ndarray]:
    """Return the time and the Gram matrix of a network of neural_tangents_peer.py."""
    with TemporaryDirectory() as folder:
        file, script = (
            Path(folder) / "rows.npz",
            Path(__file__).with_name("neural_tangents_peer.py"),
        )
        np.savez(file, left=left, right=right)
        subprocess.run([python, script, network, kind, file], check=True)
        with np.load(file) as answer:
            return float(answer["seconds"]), answer["gram"]


def mixed_tables(folder: Path, kind: str, families=("mixed", ".")):
    """Yield the name, the frame and the target of each table of a kind, as it comes."""
    paths = [
        path for family in families for path in sorted((folder / family / kind).glob("*.csv.gz"))
    ]
    if not paths:
        raise SystemExit(f"{folder} holds no {kind}/*.csv.gz: see docs/benchmarks.md.")
    for path in paths:
        frame = pd.read_csv(path)
        yield path.name.removesuffix(".csv.gz"), frame, frame.pop("target").to_numpy()


def prepared_split(frame, y, n_train: int, seed: int):
    """Return at most `n_train` and 2,000 other rows, imputed, scaled and one-hot coded."""
    order = np.random.default_rng(seed).permutation(len(y))
    n_train = min(n_train, len(y) - min(len(y) * 3 // 10, 400))
    train, test = order[:n_train], order[n_train : n_train + 2000]
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    coder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    )
    X = coder.fit_transform(frame.iloc[train])
    return X, y[train], coder.transform(frame.iloc[test]), y[test]


def header(*names: str) -> None:
    """Start a Markdown table."""
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
