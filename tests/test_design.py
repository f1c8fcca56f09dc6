"""The package's layout: which part may import which, and from outside, what."""

import ast
import io
import os
import runpy
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import sklearn_ck

PACKAGE = Path(sklearn_ck.__file__).parent

#: From the bottom up. A part may import those before it.
PARTS = ["_base", "whitener", "losses", "skeleton", "kernel", "table", "graphs", "tuning"]
PARTS += ["ridge", "kernel_class", "gaussian_process", "network", "theory", "comparison", "_stored"]
DEPENDENCIES = {"numpy", "scipy", "sklearn", "joblib", "threadpoolctl", "tqdm", "narwhals"}
#: Imported only once the user has asked for a large kernel or a plot, or has set up a cluster.
OPTIONAL = {"kernel": {"numba"}, "comparison": {"matplotlib"}, "_base": {"distributed"}}
OPTIONAL["theory"] = {"matplotlib"}
OPTIONAL["table"] = {"pandas"}  # Always installed, but imported only for dates as text.


def imports(path):
    """Yield every imported name in full, as a tuple of its parts."""
    package = path.relative_to(PACKAGE.parent).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            level, module = getattr(node, "level", 0), getattr(node, "module", None)
            start = package[: len(package) + 1 - level] if level else ()
            yield *start, *(module.split(".") if module else ()), *alias.name.split(".")


@pytest.mark.parametrize("part", PARTS)
def test_imports_run_downward_and_stay_public(part):
    allowed = {"numpy", "scipy"} if part in ("skeleton", "losses") else DEPENDENCIES
    allowed = allowed | OPTIONAL.get(part, set())
    paths = [*PACKAGE.glob(f"{part}/**/*.py"), *PACKAGE.glob(f"{part}.py")]
    assert paths
    for path, name in [(p, n) for p in paths for n in imports(p)]:
        if name[1:3] in {("_stored", "formats"), ("_stored", "plain")}:  # These know no other part.
            continue
        if name[0] == "sklearn_ck":
            assert PARTS.index(name[1]) <= PARTS.index(part), path
        elif name[0] not in sys.stdlib_module_names:
            assert name[0] in allowed and not any(word.startswith("_") for word in name), path


def private_names(path):
    """Return the private names that a file defines, and those that it reads from other objects."""
    defined, read = set(), set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Attribute):
            own = ast.unparse(node.value) in ("self", "cls", "super()")
            if not own or isinstance(node.ctx, ast.Store):
                (defined if own else read).add(node.attr)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.alias):
            read.add(node.name)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("attr", ".get")):
            read |= {str(a.value) for a in node.args if isinstance(a, ast.Constant)}
    return defined, {name for name in read if name.startswith("_") and not name.endswith("__")}


@pytest.mark.parametrize("part", PARTS)
def test_no_part_reads_anothers_private_attributes(part):
    paths = [*PACKAGE.glob(f"{part}/**/*.py"), *PACKAGE.glob(f"{part}.py")]
    defined, read = (set().union(*names) for names in zip(*map(private_names, paths), strict=True))
    assert read <= defined | {"_replace"}  # A named tuple's own.


def test_every_part_has_its_place():
    found = {
        path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")
    }
    assert found == {*PARTS, "__init__"}


def run_without_matplotlib(script, folder):
    assert "matplotlib" not in sys.modules  # The package has been imported already.
    sys.modules["matplotlib"], sys.argv = None, [script, "--small"]
    os.chdir(folder)
    with redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(script)
    return printed.getvalue()


def test_the_main_job_runs_without_matplotlib(forkserver, tmp_path):
    script = str(Path(__file__).parents[1] / "examples" / "compare_digits.py")
    with ProcessPoolExecutor(1, forkserver) as pool:
        printed = pool.submit(run_without_matplotlib, script, tmp_path).result()
    assert "kernel class" in printed and "sklearn-ck[plot]" in printed
