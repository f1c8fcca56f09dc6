"""Importing this lets every older pickle open: it enters their migrations and module paths."""

import sys
from types import ModuleType

from ..gaussian_process.classifier import ConjugateGPClassifier
from ..gaussian_process.regressor import ConjugateGPRegressor
from ..ridge.classifier import ConjugateRidgeClassifier
from ..ridge.regressor import ConjugateRidge
from . import format_1, format_2, format_2_processes, format_2_tables  # noqa: F401

#: Modules that are gone, and the classes that pickles look for in them. One that is gone too, and
#: given by its name, only carries its attributes to a migration.
OLD_MODULES: dict[str, list[type | str]] = {
    "kernel_class.ridge": [ConjugateRidge, ConjugateRidgeClassifier],
    "kernel_class.ridge.classifier": [ConjugateRidgeClassifier],
    "kernel_class.ridge.regressor": [ConjugateRidge],
    "process": [],
    "process.blocks": ["Atlas"],
    "process.classes": ["ClassModel"],
    "process.classifier": [ConjugateGPClassifier],
    "process.conditioning": ["Options"],
    "process.counts": ["Counts"],
    "process.events": ["Events"],
    "process.fitting": ["Task"],
    "process.hyperparameters": ["Space"],
    "process.kernel": ["TableKernel"],
    "process.learning": ["Learner"],
    "process.likelihoods": ["Gamma", "Gaussian"],
    "process.model": ["Model"],
    "process.noise": ["Noise"],
    "process.posterior": ["Posterior"],
    "process.quantities": ["Quantity"],
    "process.regressor": [ConjugateGPRegressor],
    "process.rereading": ["Company", "Rereading"],
    "process.rows": ["Groups", "Rows"],
    "process.two_classes": ["TwoClassModel"],
    "table.numbers": ["Numbers"],
    "table.schema": ["Column", "Feature"],
}


def _enter(name: str, classes: list[type | str]) -> None:
    module = sys.modules[name] = ModuleType(name)
    module.__path__ = []  # So that it may be the parent of another.
    for each in classes:
        cls = type(each, (), {"__module__": name}) if isinstance(each, str) else each
        setattr(module, cls.__name__, cls)


for path, classes in OLD_MODULES.items():
    _enter(f"sklearn_ck.{path}", classes)
