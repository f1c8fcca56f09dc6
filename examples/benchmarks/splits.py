"""What the benchmarks of the Gaussian process regressor share: their splits, and their clock."""

import time

from harness import mixed_tables

DATA = "the folder of regression/, mixed/ and large/"


def regressions(folder, only=None):
    """Yield the name, the frame and the target of each table, shuffled, with text as categories."""
    tables = mixed_tables(folder, "regression", ("large", "mixed", "."))
    for name, frame, y in sorted(tables, key=lambda table: table[0]):
        if only is None or name in only:
            frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
            frame = frame.sample(frac=1, random_state=0)
            yield name, frame, y[frame.index]


def split(frame, y, n_train: int, start: int = 0):
    """Return `n_train` rows from `start` but at most 70% of all, and the next 3,000."""
    cut = start + min(n_train, int(0.7 * len(y)))
    return frame.iloc[start:cut], y[start:cut], frame.iloc[cut : cut + 3000], y[cut : cut + 3000]


def timed(function, *arguments):
    """Return a call's result, and the CPU seconds that it took."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start
