"""Sphinx settings. Build with ``sphinx-build -W docs docs/_build``."""

import sklearn_ck

project = "sklearn-ck"
release = sklearn_ck.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
# These names differ from a function's in case alone, which some file systems ignore.
autosummary_filename_map = {
    f"sklearn_ck.theory.{name}": f"sklearn_ck.theory.{name}-record"
    for name in ("Complexity", "Dynamics", "Prescription", "Spectrum")
}
