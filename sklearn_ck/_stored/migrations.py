"""Importing this lets every older pickle open: it enters their migrations and module paths."""

import sys
from types import ModuleType

from ..ridge.classifier import ConjugateRidgeClassifier
from ..ridge.regressor import ConjugateRidge
from . import format_1  # noqa: F401

#: Modules that are gone, and the classes that pickles look for in them.
_OLD_MODULES: dict[str, list[type]] = {
    "kernel_class.ridge": [ConjugateRidge, ConjugateRidgeClassifier],
    "kernel_class.ridge.classifier": [ConjugateRidgeClassifier],
    "kernel_class.ridge.regressor": [ConjugateRidge],
}

for path, classes in _OLD_MODULES.items():
    module = sys.modules[f"sklearn_ck.{path}"] = ModuleType(f"sklearn_ck.{path}")
    vars(module).update({cls.__name__: cls for cls in classes}, __path__=[])
